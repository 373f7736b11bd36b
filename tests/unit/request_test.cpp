#include <random>
#include <set>

#include "core/model/request.hpp"

#include "check.hpp"

using namespace sgate;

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

TEST(a_license_named_twice_is_summed) {
  Request request;
  read_licenses(request, "tool:2,other,tool:3");
  assert_true(request.licenses == (std::vector<LicenseRequest>{{"tool", 5}, {"other", 1}}));
  assert_false(request.unreadable);
  read_licenses(request, "tool:many");
  assert_true(request.unreadable);
}

TEST(amounts_per_gpu_are_read_in_both_spellings) {
  assert_int_equal(read_per_gpu("gres:gpu:4"), 4);
  assert_int_equal(read_per_gpu("gres/gpu:2048"), 2048);
  assert_int_equal(read_per_gpu(""), 0);
}

TEST(a_list_of_node_counts_and_a_segment_bound_the_counts_that_a_job_can_have) {
  const Request listed{.node_counts = "1-2,4,8-10"};
  assert_text(listed.node_counts_between(0, 9), "1-2,4,8-9");
  assert_text(listed.node_counts_between(2, 7), "2,4");
  assert_int_equal(listed.node_count_from(3), 4);
  assert_int_equal(listed.node_count_from(9), 9);
  assert_int_equal(Request{}.node_count_from(3), 3);
  assert_int_equal(listed.node_count_up_to(7), 4);
  assert_int_equal(Request{.node_counts = "2,4"}.node_count_up_to(1), 0);
  assert_int_equal(Request{.segment = 4}.node_count_up_to(11), 8);
}

TEST(components_are_counted_by_colons_and_by_directives) {
  const auto count = [](std::string_view command_line, std::string_view script = {}) {
    return count_components({.command_line = command_line, .script = script});
  };
  assert_int_equal(count("sbatch -n1 --gres=gpu:1 job.sh"), 1);
  assert_int_equal(count("sbatch -n1 : -n2 : -n3 job.sh"), 3);
  assert_int_equal(count("sbatch -n1 : -n2 --wrap srun a : b"), 2);
  assert_int_equal(count("sbatch job.sh", "#!/bin/sh\n\n#SBATCH\tHetJob\r\n#SBATCH packjob\n"), 3);
  assert_int_equal(count("sbatch -n1 : -n2 job.sh", "#SBATCH hetjob\n"), 2);
  assert_int_equal(count("sbatch job.sh", "#SBATCH hetjob\ntrue\n#SBATCH hetjob\n"), 2);
}

TEST(gpu_options_bring_the_tasks_that_a_client_has_left_out) {
  Request request{.min_cpus = 2, .cpus_per_task = 2, .tasks_per_gpu = 8};
  read_gres(request, "gres/gpu:4", &GresRequest::per_job);
  Request older = request;
  add_counts_of_gpus(older, false);
  assert_true(older.tasks == Count{32} && older.min_cpus == 2);
  add_counts_of_gpus(request, true);
  assert_true(request.min_cpus == 64 && request.beyond_model == Beyond::Verdict);

  // Where sbatch has filled them in, the gate keeps its verdict.
  request.beyond_model = Beyond::Nothing;
  const Request filled_in = request;
  add_counts_of_gpus(request, true);
  assert_true(request == filled_in);
}

TEST(a_gres_count_is_read_with_any_sign_or_suffix_that_slurm_takes) {
  const auto gpus = [](std::string_view text) {
    Request request;
    read_gres(request, text, &GresRequest::per_node);
    return request.gres.empty() ? "none"
                                : std::string(request.gres[0].spelling) + '=' +
                                      std::to_string(request.gres[0].per_node);
  };
  assert_text(gpus("gres:gpu:+4"), "gpu=4");
  assert_text(gpus("gres:gpu:a100: 4"), "gpu:a100=4");
  assert_text(gpus("gres/gpu:2kB"), "gpu=2000");
  assert_text(gpus("gres/gpu:2MiB"), "gpu=2097152");
  assert_text(gpus("gres/gpu:0kb"), "none");
  assert_text(gpus("gres/gpu:1g.5gb"), "gpu:1g.5gb=1");
  assert_text(gpus("gres/0,gres/gpu:1"), "none");
  assert_text(std::to_string(read_per_gpu("gres/gpu:1,gres/gpu:a100:500")), "500");
}
