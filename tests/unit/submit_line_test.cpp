#include "core/audit/submit_line.hpp"

#include "check.hpp"

using namespace sgate;

namespace {

std::string options_in(std::string_view line, Count component = 0) {
  const SubmitLine read = read_submit_line(line, component);
  std::string text = read.complete ? "complete" : "partial";
  for (const auto& [name, value] : read.options)
    text += ' ' + std::string(name) + '=' + std::string(value);
  return text;
}

}  // namespace

TEST(a_command_line_is_complete_only_if_no_script_can_add_to_it) {
  assert_text(options_in("/usr/bin/sbatch -J a -N 2 -OHn4 --exclusive --mem 2G --wrap sleep 9"),
              "complete exclusive= hold= mem=2G nodes=2 ntasks=4 overcommit=");
  assert_text(options_in("srun --pty -c2 ls -n 3"), "complete cpus-per-task=2");
  assert_text(options_in("sbatch -n2 job.sh -N 3"), "partial ntasks=2");
  assert_text(options_in("sbatch --wrap srun -n 4 a.out"), "partial");
  assert_text(options_in("sbatch --excl --wrap=true"), "partial");
  assert_text(options_in("python3 submit.py -n 4"), "partial");
}

TEST(each_component_has_its_own_options) {
  assert_text(options_in("sbatch -n2 : -N3 --wrap true"), "complete ntasks=2");
  assert_text(options_in("sbatch -n2 : -N3 --wrap true", 1), "complete nodes=3");
  assert_text(options_in("sbatch -n2 job.sh", 1), "partial");
}

TEST(an_option_or_value_that_is_not_understood_gives_no_request) {
  assert_int_equal(request_of({{"ntasks", "3"}, {"cpus-per-task", "2"}}).value().min_cpus, 6);
  assert_false(request_of({{"nodes", "2-"}}).value().max_nodes.has_value());
  for (const OptionValues& options :
       {OptionValues{{"ntasks", "0"}}, OptionValues{{"nodes", "1,2"}},
        OptionValues{{"segment", "2"}}, OptionValues{{"hint", "memory_bound"}}})
    assert_false(request_of(options).has_value());
}

TEST(a_past_job_does_not_miss_its_deadline) {
  const Request request = request_of({{"deadline", "noon"}, {"time", "10"}}).value();
  assert_true(request.minutes_to_deadline(std::time(nullptr)) >= 10);
}
