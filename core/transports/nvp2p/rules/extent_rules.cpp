#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "core/transports/nvp2p/rules/rules.h"
#include "core/transports/nvp2p/wire/events.h"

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

class ExtentRules final : public Check {
 public:
  using Check::Check;

  void see(const Event& event) override {
    if (event.action == Action::created && has_shape(event, shapes::extent)) add(event);
    if (event.action == Action::changed) on_state(event);
    if (event.action == Action::unmapped) check_unmap(event);
    if (event.action == Action::destroyed) remove(event);
    // Counts are only due to agree between the provider's critical sections.
    if (event.action == Action::unlocked && event.name == names::api_lock) audit(event);
  }

 private:
  struct Extent {
    ObjectId block;
    ObjectId window;
    bool persistent;
    std::uint64_t address;
    std::uint64_t length;
    std::uint64_t references = 0;

    /// Whether a pin or another extent is of the same list, and has a page in common with it.
    [[nodiscard]] bool meets(const auto& other) const {
      return block == other.block && window == other.window && persistent == other.persistent &&
             address < other.address + other.length && other.address < address + length;
    }
  };
  struct Usage {
    std::uint64_t total = 0;
    std::uint64_t stated = 0;
  };

  [[nodiscard]] std::uint64_t pin_count(const Extent& extent) const {
    return static_cast<std::uint64_t>(std::ranges::count_if(
        facts_.live_pins(), [&](const auto& entry) { return extent.meets(*entry.second); }));
  }

  void add(const Event& event) {
    const Extent extent{event.object_at(creation::parent), object_of(event, fields::window),
                        value_of(event, fields::persistent) != 0, value_of(event, address_field),
                        value_of(event, fields::length)};
    for (const auto& [id, other] : extents_)
      if (extent.meets(other))
        judge_.report(extent_overlap, Evidence::of(event), event.actor,
                      fmt::format("{} overlaps {}", event.name, state_.name(id)), {id});
    extents_.emplace(event.object, extent);
    usage_[extent.window].total += extent.length;
    touched_.insert(event.object);
  }

  void on_state(const Event& event) {
    if (has_shape(event, shapes::window_use))
      usage_[event.object].stated = value_of(event, fields::mapped);
    if (const auto found = extents_.find(event.object); found != extents_.end()) {
      found->second.references = value_of(event, fields::references);
      touched_.insert(event.object);
    }
    if (const PinRecord* pin = facts_.pin(event.object))
      for (const auto& [id, extent] : extents_)
        if (extent.meets(*pin)) touched_.insert(id);
  }

  void check_unmap(const Event& event) {
    const Object* mapping = state_.find(event.object);
    const auto found = extents_.find(mapping == nullptr ? ObjectId::none : mapping->parent);
    if (found == extents_.end()) return;
    for (const auto& [id, pin] : facts_.live_pins())
      if (found->second.meets(*pin))
        judge_.report(early_unmap, Evidence::of(event), event.actor,
                      fmt::format("{} is unmapped while {} is {}", state_.name(found->first),
                                  state_.path(id), pin->state),
                      {id});
  }

  void remove(const Event& event) {
    if (const auto entry = extents_.extract(event.object); !entry.empty())
      usage_[entry.mapped().window].total -= entry.mapped().length;
  }

  void audit(const Event& event) {
    const auto is_own = [&](ObjectId window) {
      const Object* object = state_.find(window);
      return object != nullptr && object->parent == event.actor;
    };
    std::erase_if(touched_, [&](ObjectId id) {
      const auto found = extents_.find(id);
      if (found == extents_.end()) return true;
      if (!is_own(found->second.window)) return false;
      audit_extent(event, id, found->second);
      return true;
    });
    for (auto& [window, usage] : usage_)
      if (is_own(window)) audit_window(event, window, usage);
  }

  void audit_extent(const Event& event, ObjectId id, const Extent& extent) {
    const std::uint64_t count = pin_count(extent);
    if (count != extent.references || count == 0)
      judge_.report(extent_count, {event.seq, id}, event.actor,
                    fmt::format("{} is mapped with a count of {}, and touched by {} pins",
                                state_.name(id), extent.references, count));
  }

  void audit_window(const Event& event, ObjectId id, Usage& usage) {
    const WindowRecord* window = facts_.window(id);
    if (window == nullptr) return;
    const std::uint64_t limit = window->size - std::min(window->size, window->reserved);
    if (usage.total == usage.stated && usage.total <= limit) return;
    judge_.report(bar1_accounting, {event.seq, id}, event.actor,
                  fmt::format("{} counts {} bytes as mapped; its extents have {}, and may have {}",
                              state_.name(id), usage.stated, usage.total, limit));
    usage.stated = usage.total;
  }

  std::map<ObjectId, Extent> extents_;
  std::map<ObjectId, Usage> usage_;  ///< By window.
  std::set<ObjectId> touched_;       ///< The extents to audit next.
};

}  // namespace

CheckFamily extent_rules() {
  return {
      {&extent_overlap, &extent_count, &bar1_accounting, &early_unmap},
      make_check<ExtentRules>,
      {Action::created, Action::changed, Action::unmapped, Action::destroyed, Action::unlocked}};
}

}  // namespace fabscope::nvp2p
