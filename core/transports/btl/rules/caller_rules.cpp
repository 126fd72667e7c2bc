// What the layer above the BTL has to keep to.

#include <fmt/core.h>

#include <algorithm>

#include "core/transports/btl/rules/rules.h"
#include "core/transports/btl/rules/side_judge.h"

namespace fabscope::btl {
namespace {

constexpr Rule fragment_busy{
    "btl.fragment-busy", Severity::error, "A fragment is sent, put or freed before it completes",
    "It belongs to the BTL until its completion callback. The reference gives RESOURCE_BUSY."};
constexpr Rule wrong_descriptor{
    "btl.wrong-descriptor", Severity::error, "A descriptor is not of the kind that a call needs",
    "An RDMA descriptor has no header and cannot be sent. A put needs an RDMA descriptor from each "
    "side. The reference gives BAD_PARAM."};
constexpr Rule short_target{
    "btl.short-target", Severity::error, "A put's source is longer than its target",
    "Upstream takes the size from the source alone, and would write past the target. The "
    "reference gives BAD_PARAM."};
constexpr Rule progress_reentered{
    "btl.progress-reentered", Severity::error, "A callback calls progress",
    "There is one receive descriptor, which the inner call would overwrite while the outer "
    "callback uses it. The reference handles nothing in the inner call."};

struct CallerNotes {
  struct Descriptor {
    bool rdma = false;
    std::uint64_t size = 0;
  };
  std::map<ObjectId, Descriptor> descriptors;
};

class CallerRules final : public SideJudge<CallerNotes> {
 public:
  explicit CallerRules(const Court& court)
      : SideJudge(court, {Kind::object, Kind::state, Kind::call}) {}

 private:
  void judge_side(const Event& event, Side& side, Side& peer) override {
    if (event.action == Action::created &&
        event.value(fragment_creation::shape[fragment_creation::type].name))
      side.descriptors[event.object] = {
          event.values[fragment_creation::type] == raw(FragmentType::rdma),
          event.values[fragment_creation::size]};
    if (event.action == Action::destroyed) side.descriptors.erase(event.object);
    if (event.kind() != Kind::call) return;
    if (event.name == names::progress) check_depth(event);
    const auto found = side.descriptors.find(event.object);
    if (found == side.descriptors.end()) return;
    if (event.name == names::send || event.name == names::put || event.name == names::free)
      check_owned(event);
    if (event.name == names::send && found->second.rdma)
      report(wrong_descriptor, event,
             fmt::format("{} is an RDMA descriptor, but is sent", state_.name(event.object)));
    if (event.name == names::put) check_put(event, found->second, peer);
  }

  void check_depth(const Event& event) {
    const auto* thread = state_.find<ThreadState>(event.thread);
    if (thread != nullptr && std::ranges::any_of(thread->frames, [&](const auto& frame) {
          return frame.name == names::progress && frame.object == event.object;
        }))
      report(
          progress_reentered, event,
          fmt::format("progress is called on {} from within progress", state_.name(event.object)));
  }

  void check_owned(const Event& event) {
    const Object* fragment = state_.find(event.object);
    if (fragment->state == names::in_flight || fragment->state == names::in_put)
      report(fragment_busy, event,
             fmt::format("{} is called on {}, which is {}", event.name, fragment->name,
                         fragment->state));
  }

  void check_put(const Event& event, const CallerNotes::Descriptor& source, const Side& peer) {
    const auto target_id = static_cast<ObjectId>(event.value("target").value_or(0));
    if (state_.is_dead(target_id)) return;
    const auto target = peer.descriptors.find(target_id);
    if (!source.rdma || target == peer.descriptors.end() || !target->second.rdma)
      report(wrong_descriptor, event,
             fmt::format("{} and {} are not RDMA descriptors of opposite sides",
                         state_.name(event.object), state_.name(target_id)));
    else if (source.size > target->second.size)
      report(short_target, event,
             fmt::format("{} has {} bytes, but {} has only {}", state_.name(event.object),
                         source.size, state_.name(target_id), target->second.size));
  }
};

}  // namespace

RuleSet caller_rules() {
  return {{&fragment_busy, &wrong_descriptor, &short_target, &progress_reentered},
          make_judge<CallerRules>,
          transport_name};
}

}  // namespace fabscope::btl
