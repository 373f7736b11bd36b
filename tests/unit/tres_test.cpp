#include "core/model/tres.hpp"

#include "check.hpp"

using namespace sgate;

TEST(amounts_read_as_in_slurm) {
  assert_text(format_minutes(30), "30:00");
  assert_text(format_minutes(60), "1:00:00");
  assert_text(format_minutes(10081), "7-00:01:00");
  assert_text(format_memory(491520), "480G");
  assert_text(format_memory(1024000, 1170000), "1024000M");
  assert_text(format_quantity("gres/gpu:a100", 2), "2 a100 GPUs");
  assert_text(format_quantity("license/tool", 1), "1 tool licence");
}

TEST(quantities_carry_their_noun) {
  assert_text(format_quantity("cpu", 1), "1 CPU");
  assert_text(format_quantity("gres/gpu", 2), "2 GPUs");
  assert_text(format_quantity("mem", 2048), "2G of memory");
  assert_text(format_quantity("gres/nic", 2), "2 nic");
  assert_text(format_quantity(kTime, 90), "1:30:00 (90 min)");
  assert_text(format_quantity(kTime, kEndlessMinutes), "unlimited time");
  assert_text(format_minutes(kEndlessMinutes), "UNLIMITED");
}
