#include "core/gate/once_key.hpp"

#include "check.hpp"

using namespace sgate;

// Queued jobs carry these values across an upgrade. Each is the XXH3-128 of the parts' own
// XXH3-128 digests in hex, and was computed without sgate.
TEST(once_hashes_never_change) {
  assert_text(once_hash_of({"key", "nightly"}), "sgate:once=29899a182cecff317f9cdde343f7e7b1");
  assert_text(once_hash_of_attempt("1234"), "sgate:once=49a49c670df92de142199f99088d249d");
}

TEST(the_parts_of_a_key_do_not_run_together) {
  assert_true(once_hash_of({"ab", "c"}) != once_hash_of({"a", "bc"}));
}

TEST(once_hashes_are_found_among_an_admins_own_comment) {
  const std::string first = once_hash_of({"a"});
  const std::string second = once_hash_of({"b"});
  const std::string comment = "note " + first + ' ' + second + " sgate:once=cut";
  assert_true(once_hashes_in(comment) == (std::vector<std::string_view>{first, second}));
}

TEST(a_hash_of_the_options_is_part_of_the_mark) {
  const std::string older = once_hash_of({"script"});
  const std::string newer = with_options(older, {"-t", "5"});
  assert_true(newer.starts_with(older) && newer != with_options(older, {"-t", "6"}));
  const std::string comment = newer + " note " + older;
  assert_true((once_hashes_in(comment) == std::vector<std::string_view>{newer, older}));
}

TEST(only_options_about_the_job_and_named_variables_count_for_the_default_key) {
  using Views = std::vector<std::string_view>;
  assert_true((words_about_the_job(
                   "/bin/sbatch --hold --parsable --error=/sgate/probe --once -Q -t 5 a.sh") ==
               Views{"-t", "5", "a.sh"}));
  const Views environment{"TERM=x", "LR=1", "SLURM_EXPORT_ENV=ALL,LR", "SBATCH_QOS=q"};
  assert_true((named_variables(environment, false) == Views{"LR=1", "SBATCH_QOS=q"}));
  assert_true((named_variables(environment, true) == Views{"LR=1", "SBATCH_QOS=q", "TERM=x"}));
}
