#pragma once

#include <map>
#include <unordered_map>

#include "core/trace/layout.h"
#include "core/trace/state.h"
#include "replay/survey/seq_arithmetic.h"

namespace fabscope {

[[nodiscard]] inline bool is_dma(const Event& event) {
  return event.action == Action::dma_read || event.action == Action::dma_write;
}

/// A message between two nodes, or a call between two actors, and what became of it.
struct Transit {
  enum class Fate : std::uint8_t { in_flight, arrived, dropped };

  const Event* event = nullptr;
  ObjectId from = ObjectId::none;  ///< None if nothing shows where it came from.
  ObjectId to = ObjectId::none;    ///< None if nothing shows where it was going.
  Fate fate = Fate::in_flight;
  Seq settled = never;    ///< The event that decided its fate.
  Seq corrupted = never;  ///< The fault that changed it.
  Seq discarded = never;  ///< By its receiver.
  Seq missed = never;     ///< A tap saw it, but this NAK says that it did not arrive.
  bool resent = false;
  std::optional<SequenceMark> mark;
  /// If not 0, it stands for so many packets from `mark` on that a tap never saw, and `event` is
  /// the one after them.
  std::uint32_t unseen_count = 0;
  // Between nodes, these two of `event` outlast it.
  Seq sent = Seq::none;
  ObjectId port = ObjectId::none;

  [[nodiscard]] Fate fate_at(Seq seq) const { return seq < settled ? Fate::in_flight : fate; }
  [[nodiscard]] bool is_in_flight_at(Seq seq) const {
    return event->seq <= seq && fate_at(seq) == Fate::in_flight;
  }
  [[nodiscard]] bool is_lost() const {
    return fate == Fate::dropped || missed != never || unseen_count != 0;
  }
  [[nodiscard]] bool is_nak() const { return mark && mark->role == SequenceMark::Role::nak; }
  [[nodiscard]] bool involves(Seq seq) const {
    return unseen_count == 0 &&
           (seq == event->seq || seq == settled || seq == corrupted || seq == discarded);
  }
};

/// The place of the one that the event is about, or else of the latest to have started.
[[nodiscard]] std::size_t rung_at(std::span<const Transit> transits, Seq seq);

/// Follows messages from node to node, and calls from actor to actor. A transit borrows its event,
/// but this does not look at an event again once it has accepted it.
class Traffic {
 public:
  explicit Traffic(Layouts layouts) : layouts_(layouts) {}

  void accept(const Event& event, const State& state);
  /// Says where those were going that have not arrived, or have only an address.
  void infer_destinations(const State& state);
  /// Takes out the messages that nothing more can happen to, and forgets the calls.
  [[nodiscard]] std::vector<Transit> take_old();

  [[nodiscard]] std::span<const Transit> between_nodes() const { return between_nodes_; }
  [[nodiscard]] std::span<const Transit> between_actors() const { return between_actors_; }

 private:
  using Flow = std::tuple<ObjectId, ObjectId, std::uint64_t>;

  /// How many packets back a NAK is taken to refer.
  static constexpr std::size_t nak_reach = 1024;

  Transit& add(const Event& event, ObjectId from, ObjectId to);
  Transit& launch(const Event& event, ObjectId from, ObjectId to);
  void observe(const Event& event, const State& state);
  /// Puts the gap before the packet that was launched last.
  void note_gap(const SequenceMark& highest, const SequenceMark& next);
  void follow(const Event& event, const State& state);
  void note_call(const Event& event, const State& state);
  void mark_missed(const Transit& nak, std::uint32_t number);

  Layouts layouts_;
  std::vector<Transit> between_nodes_;
  std::vector<Transit> between_actors_;
  std::unordered_map<Seq, std::size_t> by_cause_;  ///< Each event on a message's way.
  std::map<ObjectId, ObjectId> destinations_;      ///< Where a port's latest message arrived.
  std::map<Flow, SequenceMark> highest_requests_;
  std::vector<std::pair<std::size_t, std::string>> addressees_;  ///< The name of each one's node.
};

}  // namespace fabscope
