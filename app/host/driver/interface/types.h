#pragma once

#include "app/host/driver/interface/ir.h"

namespace fabscope::driver {

/// A type of C, without its qualifiers and aliases. One that is void or unknown has no size.
class CType {
 public:
  struct Part;

  CType() = default;
  explicit CType(ir::DebugNode node);

  /// Of what a value of the function points at, as far as its declarations tell.
  static CType at(const ir::Function& function, std::string_view pointer);
  /// The structure that `Instruction::structure` names.
  static CType named(const ir::Unit& unit, std::string_view name);

  /// Of a structure that has none, its alias.
  [[nodiscard]] std::string_view name() const { return name_; }
  [[nodiscard]] std::uint64_t size() const { return node_.number("size") / 8; }
  [[nodiscard]] bool is_pointer() const { return node_.field("tag") == "DW_TAG_pointer_type"; }
  [[nodiscard]] bool is_array() const { return node_.field("tag") == "DW_TAG_array_type"; }
  [[nodiscard]] bool is_union() const { return node_.field("tag") == "DW_TAG_union_type"; }
  [[nodiscard]] bool has_parts() const {
    return is_union() || node_.field("tag") == "DW_TAG_structure_type";
  }
  [[nodiscard]] bool is_signed() const { return node_.field("encoding") == "DW_ATE_signed"; }
  /// What a pointer points at, or an array's element.
  [[nodiscard]] CType inner() const { return CType(node_.child("baseType")); }
  /// As the compiler numbers them: bit fields that share their bytes are one, of no type.
  [[nodiscard]] std::vector<Part> parts() const;
  /// Such as "file*" or "const char*", and "integer" for each of those.
  [[nodiscard]] std::string spelling() const;

 private:
  ir::DebugNode node_;
  std::string_view name_;
  bool is_constant_ = false;
};

struct CType::Part {
  std::string_view name;
  std::uint64_t offset = 0;
  std::uint64_t size = 0;
  CType type;
};

/// The spellings of its parameters' types, with commas between.
[[nodiscard]] std::string signature_of(const ir::Function& function);

}  // namespace fabscope::driver
