#pragma once

#include <initializer_list>

#include "core/trace/event.h"

namespace fabscope {

class ActionSet {
 public:
  constexpr ActionSet() = default;
  constexpr ActionSet(std::initializer_list<Action> actions) {
    for (const Action action : actions) bits_ |= std::uint64_t{1} << raw(action);
  }
  /// All the actions of those kinds.
  constexpr ActionSet(std::initializer_list<Kind> kinds) {
    for (const Kind kind : kinds) bits_ |= bits_by_kind[raw(kind)];
  }

  [[nodiscard]] constexpr bool has(Action action) const { return (bits_ >> raw(action) & 1U) != 0; }
  [[nodiscard]] constexpr bool has_any(Kind kind) const {
    return (bits_ & bits_by_kind[raw(kind)]) != 0;
  }

 private:
  static_assert(action_table.size() <= 64);
  static constexpr auto bits_by_kind = [] {
    std::array<std::uint64_t, kind_names.size()> bits{};
    for (std::size_t action = 0; action < action_table.size(); ++action)
      bits[raw(action_table[action].kind)] |= std::uint64_t{1} << action;
    return bits;
  }();

  std::uint64_t bits_ = 0;
};

}  // namespace fabscope
