#pragma once

// A driver's sources as clang gives them with `-O0 -g -S -emit-llvm`. Macros are expanded there,
// constants are folded, and control flow is plain blocks. Only what the studies beside this file
// need is read; any other instruction is one with an unknown result.

#include <deque>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/base/immovable.h"

namespace fabscope::driver::ir {

struct Unit;

/// A node of the debugging information. One that is absent has no fields.
class DebugNode {
 public:
  DebugNode() = default;
  /// `id` is such as "!12".
  DebugNode(const Unit& unit, std::string_view id);

  explicit operator bool() const { return !text_.empty(); }
  [[nodiscard]] std::string_view field(std::string_view name) const;
  [[nodiscard]] std::uint64_t number(std::string_view name) const;
  [[nodiscard]] DebugNode child(std::string_view name) const;
  /// Of a list.
  [[nodiscard]] std::vector<DebugNode> items() const;

 private:
  const Unit* unit_ = nullptr;
  std::string_view text_;
};

struct Instruction {
  std::string_view result;
  std::string_view opcode;
  /// Without their types: "%5", "@name" or a number. A call's are its arguments.
  std::vector<std::string_view> operands;
  std::string_view callee;  ///< Starts with "@" unless the call is through a pointer.
  std::string_view text;    ///< All that follows the opcode.

  [[nodiscard]] bool is_cast() const;
  [[nodiscard]] bool is_arithmetic() const;
  [[nodiscard]] bool tests_equality() const;
  /// Of its first operand, and of what a cast makes of that.
  [[nodiscard]] std::uint64_t operand_mask() const;
  [[nodiscard]] std::uint64_t result_mask() const;
  /// The structure's name in the source, if it gives the address of a member of one.
  [[nodiscard]] std::string_view structure() const;
};

struct Block {
  std::string_view label;  ///< Without the "%".
  std::vector<Instruction> instructions;
};

struct Function {
  const Unit* unit = nullptr;
  std::string_view name;  ///< With the "@".
  DebugNode debug;
  bool is_local = false;
  std::vector<std::string_view> parameters;
  std::vector<Block> blocks;
  std::map<std::string_view, DebugNode> variables;  ///< By the value that is their address.
  std::map<std::string_view, const Instruction*> definitions;

  /// Null for a parameter, a global or a constant.
  [[nodiscard]] const Instruction* definition_of(std::string_view value) const;
};

struct Global {
  std::string_view value;  ///< Its type and what it starts as.
  DebugNode debug;
  bool is_local = false;

  /// The globals and functions whose addresses it holds.
  [[nodiscard]] std::vector<std::string_view> references() const;
  [[nodiscard]] std::optional<std::uint64_t> number() const;
  /// Of a string that needs no escapes; otherwise empty.
  [[nodiscard]] std::string_view text() const;
};

/// One source. Everything borrows from its text.
struct Unit : Immovable {
  explicit Unit(std::string whole);

  std::string text;
  std::map<std::string_view, Function> functions;  ///< Not those of the stand-in's headers.
  std::map<std::string_view, Global> globals;
  std::map<std::string_view, std::string_view> debug_nodes;
};

struct Program {
  std::deque<Unit> units;

  /// Null unless the driver defines it.
  [[nodiscard]] const Function* find(const Unit& from, std::string_view name) const;
  [[nodiscard]] std::vector<const Function*> functions() const;
};

/// The operand, if it is a number or null.
[[nodiscard]] std::optional<std::uint64_t> constant_in(std::string_view operand);

}  // namespace fabscope::driver::ir
