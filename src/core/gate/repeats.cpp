#include "core/gate/repeats.hpp"

namespace sgate {
namespace {

constexpr auto kMoment = std::chrono::milliseconds(200);
constexpr std::size_t kLongestCircumstances = 16384;

// Values in a form that is equal only if they all are.
class Record {
 public:
  Record() { bytes.reserve(1000); }

  template <class... Values>
  void add(const Values&... values) {
    (put(values), ...);
  }

  std::string bytes;

 private:
  void put(Count value) {
    for (; value >= 0x80; value >>= 7U) bytes += static_cast<char>(value | 0x80U);
    bytes += static_cast<char>(value);
  }
  void put(std::string_view text) {
    put(text.size());
    bytes += text;
  }
  void put(Cap cap) { put(cap.value()); }
  void put(const Memory& memory) { add(memory.per == Memory::Per::Cpu, memory.mib); }
  void put(const LicenceRequest& licence) { add(licence.name, licence.count); }
  void put(const GresRequest& gres) {
    add(gres.spelling, gres.per_job, gres.per_node, gres.per_socket, gres.per_task);
  }
  // Of all usage, only that of submit caps can refuse a job.
  void put(const Bound& bound) {
    const bool is_cap = row_of(bound.limit).measure == Measure::QueuedJobs;
    add(static_cast<Count>(bound.limit), bound.resource, bound.value, is_cap ? bound.used : 0);
  }
  void put(const Qos* qos) {
    put(qos != nullptr);
    if (qos == nullptr) return;
    add(qos->id, qos->bounds, qos->deny_on_limit, qos->over_partition_qos, qos->lifts_max_time,
        qos->lifts_max_nodes, qos->lifts_min_nodes);
  }
  template <class Value>
  void put(const std::optional<Value>& value) {
    put(value.has_value());
    if (value) put(*value);
  }
  template <class Value>
  void put(const std::vector<Value>& values) {
    put(values.size());
    for (const Value& value : values) put(value);
  }
};

}  // namespace

std::string circumstances(const Request& request, const Resolution& resolution,
                          const RulesInForce& rules, Count policy_edition, Site& site) {
  Record record;
  record.add(site.cluster().edition, policy_edition, resolution.unsure, resolution.qos);
  std::apply([&](const auto&... fields) { record.add(fields...); }, request.fields());
  for (std::size_t key = 0; key < kKeyCount; ++key)
    record.add(reinterpret_cast<std::uintptr_t>(rules.rule(static_cast<Key>(key))));
  for (const Partition* partition : resolution.partitions) {
    const Route route = route_through(site, *partition, nullptr, nullptr, resolution.account);
    record.add(std::string_view(partition->name), route.partition_qos);
  }
  for (const Association* owner = resolution.association; owner != nullptr; owner = owner->parent)
    record.add(owner->id, owner->bounds);
  return std::move(record.bytes);
}

std::optional<Repeats::Words> Repeats::recall(const std::string& circumstances, Instant now) {
  const std::lock_guard lock(mutex_);
  for (const Entry& entry : entries_) {
    if (now < entry.until && entry.circumstances == circumstances) return entry.words;
  }
  return std::nullopt;
}

void Repeats::keep(std::string circumstances, Words words, Instant now) {
  if (circumstances.size() > kLongestCircumstances) return;
  const std::lock_guard lock(mutex_);
  entries_.at(oldest_++ % entries_.size()) = {now + kMoment, std::move(circumstances),
                                              std::move(words)};
}

}  // namespace sgate
