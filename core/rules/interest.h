#pragma once

#include "core/trace/vocabulary.h"

namespace fabscope {

/// Which events a handler hears: some actions, or all those of some kinds, perhaps narrowed.
///
///   Interest({Action::sent, Action::delivered}).from("abacus").named("answer")
struct Interest {
  constexpr Interest(Action action) : Interest({action}) {}
  constexpr Interest(Kind kind) : Interest({kind}) {}
  constexpr Interest(std::initializer_list<Action> actions) {
    for (const Action action : actions) action_bits |= std::uint64_t{1} << raw(action);
  }
  constexpr Interest(std::initializer_list<Kind> kinds) {
    for (std::size_t action = 0; action < action_table.size(); ++action)
      if (std::ranges::count(kinds, action_table[action].kind) != 0)
        action_bits |= std::uint64_t{1} << action;
  }

  /// Only the events of that transport.
  [[nodiscard]] constexpr Interest from(std::string_view only) const {
    Interest narrowed = *this;
    narrowed.transport = only;
    return narrowed;
  }
  /// Only those with that name.
  [[nodiscard]] constexpr Interest named(std::string_view only) const {
    Interest narrowed = *this;
    narrowed.name = only;
    return narrowed;
  }
  /// Only those that make an object of that type, or are about one.
  [[nodiscard]] constexpr Interest about(ObjectType only) const {
    Interest narrowed = *this;
    narrowed.type = only;
    return narrowed;
  }

  [[nodiscard]] constexpr bool has(Action action) const {
    return (action_bits >> raw(action) & 1U) != 0;
  }

  std::uint64_t action_bits = 0;
  std::string_view transport;
  std::string_view name;
  std::optional<ObjectType> type;
  static_assert(action_table.size() <= 64);
};

/// The machine enters that `machine_state`.
[[nodiscard]] constexpr Interest machine_becomes(std::string_view state) {
  return Interest(Action::changed).named(state).about(ObjectType::machine);
}

}  // namespace fabscope
