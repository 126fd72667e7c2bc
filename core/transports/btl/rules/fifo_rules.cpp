// Slots and credits, whatever the entries mean.

#include <deque>
#include <set>

#include "core/transports/btl/rules/facts.h"
#include "core/transports/btl/rules/rules.h"

namespace fabscope::btl {
namespace {

constexpr Rule slot_order{
    "btl.slot-order", Severity::error, "An entry is written to or read from the wrong slot",
    "The kth entry belongs in slot k mod N, counted from 1. No index is shared, so a side that "
    "loses count waits at an empty slot for ever."};
constexpr Rule entry_order{
    "btl.entry-order", Severity::error, "An entry is read that is not the oldest unread one",
    "Each entry is read once, in the order of writing. Check that a slot is cleared when read."};
constexpr Rule slot_overwritten{
    "btl.slot-overwritten", Severity::error, "An entry lands on one that was not read",
    "The writer never reads a slot first, so the older entry is lost, and with it a message or a "
    "completion. See btl.short-fifo."};
constexpr Rule zero_entry{"btl.zero-entry", Severity::error, "0 is written as an entry",
                          "0 means empty, so the reader stops at that slot for ever."};
constexpr Rule fifo_closed{
    "btl.fifo-closed", Severity::error, "An entry lands in a FIFO that is not open",
    "Init zeroes the FIFO, and nothing reads it after finalize. The BTL has no handshake, so the "
    "two sides have to be synchronised outside it."};
constexpr Rule credits{
    "btl.credits", Severity::error, "The credits taken differ from the fragments in flight",
    "Outside progress, num_outstanding counts exactly the SENDs whose ACK was not processed. With "
    "too few the FIFO can overflow, and with too many sends are refused for ever."};
constexpr Rule fifo_occupancy{
    "btl.fifo-occupancy", Severity::error, "A FIFO holds more entries than fragments are in flight",
    "Each unread entry is the SEND or the ACK of a fragment in flight, so once both sides are idle "
    "all slots are 0."};
constexpr Rule progress_budget{
    "btl.progress-budget", Severity::error, "One progress call handles several entries",
    "A call handles at most one for each module, so that a busy peer cannot hold the caller."};

struct FifoNotes {
  struct Unread {
    std::uint64_t slot;
    std::uint64_t value;
  };

  std::uint64_t written_count = 0;
  std::deque<ObjectId> writers;  ///< Of its entries that have not landed.
  std::uint64_t read_count = 0;
  std::deque<Unread> unread;
  std::set<std::uint64_t> filled_slots;
  std::set<ObjectId> in_flight;
  ObjectId reader = ObjectId::none;  ///< The thread whose progress call has read an entry.
  std::size_t reader_depth = 0;
  bool credits_reported = false;
};

class FifoRules final : public Judge {
 public:
  explicit FifoRules(const Court& court) : Judge(court) {
    on(own({Action::changed, Action::destroyed}), &Facts::side_of, &FifoRules::end_flight);
    on(own(Action::changed).named(names::in_flight), &Facts::side_of, &FifoRules::begin_flight);
    on(own(Action::returned), &Facts::side_of, &FifoRules::check_counts);
    on(own(Action::sent).named(names::entry), &Facts::side_of_entry, &FifoRules::check_write);
    on(own(Action::delivered).named(names::entry), &Facts::side_of_entry,
       &FifoRules::check_delivery);
  }

 private:
  void begin_flight(const Event& event, const Side& side) {
    notes_[&side].in_flight.insert(event.object);
  }
  void end_flight(const Event& event, const Side& side) {
    notes_[&side].in_flight.erase(event.object);
  }

  void check_counts(const Event& event, const Side& side) {
    check_credits(event, side);
    check_occupancy(event, side);
    check_occupancy(event, *side.peer);
  }

  void check_delivery(const Event& event, const Side& side) {
    if (event.object == side.recv_fifo)
      check_read(event, side);
    else
      check_landing(event, side);
  }

  void check_slot(const Event& event, const Side& side, std::uint64_t count) {
    const std::uint64_t ordinal = side.age + count;
    const std::uint64_t slot = event.as<RingEntry>().slot;
    if (side.slots != 0 && slot != ordinal % side.slots)
      report(slot_order, event, "entry {} is {} slot {}, not {}", ordinal,
             event.action == Action::sent ? "written to" : "read from", slot, ordinal % side.slots);
  }

  void check_write(const Event& event, const Side& side) {
    FifoNotes& notes = notes_[&side];
    check_slot(event, side, ++notes.written_count);
    notes.writers.push_back(facts_.caller_of(event));
    if (read_big_endian(event.bytes) == 0)
      report(zero_entry, event, "0 is written to slot {}", *event.as<RingEntry>().slot);
  }

  void check_landing(const Event& event, const Side& side) {
    FifoNotes& notes = notes_[&side];
    std::deque<ObjectId>& writers = notes_[side.peer].writers;
    if (writers.empty()) return;
    const ObjectId writer = writers.front();
    writers.pop_front();
    if (!facts_.in_step(side)) return;
    const std::uint64_t slot = event.as<RingEntry>().slot;
    if (!side.open)
      report(fifo_closed, event, writer, "an entry lands in slot {} of {} {}", slot,
             state_.name(side.device),
             side.was_open ? "after finalize" : "before init, which will wipe it");
    else if (!notes.filled_slots.insert(slot).second)
      report(slot_overwritten, event, side.sizer_or(event.actor),
             "slot {} of {} is overwritten, with {} entries unread", slot,
             state_.name(side.endpoint), notes.unread.size());
    notes.unread.push_back({slot, read_big_endian(event.bytes)});
  }

  [[nodiscard]] std::size_t depth_of(ObjectId thread) const {
    const auto* found = state_.find<ThreadState>(thread);
    return found == nullptr ? 0 : found->frames.size();
  }

  void check_read(const Event& event, const Side& side) {
    FifoNotes& notes = notes_[&side];
    check_slot(event, side, ++notes.read_count);
    if (std::exchange(notes.reader, event.thread) != ObjectId::none)
      report(progress_budget, event,
             "{} reads an entry before the progress call that read the last one ends",
             state_.name(side.endpoint));
    notes.reader_depth = depth_of(event.thread);
    if (!facts_.in_step(side)) return;
    if (notes.unread.empty() || notes.unread.front().value != read_big_endian(event.bytes))
      report(entry_order, event, "{} reads {} from slot {}, which is not the oldest unread entry",
             state_.name(side.endpoint), to_hex(event.bytes), *event.as<RingEntry>().slot);
    if (notes.unread.empty()) return;
    notes.filled_slots.erase(notes.unread.front().slot);
    notes.unread.pop_front();
  }

  void check_credits(const Event& event, const Side& side) {
    FifoNotes& notes = notes_[&side];
    if (event.thread == notes.reader && depth_of(event.thread) == notes.reader_depth)
      notes.reader = ObjectId::none;
    if (!side.open || notes.reader != ObjectId::none) return;
    const std::uint64_t outstanding = facts_.credits_taken(side);
    if (outstanding != notes.in_flight.size() && !std::exchange(notes.credits_reported, true))
      report(credits, event, side.device, "{} has {} credits taken, but {} fragments in flight",
             state_.name(side.endpoint), outstanding, notes.in_flight.size());
  }

  void check_occupancy(const Event& event, const Side& side) {
    const Side& peer = *side.peer;
    const FifoNotes& notes = notes_[&side];
    const std::size_t in_flight = notes.in_flight.size() + notes_[&peer].in_flight.size();
    if (notes.unread.size() > in_flight && side.open && peer.open && facts_.in_step(side))
      report(fifo_occupancy, event, peer.device,
             "{} has {} entries unread, but only {} fragments are in flight",
             state_.name(side.endpoint), notes.unread.size(), in_flight);
  }

  const Facts& facts_ = facts<Facts>();
  std::map<const Side*, FifoNotes> notes_;
};

}  // namespace

RuleSet fifo_rules() {
  return {{&slot_order, &entry_order, &slot_overwritten, &zero_entry, &fifo_closed, &credits,
           &fifo_occupancy, &progress_budget},
          make_judge<FifoRules>,
          transport_name};
}

}  // namespace fabscope::btl
