#pragma once

#include <functional>
#include <memory>
#include <unordered_map>
#include <unordered_set>

#include "replay/store/batch.h"

namespace fabscope {

/// A place where two traces differ, up to where they agree again.
struct Difference {
  /// It is empty where only the other trace has events.
  struct Stretch {
    static constexpr Seq open_end{UINT64_MAX};

    Seq first = Seq::none;
    Seq end = Seq::none;  ///< `open_end` for all the rest, where the other trace has ended.

    [[nodiscard]] std::uint64_t count() const { return raw(end) - raw(first); }
  };

  std::array<Stretch, 2> sides;

  /// It has as many events in one trace as in the other.
  [[nodiscard]] bool is_even() const { return sides[0].count() == sides[1].count(); }
  /// Such as "event 12 in A; 3 events from 12 in B".
  [[nodiscard]] std::string text() const;
};

/// Goes through two traces and finds one difference after another. Up to the first, events have to
/// be alike in everything. After it, what merely follows from it does not count: that the numbers
/// of events, objects and frames have shifted, and the times by the same amount.
class DifferenceFinder {
 public:
  /// The batch with that event, or null past the end.
  using Reader = std::function<std::shared_ptr<const Batch>(Seq)>;

  /// How many events it looks ahead for the place where they agree again.
  static constexpr std::uint64_t reach = 256;

  DifferenceFinder(std::array<Reader, 2> readers, bool ignores_time)
      : readers_(std::move(readers)), ignores_time_(ignores_time) {}

  /// Nothing if there is none within so many events.
  std::optional<Difference> next(std::uint64_t event_count);
  [[nodiscard]] bool has_ended() const { return has_ended_; }
  /// The next event to be compared on each side.
  [[nodiscard]] const std::array<Seq, 2>& places() const { return places_; }

 private:
  /// Null past the end. It lasts until the place moves on.
  const Event* event_at(std::size_t side, std::uint64_t offset);
  [[nodiscard]] bool correspond(ObjectId first, ObjectId second) const;
  /// Whether they say the same, whenever they happen.
  [[nodiscard]] bool correspond(const Event& first, const Event& second) const;
  /// Moves past the two, if they are no difference.
  bool pass(const Event& first, const Event& second);
  /// How many events of each trace lie before the place where they agree again.
  std::array<std::uint64_t, 2> measure_difference();
  void move_on(std::array<std::uint64_t, 2> counts);

  std::array<Reader, 2> readers_;
  bool ignores_time_;
  std::array<Seq, 2> places_{Seq{1}, Seq{1}};
  std::array<std::vector<std::shared_ptr<const Batch>>, 2> batches_;  ///< From each place on.
  bool has_ended_ = false;
  bool has_diverged_ = false;
  std::optional<Time> delay_;                     ///< Of the second, since the latest difference.
  ObjectId newest_shared_ = ObjectId::none;       ///< Made before the first difference.
  std::unordered_map<ObjectId, ObjectId> twins_;  ///< Of the first trace's later objects.
  std::unordered_set<ObjectId> taken_;            ///< Those of the second that are twins.
};

}  // namespace fabscope
