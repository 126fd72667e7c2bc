// What the layer above the BTL has to keep to.

#include <algorithm>

#include "core/transports/btl/rules/facts.h"
#include "core/transports/btl/rules/rules.h"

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

class CallerRules final : public Judge {
 public:
  explicit CallerRules(const Court& court) : Judge(court) {
    const Interest called = own(Kind::call);
    on(own(Action::created), &Facts::side_of, &CallerRules::add_descriptor);
    on(own(Action::destroyed), [this](const Event& event) { descriptors_.erase(event.object); });
    on(called.named(names::progress), &Facts::side_of, &CallerRules::check_depth);
    for (const auto name : {names::send, names::put, names::free})
      on(called.named(name), &CallerRules::descriptor_of, &CallerRules::check_owned);
    on(called.named(names::send), &CallerRules::descriptor_of, &CallerRules::check_send);
    on(called.named(names::put), &CallerRules::descriptor_of, &CallerRules::check_put);
  }

 private:
  struct Descriptor {
    const Side* side;
    bool rdma;
    std::uint64_t size;
  };
  struct PutArguments : TypedValues {
    field::Object<"target"> target;
  };

  [[nodiscard]] const Descriptor* descriptor_of(const Event& event) const {
    return entry_or_null(descriptors_, event.object);
  }

  void add_descriptor(const Event& event, const Side& side) {
    const auto made = event.as<FragmentCreation>();
    if (event.has<FragmentCreation>())
      descriptors_[event.object] = {&side, made.fragment_type == FragmentType::rdma, made.size};
  }

  void check_send(const Event& event, const Descriptor& descriptor) {
    if (descriptor.rdma)
      report(wrong_descriptor, event, "{} is an RDMA descriptor, but is sent",
             state_.name(event.object));
  }

  void check_depth(const Event& event, const Side& /*side*/) {
    const auto* thread = state_.find<ThreadState>(event.thread);
    if (thread != nullptr && std::ranges::any_of(thread->frames, [&](const auto& frame) {
          return frame.name == names::progress && frame.object == event.object;
        }))
      report(progress_reentered, event, "progress is called on {} from within progress",
             state_.name(event.object));
  }

  void check_owned(const Event& event, const Descriptor& /*descriptor*/) {
    const Object* fragment = state_.find(event.object);
    if (fragment != nullptr &&
        (fragment->state == names::in_flight || fragment->state == names::in_put))
      report(fragment_busy, event, "{} is called on {}, which is {}", event.name, fragment->name,
             fragment->state);
  }

  void check_put(const Event& event, const Descriptor& source) {
    const ObjectId target_id = event.by_name<PutArguments>().target;
    if (state_.is_dead(target_id)) return;
    const auto target = descriptors_.find(target_id);
    if (!source.rdma || target == descriptors_.end() || !target->second.rdma ||
        target->second.side != source.side->peer)
      report(wrong_descriptor, event, "{} and {} are not RDMA descriptors of opposite sides",
             state_.name(event.object), state_.name(target_id));
    else if (source.size > target->second.size)
      report(short_target, event, "{} has {} bytes, but {} has only {}", state_.name(event.object),
             source.size, state_.name(target_id), target->second.size);
  }

  std::map<ObjectId, Descriptor> descriptors_;
};

}  // namespace

RuleSet caller_rules() {
  return {{&fragment_busy, &wrong_descriptor, &short_target, &progress_reentered},
          make_judge<CallerRules>,
          transport_name};
}

}  // namespace fabscope::btl
