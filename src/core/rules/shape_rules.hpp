// The rules on a job's shape: minima, bounds for each node and each GPU, and WholeNodes.
//
// Slurm has no such bounds, so a rule holds only if every allocation that the request allows keeps
// to it. Where only some do, the request is rewritten to rule out the others. A rewrite never gives
// the job a node count that it would not get on an idle cluster, or that its own range does not
// name.
#pragma once

#include "core/policy/rule.hpp"
#include "core/rules/shape.hpp"

namespace sgate {

// The finding of one key on one line, without the job's figures.
Finding rule_finding(Cause cause, Key key, const Rule& rule, std::string_view partition);

struct ShapeFit {
  Request request;      // the one that was given, if the rules cannot be made to hold
  Findings breaches{};  // of the request as it was given; empty if that keeps to the rules
  bool holds = true;
  bool is_loose = false;  // the steps ran out, or no nodes seem to fit the job
};

class ShapeRules {
 public:
  using Line = std::pair<Key, const Rule*>;

  // `may_lay_out` is false for an update, which cannot change how a job lies on its nodes.
  ShapeRules(std::vector<Line> lines, const Resolution& resolution, const Cluster& cluster,
             bool may_lay_out)
      : lines_(std::move(lines)),
        resolution_(resolution),
        cluster_(cluster),
        may_lay_out_(may_lay_out) {}

  [[nodiscard]] ShapeFit fit(const Request& request) const;
  // Whether some nodes fit the request as it stands, and every allocation keeps to the rules.
  [[nodiscard]] bool hold_for(const Request& request) const;

 private:
  class Shapes;
  // Whether MaxSockets goes by the request as it stands, or as on_few_sockets() would make it.
  enum class Sockets { AsTheyAre, IfPacked };

  [[nodiscard]] Findings breaches_in(const Shape& shape, Sockets sockets) const;
  [[nodiscard]] ShapeFit fit_by(const Request& request, bool simply) const;
  [[nodiscard]] std::optional<Request> finished(Request candidate, bool simply) const;
  [[nodiscard]] std::optional<Request> with_node_range(const Request& request,
                                                       const Shapes& shapes) const;
  [[nodiscard]] std::optional<Request> with_equal_nodes(const Request& request,
                                                        const Shapes& shapes,
                                                        Findings& closest) const;
  [[nodiscard]] std::vector<std::size_t> unfit_kinds(const Shapes& shapes) const;

  std::vector<Line> lines_;
  const Resolution& resolution_;
  const Cluster& cluster_;
  bool may_lay_out_;
};

}  // namespace sgate
