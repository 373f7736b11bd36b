#include "core/util/units.hpp"

#include "check.hpp"

using namespace sgate;

TEST(times_are_read_in_all_of_slurms_forms) {
  for (const auto& [text, minutes] : {std::pair("90", 90),
                                      {"1:30", 2},
                                      {"4:00:00", 240},
                                      {"2-0", 2880},
                                      {"1-1:30", 1530},
                                      {"1-0:0:1", 1441}})
    assert_int_equal(parse_minutes(text).value(), minutes);
  for (const char* text : {"", "1:", "-1", "1:2-3", "1-2-3", "1:2:3:4", "1h"})
    assert_false(parse_minutes(text).has_value());
}

TEST(memory_is_in_mib_unless_it_has_a_unit) {
  for (const auto& [text, mib] :
       {std::pair("500", 500), {"2G", 2048}, {"2gb", 2048}, {"1T", 1048576}, {"1K", 1}})
    assert_int_equal(parse_mib(text).value(), mib);
  for (const char* text : {"", "G", "1.5G", "500B"}) assert_false(parse_mib(text).has_value());
}
