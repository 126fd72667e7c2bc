#pragma once

// Which names the events of a scenario can have. A filter with another never matches, so that
// `expect never` would hold for nothing.

#include <set>

#include "core/scenario/scenario.h"

namespace fabscope {

class EventNames {
 public:
  EventNames(const Scenario& scenario, const Registry& registry);

  /// False if the scenario has a user's code or a transport that lists no names.
  [[nodiscard]] bool is_complete() const { return is_complete_; }
  [[nodiscard]] bool contains(std::string_view name) const;
  [[nodiscard]] bool has_part(std::string_view part) const;
  /// "; did you mean 'x'?", or nothing.
  [[nodiscard]] std::string suggestion_for(std::string_view name) const;

 private:
  void add(const Transport& transport);

  std::set<std::string, std::less<>> own_;  ///< Those that the scenario gives.
  std::set<std::string, std::less<>> listed_;
  bool is_complete_;
};

/// Where the names are not complete, only those that are near a known one.
[[nodiscard]] std::vector<Scenario::UnknownName> unknown_names_in(const Scenario& scenario,
                                                                  const Registry& registry);

}  // namespace fabscope
