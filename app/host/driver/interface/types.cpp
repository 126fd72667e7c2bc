#include "app/host/driver/interface/types.h"

#include <fmt/format.h>

namespace fabscope::driver {

CType::CType(ir::DebugNode node) : node_(node) {
  for (;; node_ = node_.child("baseType")) {
    const std::string_view tag = node_.field("tag");
    if (const std::string_view own = node_.field("name"); !own.empty()) name_ = own;
    is_constant_ = is_constant_ || tag == "DW_TAG_const_type";
    if (tag != "DW_TAG_typedef" && tag != "DW_TAG_const_type" && tag != "DW_TAG_volatile_type" &&
        tag != "DW_TAG_restrict_type" && tag != "DW_TAG_enumeration_type")
      return;
  }
}

CType CType::at(const ir::Function& function, std::string_view pointer) {
  if (const auto local = function.variables.find(pointer); local != function.variables.end())
    return CType(local->second.child("type"));
  if (const auto global = function.unit->globals.find(pointer);
      global != function.unit->globals.end())
    return CType(global->second.debug.child("type"));
  const ir::Instruction* maker = function.definition_of(pointer);
  if (maker == nullptr || maker->operands.size() < 2) return {};
  if (maker->opcode == "load") {
    const CType held = at(function, maker->operands[1]);
    return held.is_pointer() ? held.inner() : CType();
  }
  if (maker->opcode != "getelementptr") return {};
  if (maker->structure().empty()) {
    const CType whole = at(function, maker->operands[1]);
    return whole.is_array() ? whole.inner() : whole;
  }
  const std::vector<Part> members = named(*function.unit, maker->structure()).parts();
  const std::uint64_t index = ir::constant_in(maker->operands[3]).value_or(0);
  return index < members.size() ? members[index].type : CType();
}

CType CType::named(const ir::Unit& unit, std::string_view name) {
  const std::string field = fmt::format("name: \"{}\"", name);
  for (const auto& [id, text] : unit.debug_nodes) {
    if (!text.contains(field) || text.contains("DW_TAG_member")) continue;
    if (const CType type({unit, id}); type.has_parts() && type.size() != 0) return type;
  }
  return {};
}

std::vector<CType::Part> CType::parts() const {
  std::vector<Part> found;
  if (!has_parts()) return found;
  for (const ir::DebugNode& member : node_.child("elements").items()) {
    const CType type(member.child("baseType"));
    if (!member.field("flags").contains("DIFlagBitField")) {
      found.push_back({member.field("name"), member.number("offset") / 8, type.size(), type});
      continue;
    }
    const std::uint64_t start = member.number("extraData") / 8;
    if (found.empty() || found.back().offset != start)
      found.push_back({member.field("name"), start});
    found.back().size = (member.number("offset") + member.number("size") + 7) / 8 - start;
  }
  return found;
}

std::string CType::spelling() const {
  if (is_pointer()) return inner().spelling() + '*';
  if (!node_) return "void";
  if (has_parts()) return std::string(name_);
  if (name_ == "char") return is_constant_ ? "const char" : "char";
  return "integer";
}

std::string signature_of(const ir::Function& function) {
  const std::vector<ir::DebugNode> types = function.debug.child("type").child("types").items();
  std::vector<std::string> spellings;
  // The first is that of its result.
  for (std::size_t index = 1; index < types.size(); ++index)
    spellings.push_back(CType(types[index]).spelling());
  return fmt::to_string(fmt::join(spellings, ","));
}

}  // namespace fabscope::driver
