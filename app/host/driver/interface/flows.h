#pragma once

#include "app/host/driver/interface/interface.h"
#include "app/host/driver/interface/types.h"

namespace fabscope::driver {

/// Where values go in a driver. A member of a structure is one place, whichever object it is in,
/// and the order of statements is ignored. So this errs towards too many uses.
class Flows {
 public:
  /// A variable, a member, or a value of a function.
  using Place = std::string;

  explicit Flows(const ir::Program& program);

  static Place member(std::string_view structure, std::size_t index);
  static Place element(const Place& array, std::uint64_t index);
  static Place global(const ir::Unit& unit, std::string_view name);
  static Place value(const ir::Function& function, std::string_view name);
  /// The place that a value of the function points at; empty if that is not known.
  static Place at(const ir::Function& function, std::string_view pointer);

  /// What becomes of a value that is there.
  [[nodiscard]] Hints hints_for(const Place& place) const;
  /// The structure that is copied from the address that is there, if any is.
  [[nodiscard]] CType pointee_of(const Place& place) const;
  [[nodiscard]] bool is_assigned(const Place& place) const { return assigned_.contains(place); }

 private:
  struct Node {
    std::vector<Place> copies;
    std::vector<Place> results;  ///< Of calculations with it.
    Hints hints;
    CType pointee;
  };

  void add(const ir::Function& function, const ir::Instruction& it);
  void add_arithmetic(const ir::Function& function, const ir::Instruction& it);
  void add_comparison(const ir::Function& function, const ir::Instruction& it);
  void add_call(const ir::Function& function, const ir::Instruction& call);
  Node& node_of(const ir::Function& function, std::string_view operand);
  [[nodiscard]] std::vector<const Node*> reach(const Place& start, bool through_results) const;

  const ir::Program& program_;
  std::map<Place, Node> nodes_;
  std::set<Place> assigned_;
};

}  // namespace fabscope::driver
