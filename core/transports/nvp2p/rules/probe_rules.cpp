#include <set>

#include "core/base/text.h"
#include "core/transports/nvp2p/rules/facts.h"
#include "core/transports/nvp2p/rules/rules.h"

namespace fabscope::nvp2p {
namespace {

constexpr Rule still_pinned{"nvp2p.still-pinned", Severity::warning,
                            "A pin is neither put nor revoked when a trace ends",
                            "If its owner was done by then, the pin has leaked, and its part of "
                            "BAR1 with it. A persistent pin outlives even its process."};
constexpr Rule never_returns{
    .name = "nvp2p.never-returns",
    .severity = Severity::warning,
    .summary = "A trace ends with a call waiting behind a callback",
    .explanation =
        "The provider holds its API lock while it calls back. If the callback waits for a lock "
        "that the other thread holds across its call, the two are deadlocked.",
    .inconclusive = true};
constexpr Rule trace_gap{.name = "nvp2p.trace-gap",
                         .severity = Severity::note,
                         .summary = "The kernel lost events of a trace",
                         .explanation =
                             "Nothing is said of leaks then, since a put may be among them. Raise "
                             "buffer_size_kb, or read trace_pipe while the program runs.",
                         .inconclusive = true};

class ProbeRules final : public Judge {
 public:
  explicit ProbeRules(const Court& court) : Judge(court) {
    on(own(Action::created).named(logged::provider),
       [this](const Event& event) { providers_.insert(event.object); });
    on(own(Action::created), &ProbeRules::add_pin);
    on(own(Action::destroyed), [this](const Event& event) { pins_.erase(event.object); });
    on(own(Action::called).named(names::dma_map_pages), &ProbeRules::peer_call_of,
       &ProbeRules::add_peer);
    on(own(Action::called).named(names::dma_unmap_pages), &ProbeRules::peer_call_of,
       &ProbeRules::check_peer);
    on(own(Action::changed).named(logged::events_lost), &ProbeRules::report_gap);
  }

  void finish() override {
    if (providers_.empty() || has_gap_ || check_waiters()) return;
    for (const auto& [id, made] : pins_)
      if (const Object* pin = state_.find(id);
          pin != nullptr && (pin->state == names::pinned || pin->state == names::persistent))
        report(
            still_pinned, {pin->created, id}, pin->creator,
            "{}, {} bytes at {:#x}, is still {} when the trace ends: a leak, if its owner was done",
            pin->name, *made.length, *made.address,
            pin->state == names::pinned ? "pinned" : "pinned persistently");
  }

 private:
  void add_pin(const Event& event) {
    if (providers_.contains(event.as<Creation>().parent) && event.has<PinCreation>())
      pins_[event.object] = event.as<PinCreation>();
  }

  void report_gap(const Event& event) {
    has_gap_ = true;
    report(trace_gap, event, "the kernel lost {} here, so leaks cannot be judged",
           event.has<logged::Gap>() ? counted(event.as<logged::Gap>().lost, "event") : "events");
  }

  [[nodiscard]] std::optional<PeerCall> peer_call_of(const Event& event) const {
    if (!providers_.contains(event.object) || !event.value(fields::Table::spec.name))
      return std::nullopt;
    const auto call = event.by_name<PeerCall>();
    return call.pci_dev == 0 ? std::nullopt : std::optional(call);
  }

  void add_peer(const Event& /*event*/, const PeerCall& call) {
    peers_[call.table].insert(call.pci_dev);
  }

  /// The probes do not show which mapping a call made, so any peer that mapped the table will do.
  void check_peer(const Event& event, const PeerCall& call) {
    const std::set<std::uint64_t>& peers = peers_[call.table];
    if (!peers.empty() && !peers.contains(call.pci_dev) && !has_gap_)
      report(wrong_peer, event, "the mapping was made for device {:#x}, and is released for {:#x}",
             *peers.begin(), *call.pci_dev);
  }

  bool check_waiters() {
    const Object* in_callback = nullptr;
    std::vector<const Object*> waiters;
    for (const Object* object : state_.objects()) {
      const auto* thread = object->as<ThreadState>();
      if (thread == nullptr || thread->frames.empty() || object->transport != transport_name)
        continue;
      if (thread->callback() != nullptr) in_callback = object;
      if (providers_.contains(thread->frames.back().object)) waiters.push_back(object);
    }
    if (in_callback == nullptr) return false;
    for (const Object* waiter : waiters) {
      const ThreadState::Frame& call = waiter->as<ThreadState>()->frames.back();
      report(never_returns, {call.seq, waiter->id}, waiter->id,
             fmt::format(
                 "{} never returns from {}, nor {} from its free callback: they may be deadlocked",
                 waiter->name, call.name, in_callback->name),
             {in_callback->id});
    }
    return !waiters.empty();
  }

  std::set<ObjectId> providers_;
  std::map<ObjectId, PinCreation> pins_;
  std::map<std::uint64_t, std::set<std::uint64_t>> peers_;  ///< By table.
  bool has_gap_ = false;
};

}  // namespace

RuleSet probe_rules() {
  return {{&still_pinned, &never_returns, &trace_gap}, make_judge<ProbeRules>, transport_name};
}

}  // namespace fabscope::nvp2p
