// A client that is over a submit cap tends to send the same request again at once. Its refusal is
// kept for a moment, so that a flood costs the controller less than Slurm's own refusals would.
#pragma once

#include <mutex>

#include "core/limits/precedence.hpp"
#include "core/gate/submit_rate.hpp"
#include "core/limits/resolve.hpp"

namespace sgate {

// All that such a refusal rests on. Only its advice about other accounts and partitions rests on
// more, and may lag by that moment.
std::string circumstances(const Request& request, const Resolution& resolution,
                          const RulesInForce& rules, Count policy_edition, Site& site);

class Repeats {
 public:
  struct Words {
    std::string message, log;
  };

  std::optional<Words> recall(const std::string& circumstances, Instant now);
  void keep(std::string circumstances, Words words, Instant now);

 private:
  struct Entry {
    Instant until;
    std::string circumstances;
    Words words;
  };

  std::mutex mutex_;
  std::array<Entry, 16> entries_;
  std::size_t oldest_ = 0;
};

}  // namespace sgate
