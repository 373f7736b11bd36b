#include <random>
#include <set>

#include "core/model/constraint.hpp"
#include "core/model/request.hpp"

#include "check.hpp"

using namespace sgate;

TEST(counts_saturate) {
  assert_int_equal(multiply(UINT64_MAX, 3), kLargestCount);
  assert_int_equal(add(UINT64_MAX, UINT64_MAX), kLargestCount);
  assert_int_equal(subtract(2, 3), 0);
  assert_int_equal(divide_up(7, 2), 4);
  assert_int_equal(truncate(-1.5), 0);
}

TEST(users_text_stays_on_one_line) {
  assert_text(printable("a\nb\x1b[2J"), "a\\x0ab\\x1b[2J");
  assert_int_equal(printable(std::string(1 << 20, 'x')).size(), 67);
  assert_false(is_safe_word("a;b"));
}

TEST(amounts_read_as_in_slurm) {
  assert_text(format_minutes(30), "30:00");
  assert_text(format_minutes(60), "1:00:00");
  assert_text(format_minutes(10081), "7-00:01:00");
  assert_text(format_memory(491520), "480G");
  assert_text(format_memory(1024000, 1170000), "1024000M");
  assert_text(format_quantity("gres/gpu:a100", 2), "2 a100 GPUs");
  assert_text(format_quantity("license/tool", 1), "1 tool licence");
}

TEST(gres_in_both_spellings) {
  Request request;
  read_gres(request, "gres:gpu:a100:2,gres/mps=1k,cpu=4,gres:nic,gres:off:0",
            &GresRequest::per_node);
  assert_int_equal(request.gres.size(), 3);
  assert_text(request.gres[0].spelling, "gpu:a100");
  assert_int_equal(request.gres[0].per_node, 2);
  assert_int_equal(request.gres[1].per_node, 1024);
  assert_int_equal(request.gres[2].per_node, 1);
  assert_false(request.unreadable);
}

TEST(arrays_count_each_index_once) {
  std::mt19937 random(1);
  for (int round = 0; round < 500; ++round) {
    std::string text;
    std::set<Count> indices;
    for (Count piece = random() % 4 + 1; piece > 0; --piece) {
      const Count first = random() % 50;
      const Count last = first + random() % 50;
      const Count step = random() % 5 + 1;
      text += (text.empty() ? "" : ",") + std::to_string(first) + '-' + std::to_string(last) + ':' +
              std::to_string(step);
      for (Count index = first; index <= last; index += step) indices.insert(index);
    }
    assert_int_equal(read_array(text + "%3", 1001)->tasks, indices.size());
  }
  for (const char* text : {"x", "5-1", "1-9:0", "1:2", ",", "-3"})
    assert_false(read_array(text, 1001).has_value());
}

TEST(constraints_read_left_to_right) {
  assert_true(may_satisfy("a&b", {"a", "b"}));
  assert_false(may_satisfy("a|b&c", {"a"}));
  assert_true(may_satisfy("a|(b&c)", {"a"}));
  assert_true(may_satisfy("[a|b]", {"b"}));
  assert_true(may_satisfy("a*2", {}));
  assert_false(names_known_features("a&z", {{"a"}, {"b"}}));
}
