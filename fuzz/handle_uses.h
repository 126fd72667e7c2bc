#pragma once

#include "core/scenario/scenario.h"

namespace fabscope {

/// What a correct caller has to know about each variable of a scenario that is being generated.
class HandleUses {
 public:
  struct Use {
    /// The variable of the node or process in which it was made or declared.
    std::size_t home = 0;
    std::optional<std::size_t> maker;  ///< The index of a thread; nothing if it is declared.
    const Operation* made_by = nullptr;
    bool shared = false;  ///< Another thread uses it, so it is released only at the end.
    bool released = false;
  };

  /// Starts from the statements that the scenario already has, and borrows it.
  HandleUses(Scenario& scenario, const Registry& registry);

  [[nodiscard]] const Use& operator[](std::size_t variable) const { return uses_[variable]; }
  [[nodiscard]] std::size_t size() const { return uses_.size(); }

  /// Adds a variable, named after its type.
  std::size_t add(std::string_view type, const Use& use);
  void note_use(std::size_t variable, std::size_t thread, bool consumed);

  struct Demand {
    std::size_t thread = 0;
    bool alive = true;       ///< Not one that has been released.
    bool exclusive = false;  ///< Only one that no other thread knows of.
  };
  /// The variables that can stand for the argument.
  [[nodiscard]] std::vector<std::size_t> fitting(const Argument& argument,
                                                 const Demand& demand) const;

  [[nodiscard]] bool is_process(std::size_t variable) const;
  /// The node of a process, or the node itself.
  [[nodiscard]] std::size_t node_of(std::size_t home) const;

 private:
  void scan(const Statements& body, std::size_t thread);

  Scenario* scenario_;
  const Registry* registry_;
  std::vector<Use> uses_;
};

}  // namespace fabscope
