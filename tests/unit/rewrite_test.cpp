#include "site.hpp"

#include "check.hpp"

using namespace sgate;

TEST(a_rewrite_reads_as_the_options_that_make_the_same_change) {
  const Request before = sbatch("-n9 --partition=a,b");
  const std::string added =
      "--partition=b --nodes=1-2 --use-min-nodes --ntasks-per-node=10 --mincpus=10 "
      "--sockets-per-node=2 --ntasks-per-socket=5 --cores-per-socket=5 --distribution=block:cyclic";
  Request after = sbatch("-n9 " + added);
  after.command_line = before.command_line;
  const Rewrite rewrite = Rewrite::between(before, after);
  assert_text(command_line_of(rewrite.as_options(before, true)), added);
  assert_true(rewrite.apply(before) == after);
  assert_true(Rewrite::between(before, before).empty());
}

TEST(a_change_that_cannot_be_written_into_the_job_is_an_error) {
  Request after;
  after.exclusive = true;
  std::string error;
  try {
    Rewrite::between({}, after);
  } catch (const std::logic_error& thrown) {
    error = thrown.what();
  }
  assert_contains(error, "cannot be written into the job");
}
