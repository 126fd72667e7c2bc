#pragma once

#include "app/host/driver/search/survey.h"
#include "core/rules/checker.h"

namespace fabscope::driver {

/// Something that has to happen in some run, or a search has shown too little to pass.
struct Goal {
  std::string lack;  ///< Says that it never did.
  bool (*is_met_by)(const Event&);
};

[[nodiscard]] std::vector<Goal> goals_for(const Interface& interface, const Survey& survey);

/// Serves one run, and borrows the goals.
class GoalWatch final : public TraceObserver {
 public:
  explicit GoalWatch(std::span<const Goal> goals);

  void on_event(const Event& event, const State& state) override;
  [[nodiscard]] std::set<std::string> lacks() const;

 private:
  std::vector<const Goal*> unmet_;
};

}  // namespace fabscope::driver
