#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "core/base/text.h"
#include "core/transports/nvp2p/rules/rules.h"
#include "core/transports/nvp2p/wire/events.h"
#include "core/transports/nvp2p/wire/logged.h"

namespace fabscope::nvp2p::logged {
namespace {

constexpr Rule still_pinned{
    "nvp2p.still-pinned", Severity::warning, "A pin is neither put nor revoked when a trace ends",
    "If its owner was done by then, the pin has leaked, and its part of BAR1 with it. A persistent "
    "pin outlives even its process."};
constexpr Rule never_returns{
    .name = "nvp2p.never-returns",
    .severity = Severity::warning,
    .summary = "A trace ends with a call waiting behind a callback",
    .explanation =
        "The provider holds its API lock while it calls back. If the callback waits for a lock "
        "that the other thread holds across its call, the two are deadlocked.",
    .inconclusive = true};
constexpr Rule trace_gap{
    .name = "nvp2p.trace-gap",
    .severity = Severity::note,
    .summary = "The kernel lost events of a trace",
    .explanation =
        "Nothing is said of leaks then, since a put may be among them. Raise buffer_size_kb, or "
        "read trace_pipe while the program runs.",
    .inconclusive = true};

class ProbeRules final : public Judge {
 public:
  explicit ProbeRules(const Court& court)
      : Judge(court, OldInterest{.transport = transport_name,
                                 .of_own = {Kind::object, Kind::state, Kind::call}}) {}

  void judge(const Event& event) override {
    if (event.action == Action::created && event.name == provider) providers_.insert(event.object);
    if (providers_.empty()) return;
    if (event.action == Action::created && has_shape(event, shapes::pin) &&
        providers_.contains(event.object_at(creation::parent)))
      pins_[event.object] = {value_of(event, address_field), value_of(event, fields::length)};
    if (event.action == Action::destroyed) pins_.erase(event.object);
    if (!providers_.contains(event.object)) return;
    if (event.action == Action::called) check_peer(event);
    if (event.name != events_lost) return;
    has_gap_ = true;
    const auto count = event.value(lost_count.name);
    report(trace_gap, event,
           fmt::format("the kernel lost {} here, so leaks cannot be judged",
                       count ? counted(*count, "event") : "events"));
  }

  void finish() override {
    if (providers_.empty() || has_gap_ || check_waiters()) return;
    for (const auto& [id, range] : pins_)
      if (const Object* pin = state_.find(id);
          pin != nullptr && (pin->state == names::pinned || pin->state == names::persistent))
        report(still_pinned, {pin->created, id}, pin->creator,
               fmt::format("{}, {} bytes at {:#x}, is still {} when the trace ends: a leak, if its "
                           "owner was done",
                           pin->name, range.second, range.first,
                           pin->state == names::pinned ? "pinned" : "pinned persistently"));
  }

 private:
  /// The probes do not show which mapping a call made, so any peer that mapped the table will do.
  void check_peer(const Event& event) {
    const auto table = event.value(fields::table.name);
    const std::uint64_t peer = value_of(event, fields::pci_dev);
    if (!table || peer == 0) return;
    std::set<std::uint64_t>& peers = peers_[*table];
    if (event.name == names::dma_map_pages) peers.insert(peer);
    if (peers.empty() || peers.contains(peer) || has_gap_) return;
    static const RuleSet shared = nvp2p::rules();
    report(**std::ranges::find(shared.rules, "nvp2p.wrong-peer", &Rule::name), event,
           fmt::format("the mapping was made for device {:#x}, and is released for {:#x}",
                       *peers.begin(), peer));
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
  std::map<ObjectId, std::pair<std::uint64_t, std::uint64_t>> pins_;  ///< Address and length.
  std::map<std::uint64_t, std::set<std::uint64_t>> peers_;            ///< By table.
  bool has_gap_ = false;
};

}  // namespace

RuleSet rules() {
  return {{&still_pinned, &never_returns, &trace_gap}, make_judge<ProbeRules>, transport_name};
}

}  // namespace fabscope::nvp2p::logged
