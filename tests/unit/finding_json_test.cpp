#include "site.hpp"

#include "check.hpp"

using namespace sgate;

TEST(a_finding_in_json_has_null_for_what_it_lacks_or_hides) {
  Site site;
  site.parent.limits = {{LimitId::GrpTres, kMemory, 1024, 100}};
  assert_contains(
      site.probe("--mem=2G"),
      R"({"reason":"AssocGrpMemLimit","limit":"GrpTRES","owner":"account top","resource":"mem","value":1024,"used":100,"requested":2048})");
  site.visible.usage = false;
  assert_contains(
      site.probe("--mem=2G"),
      R"("owner":"a parent account","resource":"mem","value":null,"used":null,"requested":2048})");
  assert_contains(site.probe("--qos=x"),
                  R"("resource":null,"value":null,"used":null,"requested":null})");
}
