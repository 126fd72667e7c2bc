#pragma once

// An operation as a struct, whose members are its arguments in their order:
//
//   struct Add : Arguments {
//     CardHandle* card = take({.name = "card"});
//     std::uint8_t left = take({.name = "left", .max = UINT8_MAX});
//
//     Task<std::int64_t> run() const;
//   };
//
// `operation<Add>({.name = "abacus.add"})` derives the rest of its entry in the table.

#include <bit>
#include <cassert>
#include <limits>
#include <utility>

#include "core/scenario/operation.h"

namespace fabscope {

/// What a member's type means for its Argument.
///
/// | Member | Argument |
/// |---|---|
/// | An integer, bool or enumeration | A number; with `words`, a word; or else as `type` says |
/// | `Time` | A duration |
/// | `T*` or `std::shared_ptr<T>` | A handle of the type `T::type_name`; null if it is left out |
/// | `Node*` | A handle that is a node, or brings one |
/// | `std::optional<CallbackBody>` | A callback; nothing for `none` |
template <class T>
struct ArgumentType {};

template <class T>
  requires std::is_integral_v<T> || std::is_enum_v<T>
struct ArgumentType<T> {
  static void describe(Argument& argument) {
    if (argument.type == Argument::Type::number && !argument.words.empty())
      argument.type = Argument::Type::word;
    // The member holds every value.
    assert(argument.type == Argument::Type::word ||
           std::cmp_less_equal(std::bit_width(argument.max), 8 * sizeof(T)));
  }
  static T read(const Call& call, std::size_t index) { return static_cast<T>(call.values[index]); }
};

template <>
struct ArgumentType<Time> {
  static void describe(Argument& argument) { argument.type = Argument::Type::duration; }
  static Time read(const Call& call, std::size_t index) { return call.duration(index); }
};

template <std::derived_from<Resource> T>
struct ArgumentType<T*> {
  static void describe(Argument& argument) {
    argument.type = Argument::Type::handle;
    if constexpr (requires { T::type_name; }) argument.words = T::type_name;
    assert(!argument.words.empty());
  }
  static T* read(const Call& call, std::size_t index) {
    return call.handles[index] ? &call.handle<T>(index) : nullptr;
  }
};

template <std::derived_from<Resource> T>
struct ArgumentType<std::shared_ptr<T>> : ArgumentType<T*> {
  static std::shared_ptr<T> read(const Call& call, std::size_t index) {
    return std::static_pointer_cast<T>(call.handles[index]);
  }
};

template <>
struct ArgumentType<Node*> {
  static void describe(Argument& argument) {
    argument.type = Argument::Type::handle;
    argument.words = handle_type::node;
  }
  static Node* read(const Call& call, std::size_t index) {
    return call.handles[index] ? &call.node(index) : nullptr;
  }
};

template <>
struct ArgumentType<std::optional<CallbackBody>> {
  static void describe(Argument& argument) { argument.type = Argument::Type::callback; }
  static std::optional<CallbackBody> read(const Call& call, std::size_t index) {
    return call.callback(index);
  }
};

/// The base of an operation's struct. That is made once to list its arguments, and again for each
/// call, to read them.
class Arguments {
 public:
  explicit Arguments(std::vector<Argument>& table) : table_(&table) {}
  explicit Arguments(Call& call) : call_(&call) {}

 protected:
  /// Becomes the member that it initialises.
  struct Next {
    template <class T>
      requires requires { ArgumentType<T>::read; }
    operator T() const {
      if (owner.call_ != nullptr) return ArgumentType<T>::read(*owner.call_, owner.count_++);
      ArgumentType<T>::describe(owner.table_->emplace_back(argument));
      return T{};
    }

    Arguments& owner;
    const Argument& argument;
  };

  [[nodiscard]] Next take(const Argument& argument) { return {*this, argument}; }

  [[nodiscard]] Machine& machine() const { return *call_->machine; }
  [[nodiscard]] const Caller& caller() const { return call_->caller; }
  /// What the scenario calls the handle that is made.
  [[nodiscard]] std::string_view name() const { return call_->name; }
  /// Gives the caller that handle.
  void give(ResourcePtr made) const { call_->made = std::move(made); }
  [[nodiscard]] const Call& call() const { return *call_; }

 private:
  std::vector<Argument>* table_ = nullptr;
  Call* call_ = nullptr;
  std::size_t count_ = 0;
};

// Operations that share their first arguments share a base, which lies any number of braces deep.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wmissing-braces"

/// Not inside the lambdas below, where clang 22 takes a member's `this` for a capture.
template <class T>
[[nodiscard]] T arguments_of(Call& call) {
  return T{Arguments(call)};
}

/// Completes `entry` from the struct. If its `run` gives a ResourcePtr, it is a declaration. Any
/// other gives a count, 0 or a negative errno, or nothing for 0; and does so as a Task if it
/// blocks.
template <std::derived_from<Arguments> T>
[[nodiscard]] Operation operation(Operation entry) {
  [[maybe_unused]] const T listed{Arguments(entry.arguments)};
  using Result = decltype(std::declval<const T&>().run());
  if constexpr (std::is_same_v<Result, ResourcePtr>) {
    entry.declare = [](Call& call) { return arguments_of<T>(call).run(); };
  } else if constexpr (std::is_same_v<Result, Task<std::int64_t>>) {
    entry.run = [](Call& call) -> Task<std::int64_t> {
      const T arguments = arguments_of<T>(call);
      co_return co_await arguments.run();
    };
  } else if constexpr (std::is_same_v<Result, Task<>>) {
    entry.run = [](Call& call) -> Task<std::int64_t> {
      const T arguments = arguments_of<T>(call);
      co_await arguments.run();
      co_return 0;
    };
  } else if constexpr (std::is_void_v<Result>) {
    entry.run_at_once = [](Call& call) -> std::int64_t {
      arguments_of<T>(call).run();
      return 0;
    };
  } else {
    entry.run_at_once = [](Call& call) -> std::int64_t { return arguments_of<T>(call).run(); };
  }
  return entry;
}

#pragma GCC diagnostic pop

}  // namespace fabscope
