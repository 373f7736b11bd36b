#include "site.hpp"

#include "check.hpp"

using namespace sgate;

namespace {

Setting setting_of(Key key, const std::string& value) {
  return policy_of(std::string(row_of(key).name) + '=' + value).in_force({}).setting(key);
}

}  // namespace

TEST(values_are_shown_as_they_are_written) {
  assert_text(format_setting(Key::MaxCores, setting_of(Key::MaxCores, "32")), "32");
  assert_text(format_setting(Key::MaxCores, setting_of(Key::MaxCores, "infinite")), "UNLIMITED");
  assert_text(format_setting(Key::SubmitRate, setting_of(Key::SubmitRate, "30/60")), "30/60");
  assert_text(format_setting(Key::CpuBind, setting_of(Key::CpuBind, "Sockets")), "sockets");
}

TEST(each_key_knows_which_value_is_stricter) {
  const auto only_first = [](Key key, const char* strict, const char* loose) {
    return is_stricter(key, setting_of(key, strict), setting_of(key, loose)) &&
           !is_stricter(key, setting_of(key, loose), setting_of(key, strict));
  };
  assert_true(only_first(Key::MaxNodes, "2", "3"));
  assert_true(only_first(Key::MaxNodes, "1000", "UNLIMITED"));
  assert_true(only_first(Key::SubmitRate, "30/60", "1/1"));
  assert_true(only_first(Key::SubmitRate, "30/60", "UNLIMITED"));
  assert_true(only_first(Key::Layout, "balanced", "any"));
  assert_true(only_first(Key::Overcommit, "no", "yes"));
  assert_true(only_first(Key::Mode, "enforce", "warn"));
  assert_true(only_first(Key::Mode, "warn", "log"));
}
