#pragma once

#include <set>

#include "app/gui/model/capture/source.h"
#include "replay/survey/ladder/traffic.h"

namespace fabscope::gui {

/// What one thread has been in: calls, callbacks and waits, and the locks that it has held.
struct Lane {
  struct Span {
    Action action = Action::called;
    std::string name;
    ObjectId object = ObjectId::none;
    Seq begin = Seq::none;
    Seq end = never;
    std::size_t depth = 0;
  };

  std::vector<Span> frames;
  std::vector<Span> locks;
  std::vector<std::size_t> open_frames;
  std::vector<std::size_t> open_locks;
};

struct RingHistory {
  struct Level {
    Seq seq = Seq::none;
    Time time{};
    std::uint64_t used = 0;
  };
  /// The event that tells what went into some slots.
  struct Entry {
    Seq seq = Seq::none;
    Seq from = Seq::none;  ///< When the slots came to hold it.
    std::uint64_t first_slot = 0;
    std::uint64_t slot_count = 1;
  };

  std::vector<Level> levels;
  std::vector<Entry> entries;
  std::map<ObjectId, Action> last_moves;  ///< Of each thread: `produced` or `consumed`.
  std::set<std::string, std::less<>> consumers_copies;
  bool names_slots = false;  ///< Its messages say which slot they are in.
};

struct Dma {
  const Event* event = nullptr;
  Seq landed = Seq::none;  ///< For a posted write.
};

/// A stretch of events around the current one, folded into what the views draw. Its length is
/// bounded, so that no view's cost depends on the size of the capture.
class History : Immovable {
 public:
  /// The first and last event of the stretch that serves this one.
  static std::pair<Seq, Seq> stretch_around(Seq seq);

  /// `before` is the state before the first event.
  History(State before, Layouts layouts);

  void extend(Source& source, Seq last);

  [[nodiscard]] Seq first() const { return first_; }
  /// After the last event, so it also knows the objects that are yet to be made.
  [[nodiscard]] const State& state() const { return state_; }
  [[nodiscard]] std::span<const Event* const> events() const { return events_; }
  /// Null outside the stretch.
  [[nodiscard]] const Event* find(Seq seq) const;
  [[nodiscard]] const Traffic& traffic() const { return traffic_; }
  [[nodiscard]] const std::map<ObjectId, Lane>& lanes() const { return lanes_; }
  [[nodiscard]] const RingHistory& ring(ObjectId id) const;
  [[nodiscard]] std::span<const Dma> dmas() const { return dmas_; }
  /// Also of objects that have been forgotten by the end of the stretch.
  [[nodiscard]] std::string name(ObjectId id) const;

 private:
  void accept(const Event& event);
  void track_frames(const Event& event);
  void track_lock(ObjectId lock, ObjectId holder, Seq seq);
  void track_ring(const Event& event, const RingState& ring);
  /// The message that led to the move of a pointer, or else the move itself.
  [[nodiscard]] Seq message_behind(const Event& move) const;

  State state_;
  Seq first_;
  std::vector<std::shared_ptr<const Batch>> batches_;
  std::vector<const Event*> events_;
  Traffic traffic_;
  std::map<ObjectId, Lane> lanes_;
  std::map<ObjectId, RingHistory> rings_;
  std::vector<Dma> dmas_;
  std::unordered_map<ObjectId, std::string> names_of_dead_;
};

}  // namespace fabscope::gui
