#include "cli/doctor/host.hpp"

#include <dlfcn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <filesystem>
#include <system_error>

#include "cli/rpc/controller.hpp"
#include "core/util/strings.hpp"

// libslurm exports these, but no public header declares them.
extern "C" {
char* slurm_get_extra_conf_path(char* name);
void slurm_xfree(void** memory);
}

namespace sgate::cli::doctor {
namespace {

using slurm::as_text;

// slurm_init() exits the process over a faulty configuration, so a child tries it first.
std::string try_libslurm() {
  std::array<int, 2> ends{};
  const pid_t child = pipe(ends.data()) == 0 ? fork() : -1;
  if (child < 0) throw std::system_error(errno, std::generic_category(), "cannot start a process");
  if (child == 0) {
    dup2(ends[1], STDERR_FILENO);
    slurm_init(nullptr);
    _exit(0);
  }
  close(ends[1]);
  std::string complaints;
  std::array<char, 1024> buffer{};
  for (ssize_t size = 0; (size = read(ends[0], buffer.data(), buffer.size())) > 0;)
    complaints.append(buffer.data(), static_cast<std::size_t>(size));
  close(ends[0]);
  int status = 0;
  waitpid(child, &status, 0);
  if (status == 0) return "";
  const auto lines = split(complaints, "\n");
  return lines.empty() ? "it gave no reason" : printable(lines.front(), 300);
}

enum class Libslurm { Unusable, Usable };

// The path of a file that belongs beside slurm.conf. libslurm is asked if possible, because only it
// knows where a configless client keeps its copies.
std::string beside_slurm_conf(std::string name, const std::string& conf_path, Libslurm libslurm) {
  if (libslurm == Libslurm::Unusable)
    return conf_path.empty() ? "" : std::filesystem::path(conf_path).replace_filename(name);
  void* found = slurm_get_extra_conf_path(name.data());
  std::string path(as_text(static_cast<const char*>(found)));
  slurm_xfree(&found);
  return path;
}

bool is_controller(const ConfFile& conf) {
  std::array<char, 256> own{};
  gethostname(own.data(), own.size() - 1);
  const auto short_form = [](std::string_view name) {
    return name.substr(0, name.find_first_of(".("));
  };
  for (const char* key : {"SlurmctldHost", "ControlMachine", "BackupController"}) {
    for (const std::string& value : conf.values(key)) {
      for (const std::string_view name : split(value)) {
        if (short_form(name) == "localhost" || short_form(name) == short_form(own.data()))
          return true;
      }
    }
  }
  return false;
}

}  // namespace

Host inspect_host() {
  Host host;
  std::string path(as_text(std::getenv("SLURM_CONF")));
  // libslurm would wait a minute for a file that is not there.
  host.libslurm_fault = !path.empty() && access(path.c_str(), R_OK) != 0
                            ? fmt::format("cannot read {}", shown(path))
                            : try_libslurm();
  const Libslurm libslurm = host.libslurm_fault.empty() ? Libslurm::Usable : Libslurm::Unusable;
  std::string plugin_dirs;
  if (libslurm == Libslurm::Usable) {
    const Controller initialises_libslurm;
    // libslurm's parsed slurm_conf is preferred, because it includes the default paths that Slurm
    // was built with.
    if (const auto* parsed = static_cast<slurm_conf_t*>(dlsym(RTLD_DEFAULT, "slurm_conf"))) {
      if (parsed->slurm_conf != nullptr) path = parsed->slurm_conf;
      plugin_dirs = as_text(parsed->plugindir);
    }
  }
  host.slurm_conf = ConfFile(path, "slurm.conf");
  host.cgroup_conf = ConfFile(beside_slurm_conf("cgroup.conf", path, libslurm), "cgroup.conf");
  host.plugstack = host.slurm_conf.value("PlugStackConfig");
  if (host.plugstack.empty()) host.plugstack = beside_slurm_conf("plugstack.conf", path, libslurm);
  if (plugin_dirs.empty()) plugin_dirs = host.slurm_conf.value("PluginDir");
  for (const std::string_view dir : split(plugin_dirs, ":")) host.plugin_dirs.emplace_back(dir);
  host.is_controller = is_controller(host.slurm_conf);
  return host;
}

}  // namespace sgate::cli::doctor
