// sgate doctor
#include <unistd.h>

#include "cli/doctor/checks.hpp"
#include "cli/output.hpp"
#include "slurm/release.hpp"

namespace sgate::cli::doctor {
namespace {

constexpr int kExitFindings = 1;

void note_private_data(Controller& controller, Words& notes) {
  const auto note = [&](unsigned flags, const char* what) {
    if ((controller.conf().private_data & flags) != 0 && !controller.is_operator())
      notes.push_back(fmt::format("Not checked: {}, which PrivateData hides from you.", what));
  };
  note(PRIVATE_DATA_PARTITIONS, "the partitions");
  note(PRIVATE_DATA_JOBS, "other users' jobs and steps");
  note(PRIVATE_DATA_USAGE | PRIVATE_DATA_USERS, "other users' limits");
}

class CheckRun {
 public:
  explicit CheckRun(const DoctorOptions& options)
      : options_(options), policy_(check_policy(host_, options, diagnosis_)) {}

  // With --plugstack or --rules only those files are checked, so that an unrelated finding about
  // the cluster does not fail a script that installs them.
  [[nodiscard]] bool checks_given_files() const {
    return !options_.plugstack.empty() || !options_.rules.empty();
  }
  // Why the controller did not answer; empty if it did.
  [[nodiscard]] const std::string& controller_error() const { return controller_error_; }

  Diagnosis run() {
    if (!host_.libslurm_fault.empty())
      controller_error_ = "cannot load Slurm's configuration: " + host_.libslurm_fault;
    ask([&] {
      running_ = &controller_.emplace().conf();
      controller_->load_accounting("");
      snapshot_.emplace(*controller_,
                        controller_->cluster(checks_given_files() && !has_rules_on_hardware()
                                                 ? Controller::Nodes::Skip
                                                 : Controller::Nodes::Load));
    });
    if (slurm::is_untested_release() && policy_.policy.in_force({}).rule(Key::Mode) == nullptr)
      diagnosis_.notes.push_back(slurm::untested_release_notice() + '.');
    if (!checks_given_files()) check_gate_plugin(host_, running_, diagnosis_);
    if (!checks_given_files() || !options_.plugstack.empty())
      check_spank_plugin(host_, running_, policy_.text, diagnosis_);
    if (policy_.problems.empty()) {
      const Cluster* const cluster = snapshot_ ? &snapshot_->cluster() : nullptr;
      check_lines(policy_.policy, cluster, diagnosis_);
      check_binding(host_, running_, cluster, policy_.policy, diagnosis_);
    }
    ask([&] { check_cluster(); });

    if (!controller_error_.empty())
      diagnosis_.notes.push_back(
          fmt::format("Not checked: all that needs the controller ({}).", controller_error_));
    std::ranges::stable_sort(diagnosis_.findings, [](const Issue& a, const Issue& b) {
      return a.severity < b.severity;
    });
    return std::move(diagnosis_);
  }

 private:
  // Runs checks that need slurmctld. If it does not answer, the error is recorded and the other
  // checks go on, because a broken install is often why slurmctld is down.
  template <class Questions>
  void ask(Questions questions) {
    try {
      if (controller_error_.empty()) questions();
    } catch (const Failure& failure) {
      controller_error_ = failure.what();
    }
  }

  // A minimum, and WholeNodes, is held against the nodes of its partitions.
  [[nodiscard]] bool has_rules_on_hardware() const {
    return policy_.policy.uses(Key::WholeNodes) ||
           std::ranges::any_of(key_table(), [&](const KeyRow& row) {
             return row.is_minimum() && policy_.policy.uses(row.id);
           });
  }

  void check_cluster() {
    note_private_data(*controller_, diagnosis_.notes);
    check_rule_names(*controller_, *snapshot_, policy_.policy, diagnosis_);
    if (checks_given_files()) return;
    check_partitions(host_, *controller_, snapshot_->cluster(), diagnosis_);
    check_settings(*controller_, snapshot_->cluster(), diagnosis_);
    check_enforcement(host_, *controller_, *snapshot_, diagnosis_);
    check_defaults(host_, *controller_, *snapshot_, diagnosis_);
    check_floods(*controller_, policy_, diagnosis_);
  }

  const DoctorOptions& options_;
  const Host host_ = inspect_host();
  Diagnosis diagnosis_;
  const os::LoadedPolicy policy_;
  std::optional<Controller> controller_;
  const slurm_conf_t* running_ = nullptr;
  std::optional<Snapshot> snapshot_;
  std::string controller_error_;
};

}  // namespace
}  // namespace sgate::cli::doctor

namespace sgate::cli {

int diagnose(const DoctorOptions& options, Format format) {
  doctor::CheckRun checks(options);
  const doctor::Diagnosis diagnosis = checks.run();
  format == Format::Json ? doctor::print_json(diagnosis) : doctor::print_text(diagnosis);
  if (!checks.controller_error().empty() && !checks.checks_given_files()) {
    std::fflush(stdout);
    print_error(checks.controller_error().c_str(), Format::Text);
    return kExitUnavailable;
  }
  return diagnosis.findings.empty() ? 0 : doctor::kExitFindings;
}

}  // namespace sgate::cli
