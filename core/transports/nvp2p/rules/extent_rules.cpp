#include <algorithm>
#include <set>

#include "core/transports/nvp2p/rules/facts.h"
#include "core/transports/nvp2p/rules/rules.h"

namespace fabscope::nvp2p {
namespace {

constexpr Rule extent_overlap{
    "nvp2p.extent-overlap", Severity::error, "Two extents of one list overlap",
    "Pins of one kind on one allocation must share what is mapped already, and map only the gaps."};
constexpr Rule extent_count{
    "nvp2p.extent-count", Severity::error, "An extent's count is not its number of pins",
    "Each live pin holds one reference on each extent that it touches, and an extent with none is "
    "unmapped. Too many leak BAR1; too few unmap it under a pin."};
constexpr Rule bar1_accounting{
    "nvp2p.bar1-accounting", Severity::error, "The count of mapped BAR1 is wrong or too high",
    "It must be the total of the extents, and leave the 36 MiB that the driver keeps."};
constexpr Rule early_unmap{
    "nvp2p.early-unmap", Severity::error, "Pages are unmapped while a pin has them",
    "A pin's pages stay mapped until it is put or its free callback has returned, so that the "
    "client can finish its DMA."};

class ExtentRules final : public Judge {
 public:
  explicit ExtentRules(const Court& court) : Judge(court) {
    const Interest recounted = own(Action::changed).named(names::in_use);
    on(own(Action::created), &Facts::values_of<ExtentCreation>, &ExtentRules::add);
    on(recounted, &Facts::values_of<WindowUse>, &ExtentRules::note_mapped);
    on(recounted, &ExtentRules::extent_of, &ExtentRules::note_references);
    on(own(Action::changed), &Facts::pin_of, &ExtentRules::touch_extents);
    on(own(Action::unmapped), &ExtentRules::check_unmap);
    on(own(Action::destroyed), &ExtentRules::extent_of, &ExtentRules::remove);
    // Counts are only due to agree between the provider's critical sections.
    on(own(Action::unlocked).named(names::api_lock), &ExtentRules::audit);
  }

 private:
  struct Usage {
    std::uint64_t total = 0;
    std::uint64_t stated = 0;
  };

  void add(const Event& event, const ExtentCreation& made) {
    for (const ObjectId id : facts_.extents_meeting(made))
      report(extent_overlap, event, event.actor,
             fmt::format("{} overlaps {}", event.name, state_.name(id)), {id});
    usage_[made.window].total += made.length;
    touched_.insert(event.object);
  }

  void note_mapped(const Event& event, const WindowUse& use) {
    usage_[event.object].stated = use.mapped;
  }

  const ExtentRecord* extent_of(const Event& event) { return facts_.extent(event.object); }

  void note_references(const Event& event, const ExtentRecord& /*extent*/) {
    references_[event.object] = event.as<ExtentUse>().references;
    touched_.insert(event.object);
  }

  void touch_extents(const Event& /*event*/, const PinRecord& pin) {
    for (const ObjectId id : facts_.extents_meeting(pin)) touched_.insert(id);
  }

  void check_unmap(const Event& event) {
    const Object* mapping = state_.find(event.object);
    const ExtentRecord* extent = mapping == nullptr ? nullptr : facts_.extent(mapping->parent);
    if (extent == nullptr) return;
    for (const ObjectId id : facts_.live_pins_meeting(*extent))
      report(early_unmap, event, event.actor,
             fmt::format("{} is unmapped while {} is {}", state_.name(mapping->parent),
                         state_.path(id), facts_.pin(id)->state),
             {id});
  }

  void remove(const Event& event, const ExtentRecord& extent) {
    usage_[extent.window].total -= extent.length;
    references_.erase(event.object);
  }

  void audit(const Event& event) {
    const auto is_own = [&](ObjectId window) {
      const Object* object = state_.find(window);
      return object != nullptr && object->parent == event.actor;
    };
    std::erase_if(touched_, [&](ObjectId id) {
      const ExtentRecord* extent = facts_.extent(id);
      if (extent == nullptr) return true;
      if (!is_own(extent->window)) return false;
      audit_extent(event, id, extent->pin_count);
      return true;
    });
    for (auto& [window, usage] : usage_)
      if (is_own(window)) audit_window(event, window, usage);
  }

  void audit_extent(const Event& event, ObjectId id, std::uint64_t count) {
    const std::uint64_t references = entry_or(references_, id);
    if (count != references || count == 0)
      report(extent_count, {event.seq, id}, event.actor,
             "{} is mapped with a count of {}, and touched by {} pins", state_.name(id), references,
             count);
  }

  void audit_window(const Event& event, ObjectId id, Usage& usage) {
    const WindowCreation* window = facts_.window(id);
    if (window == nullptr) return;
    const std::uint64_t limit = window->size - std::min(*window->size, *window->reserved);
    if (usage.total == usage.stated && usage.total <= limit) return;
    report(bar1_accounting, {event.seq, id}, event.actor,
           "{} counts {} bytes as mapped; its extents have {}, and may have {}", state_.name(id),
           usage.stated, usage.total, limit);
    usage.stated = usage.total;
  }

  const Facts& facts_ = facts<Facts>();
  std::map<ObjectId, std::uint64_t> references_;  ///< By extent, as the provider states them.
  std::map<ObjectId, Usage> usage_;               ///< By window.
  std::set<ObjectId> touched_;                    ///< The extents to audit next.
};

}  // namespace

RuleSet extent_rules() {
  return {{&extent_overlap, &extent_count, &bar1_accounting, &early_unmap},
          make_judge<ExtentRules>,
          transport_name};
}

}  // namespace fabscope::nvp2p
