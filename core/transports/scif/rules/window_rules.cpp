// The two lists of windows, and the references that mappings hold.

#include <algorithm>

#include "core/transports/scif/rules/facts.h"
#include "core/transports/scif/rules/rules.h"

namespace fabscope::scif {
namespace {

constexpr Rule grant_incomplete{
    "scif.grant-incomplete", Severity::error, "ALLOC_GNT is sent for a window that is not whole",
    "The owner is about to write its page addresses through the window's descriptor and lookup "
    "table, so both must exist. A failed allocation is answered with ALLOC_REJ."};
constexpr Rule window_range{
    "scif.window-range", Severity::error, "A window overlaps another, or lies outside off_t",
    "The windows of one list are page aligned and disjoint, and end below 2^63. Look for a sum of "
    "offset and length that wraps."};
constexpr Rule window_differs{
    "scif.window-differs", Severity::error, "A peer's copy of a window is not like the window",
    "Offset, length, protection and the address of every page must agree, or the peer's DMA goes "
    "to memory that was not registered.",
    Premise::honest_peers};
constexpr Rule window_references{
    "scif.window-references", Severity::error, "A window's references do not match its mappings",
    "A peer's copy counts its own pages until UNREGISTER, and each page that is mapped. "
    "UNREGISTER_NACK is sent exactly when mappings remain, and one MUNMAP follows the last of "
    "them.",
    Premise::honest_peers};

class WindowRules final : public Judge {
 public:
  explicit WindowRules(const Court& court) : Judge(court) {
    on(own(Action::mapped).named(names::lookup), &WindowRules::note_table);
    for (const std::string_view memory : {names::pages, names::descriptor})
      on(own(Action::mapped).named(memory), &WindowRules::note_address);
    on(own(Action::created), &Facts::made<MmapCreation>, &WindowRules::note_mapping);
    on(own(Action::destroyed), &WindowRules::forget);
    on(own(Action::changed).named(names::listed), &Facts::window, &WindowRules::check_listing);
    on(node_message_sent, &Facts::passage, &WindowRules::check_sending);
    on(node_message_delivered, &Facts::passage, &WindowRules::note_delivery);
    on(machine_becomes(machine_state::idle), &Facts::all_awake, &WindowRules::check_owners_told);
  }

 private:
  struct Notes {
    std::uint64_t address = 0;  ///< Of its pages, or of a copy's descriptor.
    bool has_lookup = false;
    bool unregistered = false;
    std::uint64_t mapped = 0;
  };
  using Held = std::vector<std::pair<ObjectId, std::uint64_t>>;

  void note_table(const Event& event) {
    const ObjectId window = event.as<MappingCreation>().parent;
    if (facts_.windows.contains(window)) notes_[window].has_lookup = true;
  }

  void note_address(const Event& event) {
    const auto mapping = event.as<MappingCreation>();
    if (facts_.windows.contains(mapping.parent)) notes_[mapping.parent].address = mapping.address;
  }

  void check_sending(const Event& event, const Facts::Passage& passage) {
    const Message& message = passage.message;
    if (message.uop == Opcode::alloc_gnt) {
      const Notes* notes = entry_or_null(notes_, facts_.named(passage.driver, message.handle(0)));
      if (notes == nullptr || notes->address != message.payload[1] || !notes->has_lookup)
        report(grant_incomplete, event,
               "window {:#x} is granted without its descriptor or its table", message.payload[0]);
    }
    if (!facts_.intact(passage.link)) return;
    const bool reports = message.uop == Opcode::munmap;
    if (!reports && message.uop != Opcode::unregister_ack && message.uop != Opcode::unregister_nack)
      return;
    const auto entry = leaving_.find({passage.link, message.handle(reports ? 0 : 1)});
    if (entry == leaving_.end()) {
      if (reports)
        report(window_references, event, "MUNMAP is sent for a window that was not left mapped");
      return;
    }
    const Notes* notes = entry_or_null(notes_, entry->second);
    const std::uint64_t mapped = notes == nullptr ? 0 : notes->mapped;
    if ((mapped != 0) != (message.uop == Opcode::unregister_nack))
      report(window_references, event, "{} is sent with {} pages mapped", opcode_text(message.uop),
             mapped);
    if (message.uop != Opcode::unregister_nack) leaving_.erase(entry);
  }

  void note_delivery(const Event& /*event*/, const Facts::Passage& passage) {
    const Message& message = passage.message;
    if (message.uop == Opcode::register_)
      registering_ = facts_.named(passage.opposite, message.handle(2));
    const ObjectId id = facts_.named(passage.driver, message.handle(0));
    if (message.uop != Opcode::unregister || !notes_.contains(id)) return;
    notes_[id].unregistered = true;
    leaving_[{passage.link, message.handle(1)}] = id;
  }

  void check_owners_told(const Event& event, const Facts& facts) {
    std::erase_if(leaving_, [&](const auto& entry) {
      const Notes* notes = entry_or_null(notes_, entry.second);
      const Object* window = state_.find(entry.second);
      if (!facts.intact(entry.first.first)) return true;
      if (notes != nullptr && notes->mapped != 0) return false;
      report(window_references, {event.seq, entry.second},
             window == nullptr ? ObjectId::none : window->creator,
             "the owner of window {:#x} is never told that it is no longer mapped",
             raw(entry.first.second));
      return true;
    });
  }

  void note_mapping(const Event& event, const MmapCreation& made) {
    const std::uint64_t start = made.offset;
    const std::uint64_t end = start + made.size;
    for (const auto& [id, window] :
         facts_.listed(made.endpoint, Part::peer_window, start, end - start)) {
      const std::uint64_t from = std::max(start, window->offset);
      const std::uint64_t to = std::min(end, window->offset + window->size());
      if (from >= to) continue;
      notes_[id].mapped += (to - from) / page_size;
      held_[event.object].emplace_back(id, (to - from) / page_size);
    }
  }

  void forget(const Event& event) {
    notes_.erase(event.object);
    const auto entry = held_.extract(event.object);
    if (entry.empty()) return;
    for (const auto& [id, pages] : entry.mapped())
      if (Notes* notes = entry_or_null(notes_, id)) notes->mapped -= pages;
  }

  void check_listing(const Event& event, const Facts::Window& window) {
    const auto change = event.as<WindowChange>();
    if (!window.listed) check_place(event, window);
    if (window.part != Part::peer_window) return;
    const Notes& notes = notes_[event.object];
    const std::uint64_t expected = (notes.unregistered ? 0 : window.pages) + notes.mapped;
    if (change.references != expected)
      report(window_references, event, "the window has {} references, not {}",
             static_cast<std::int64_t>(*change.references), expected);
    const Facts::Window* original = entry_or_null(facts_.windows, registering_);
    if (window.listed || original == nullptr) return;
    if (original->offset != change.offset || original->pages != window.pages ||
        original->protection != change.protection ||
        notes_[registering_].address != change.address || change.run != window.pages)
      report(window_differs, event, "the copy differs from {}", state_.path(registering_));
  }

  void check_place(const Event& event, const Facts::Window& window) const {
    constexpr std::uint64_t limit = std::uint64_t{1} << 63U;
    const std::uint64_t offset = event.as<WindowChange>().offset;
    const bool overlaps =
        !facts_.listed(window.endpoint, window.part, offset, window.size()).empty();
    if (overlaps || offset % page_size != 0 || offset >= limit || window.size() >= limit - offset)
      report(window_range, event, "a window of {} bytes is listed at {:#x}{}", window.size(),
             offset, overlaps ? ", over another" : "");
  }

  const Facts& facts_ = facts<Facts>();
  std::map<ObjectId, Notes> notes_;
  std::map<ObjectId, Held> held_;  ///< By each mapping, the pages of each window.
  /// The copies whose owners wait to hear of them, by link and the owner's handle.
  std::map<std::pair<std::uint64_t, Handle>, ObjectId> leaving_;
  ObjectId registering_ = ObjectId::none;
};

}  // namespace

RuleSet window_rules() {
  return {{&grant_incomplete, &window_range, &window_differs, &window_references},
          make_judge<WindowRules>,
          transport_name};
}

}  // namespace fabscope::scif
