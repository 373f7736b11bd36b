#include "core/limits/usable_routes.hpp"
#include "plain_view.hpp"

#include "check.hpp"

using namespace sgate;

TEST(usable_routes_leave_out_what_is_closed_hidden_or_denied) {
  PlainView view;
  view.add_qos("high");
  view.add_partition("gpu").deny_qos = {"high"};
  view.add_partition("secret").hidden = true;
  view.add_partition("closed").state_submit = false;
  view.add_partition("root").root_only = true;
  view.add_association("lab", "gpu");
  const auto routes = [&](const RouteFilter& filter) {
    std::vector<std::string> names;
    for (const Route& route : usable_routes(view, filter))
      names.push_back(std::string(route.account) + '/' + route.partition->name + '/' +
                      std::string(route.job_qos->name));
    return listed(names);
  };
  assert_text(routes({}), "team/main/normal, team/main/high, team/gpu/normal, lab/gpu/normal");
  assert_text(routes({.most = 1}), "team/main/normal");
  assert_text(routes({.qos = WhichQos::Default, .partitions = {"secret"}}), "team/secret/normal");
}

TEST(the_fullest_submit_limit_sets_the_room) {
  PlainView view;
  assert_false(queue_room(view.route(), view.facts).limited());
  view.own.limits = {{LimitId::MaxSubmitJobs, 0, 10, 4}, {LimitId::MaxJobs, 0, 1, 1}};
  view.parent.limits = {{LimitId::GrpSubmitJobs, 0, 100, 97}};
  assert_int_equal(queue_room(view.route(), view.facts).value(), 3);
}
