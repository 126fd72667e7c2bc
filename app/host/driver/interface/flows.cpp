#include "app/host/driver/interface/flows.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>

namespace fabscope::driver {
namespace {

/// An argument of a function of the kernel, and what it says of its value.
struct Sink {
  std::string_view name;  ///< Any part of the function's. The first that fits is the one.
  std::array<std::optional<Hints::Use>, 4> arguments;
};
constexpr auto sinks = [] {
  using enum Hints::Use;
  return std::to_array<Sink>({
      {"nvidia_p2p_get_pages_persistent", {gpu_address, gpu_size}},
      {"nvidia_p2p_get_pages", {gpu_token, gpu_token, gpu_address, gpu_size}},
      {"nvidia_p2p_put_pages_persistent", {gpu_address}},
      {"nvidia_p2p_put_pages", {gpu_token, gpu_token, gpu_address}},
      {"_from_user", {std::nullopt, buffer}},
      {"_to_user", {buffer}},
      {"dup_user", {buffer}},
      {"_user_pages", {buffer, pages}},
      {"find_vma", {std::nullopt, buffer}},
      {"vma_lookup", {std::nullopt, buffer}},
      {"dma_buf_get", {descriptor}},
      {"idr_find", {std::nullopt, key}},
      {"idr_remove", {std::nullopt, key}},
      {"xa_load", {std::nullopt, key}},
      {"xa_erase", {std::nullopt, key}},
  });
}();

constexpr std::string_view returned_value = "returned";

}  // namespace

Flows::Flows(const ir::Program& program) : program_(program) {
  for (const ir::Function* function : program.functions())
    for (const ir::Block& block : function->blocks)
      for (const ir::Instruction& it : block.instructions) add(*function, it);
}

Flows::Place Flows::member(std::string_view structure, std::size_t index) {
  return fmt::format("{}#{}", structure, index);
}

Flows::Place Flows::element(const Place& array, std::uint64_t index) {
  return index == 0 || array.empty() ? array : fmt::format("{}[{}]", array, index);
}

Flows::Place Flows::global(const ir::Unit& unit, std::string_view name) {
  const auto found = unit.globals.find(name);
  const bool is_local = found != unit.globals.end() && found->second.is_local;
  return fmt::format("{}{}", fmt::ptr(is_local ? &unit : nullptr), name);
}

Flows::Place Flows::value(const ir::Function& function, std::string_view name) {
  return fmt::format("{}{}", fmt::ptr(&function), name);
}

Flows::Place Flows::at(const ir::Function& function, std::string_view pointer) {
  if (pointer.starts_with('@')) return global(*function.unit, pointer);
  const ir::Instruction* maker = function.definition_of(pointer);
  if (maker == nullptr) return {};
  if (maker->opcode == "alloca") return '*' + value(function, pointer);
  if (maker->opcode != "getelementptr" || maker->operands.size() < 2) return {};
  if (maker->structure().empty())
    return element(at(function, maker->operands[1]),
                   ir::constant_in(maker->operands.back()).value_or(0));
  return member(maker->structure(), ir::constant_in(maker->operands[3]).value_or(0));
}

Flows::Node& Flows::node_of(const ir::Function& function, std::string_view operand) {
  return nodes_[value(function, operand)];
}

void Flows::add(const ir::Function& function, const ir::Instruction& it) {
  const auto& operands = it.operands;
  const Place result = value(function, it.result);
  if (it.opcode == "call") {
    add_call(function, it);
  } else if (it.is_cast() || it.opcode == "phi" || it.opcode == "select") {
    for (const std::string_view operand : operands)
      node_of(function, operand).copies.push_back(result);
  } else if (it.opcode == "ret" && !operands.empty()) {
    node_of(function, operands[0]).copies.push_back(value(function, returned_value));
  } else if (operands.size() < 2) {
    return;
  } else if (it.is_arithmetic()) {
    add_arithmetic(function, it);
  } else if (it.opcode == "icmp" || it.opcode == "switch") {
    add_comparison(function, it);
  } else if (it.opcode == "getelementptr") {
    node_of(function, operands[1]).results.push_back(result);
    node_of(function, operands.back()).hints.uses.insert(Hints::Use::quantity);
  } else if (const Place place = at(function, operands[1]); !place.empty() && it.opcode == "load") {
    nodes_[place].copies.push_back(result);
  } else if (!place.empty() && it.opcode == "store") {
    node_of(function, operands[0]).copies.push_back(place);
    assigned_.insert(place);
  }
}

void Flows::add_arithmetic(const ir::Function& function, const ir::Instruction& it) {
  constexpr int most_flags = 2;
  constexpr unsigned page_shift = 12;
  for (const std::string_view operand : it.operands) {
    Node& node = node_of(function, operand);
    (it.opcode == "and" ? node.copies : node.results).push_back(value(function, it.result));
    node.hints.uses.insert(Hints::Use::quantity);
  }
  for (std::size_t side = 0; side < 2; ++side) {
    const std::uint64_t other = ir::constant_in(it.operands[1 - side]).value_or(0);
    if ((it.opcode == "mul" && other >= 1U << page_shift) ||
        (it.opcode == "shl" && other >= page_shift))
      node_of(function, it.operands[side]).hints.uses.insert(Hints::Use::pages);
  }
  const std::uint64_t flags = ir::constant_in(it.operands[1]).value_or(0) & it.operand_mask();
  if (it.opcode == "and" && flags != 0 && std::popcount(flags) <= most_flags)
    node_of(function, it.operands[0]).hints.constants.insert(flags);
}

void Flows::add_comparison(const ir::Function& function, const ir::Instruction& it) {
  const std::uint64_t mask = it.operand_mask();
  if (it.opcode == "switch") {
    for (const std::string_view operand : it.operands)
      if (const auto constant = ir::constant_in(operand))
        node_of(function, it.operands[0]).hints.constants.insert(*constant & mask);
    return;
  }
  for (std::size_t side = 0; side < 2; ++side) {
    Hints& hints = node_of(function, it.operands[side]).hints;
    const std::optional<std::uint64_t> other = ir::constant_in(it.operands[1 - side]);
    if (other) hints.constants.insert(*other & mask);
    if (it.tests_equality()) {
      if (!other) hints.uses.insert(Hints::Use::key);
      continue;
    }
    hints.uses.insert(Hints::Use::quantity);
    if (other) hints.constants.insert({(*other - 1) & mask, (*other + 1) & mask});
  }
}

void Flows::add_call(const ir::Function& function, const ir::Instruction& call) {
  if (const ir::Function* callee = program_.find(*function.unit, call.callee)) {
    for (std::size_t index = 0; index < std::min(call.operands.size(), callee->parameters.size());
         ++index)
      node_of(function, call.operands[index])
          .copies.push_back(value(*callee, callee->parameters[index]));
    node_of(*callee, returned_value).copies.push_back(value(function, call.result));
    return;
  }
  // Printing a value says nothing about it.
  if (call.text.contains("...)")) return;
  if (call.callee.contains("_from_user") && call.operands.size() > 1)
    if (const CType type = CType::at(function, call.operands[0]); type.has_parts())
      node_of(function, call.operands[1]).pointee = type;
  const auto* sink =
      std::ranges::find_if(sinks, [&](const Sink& it) { return call.callee.contains(it.name); });
  for (std::size_t index = 0; index < call.operands.size(); ++index) {
    const bool is_listed = sink != sinks.end() && index < sink->arguments.size();
    node_of(function, call.operands[index])
        .hints.uses.insert(
            (is_listed ? sink->arguments[index] : std::nullopt).value_or(Hints::Use::quantity));
  }
}

std::vector<const Flows::Node*> Flows::reach(const Place& start, bool through_results) const {
  std::vector<const Node*> reached;
  std::set<const Node*> seen;
  const auto visit = [&](const Place& place) {
    const auto found = nodes_.find(place);
    if (found != nodes_.end() && seen.insert(&found->second).second)
      reached.push_back(&found->second);
  };
  visit(start);
  // NOLINTNEXTLINE(modernize-loop-convert): it grows meanwhile.
  for (std::size_t index = 0; index < reached.size(); ++index) {
    const Node& node = *reached[index];
    std::ranges::for_each(node.copies, visit);
    if (through_results) std::ranges::for_each(node.results, visit);
  }
  return reached;
}

CType Flows::pointee_of(const Place& place) const {
  for (const Node* node : reach(place, true))
    if (node->pointee.has_parts()) return node->pointee;
  return {};
}

Hints Flows::hints_for(const Place& place) const {
  constexpr std::size_t most_constants = 256;
  Hints hints;
  for (const Node* node : reach(place, true))
    for (const Hints::Use use : node->hints.uses)
      if (use != Hints::Use::key && use != Hints::Use::pages) hints.uses.insert(use);
  // The rest would not hold for what is calculated from it.
  for (const Node* node : reach(place, false)) {
    hints.uses.insert(node->hints.uses.begin(), node->hints.uses.end());
    for (const std::uint64_t constant : node->hints.constants)
      if (hints.constants.size() < most_constants) hints.constants.insert(constant);
  }
  return hints;
}

}  // namespace fabscope::driver
