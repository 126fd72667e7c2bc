#pragma once

#include <unordered_map>

#include "core/rules/judge.h"

namespace fabscope::driver {

/// Folds the stacks that a trace's events carry, to say of any finding where in the driver's source
/// it arose, and where its objects were made, ended, taken or waited for.
class SourceLocator final : public Subscriber {
 public:
  explicit SourceLocator(const Court& court);

  void annotate(Finding& finding) const;

 private:
  struct Spot {
    Seq seq = Seq::none;
    ObjectId thread = ObjectId::none;
    std::string stack;
    std::string call;  ///< Without a stack: the outermost call that the thread was in.
  };
  struct History {
    Spot made;
    Spot ended;
    Spot taken;               ///< Of a lock.
    std::vector<Spot> calls;  ///< Of a thread: those of the driver's that are open.
  };

  [[nodiscard]] const History* history_of(ObjectId id) const;
  /// The stack of the thread's innermost frame that has one. A callback hides those below it.
  [[nodiscard]] std::string_view stack_of(ObjectId thread) const;
  [[nodiscard]] Spot spot_of(const Event& event) const;
  [[nodiscard]] std::vector<std::pair<std::string, const Spot*>> story_of(ObjectId id) const;
  void note_stack(const Event& event);
  void note_making(const Event& event);
  void note_end(const Event& event);
  void note_taking(const Event& event);
  void note_call(const Event& event);

  std::unordered_map<ObjectId, History> histories_;
  std::size_t tidy_at_ = 4 * State::dead_history;
  Seq latest_seq_ = Seq::none;
  ObjectId latest_thread_ = ObjectId::none;
  std::string latest_stack_;
  std::string latest_remark_;  ///< Of a complaint.
};

}  // namespace fabscope::driver
