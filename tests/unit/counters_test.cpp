#include "core/gate/counters.hpp"

#include <thread>

#include "check.hpp"

using namespace sgate;

TEST(no_count_is_lost_between_threads_and_labels_are_bounded) {
  LabelledCounts counts;
  std::vector<std::thread> threads;
  threads.reserve(4);
  for (int thread = 0; thread < 4; ++thread) {
    threads.emplace_back([&] {
      for (int n = 0; n < 2000; ++n) counts.count({"a", "b", std::to_string(n)});
    });
  }
  for (std::thread& thread : threads) thread.join();
  const Json list = counts.to_json({"x", "y", "z"});
  Count sum = 0;
  for (const Json& entry : list) sum += entry.at("count").get<Count>();
  assert_true(sum == 8000 && list.size() <= 513 && list.back().at("x") == "other");
}

TEST(tests_are_counted_apart_and_times_add_up_by_bucket) {
  Counters counters;
  counters.count(Call::Test, "never", {"refused", "X"});
  counters.count(Call::Submission, "never", {"refused", "X", {{"MaxNodes", "r.conf:1"}}});
  counters.count(Call::Update, "ok", {.rewrites = true});
  counters.count_time(std::chrono::microseconds(25));
  counters.count_time(std::chrono::seconds(1));
  const Json json = counters.to_json();
  assert_text(dump(json.at("calls")), R"({"submission":1,"test":1,"probe":0,"update":1})");
  assert_text(dump(json.at("verdicts").at(1)),
              R"({"action":"refused","verdict":"never","reason":"X","count":1})");
  assert_true(json.at("rules").size() == 1 && json.at("rewrites").at("rewrote") == 1);
  const Json& buckets = json.at("hook_seconds").at("buckets");
  assert_true(buckets.front().at("count") == 1 && buckets.back().at("count") == 2);
}
