#include "app/host/driver/interface/ir.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "app/host/driver/compile/module_file.h"
#include "core/base/text.h"

namespace fabscope::driver::ir {
namespace {

using Texts = std::vector<std::string_view>;

constexpr std::string_view symbol_letters =
    "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.$";

std::string_view trimmed(std::string_view text) {
  text.remove_prefix(std::min(text.size(), text.find_first_not_of(" \n")));
  return text.substr(0, text.find_last_not_of(" \n") + 1);
}

std::string_view after(std::string_view text, std::string_view lead) {
  const std::size_t start = text.find(lead);
  return start == std::string_view::npos ? "" : text.substr(start + lead.size());
}

/// The name that starts the text, with its sigil.
std::string_view symbol_at(std::string_view text) {
  return text.substr(0, text.find_first_not_of(symbol_letters, 1));
}

/// What commas separate outside brackets and quotes, up to a bracket that closes none.
Texts pieces_of(std::string_view text) {
  Texts pieces;
  std::size_t start = 0;
  std::size_t end = 0;
  int depth = 0;
  for (bool is_quoted = false; end < text.size(); ++end) {
    const char letter = text[end];
    is_quoted = is_quoted != (letter == '"');
    if (is_quoted) continue;
    if (std::string_view("([{<").contains(letter)) ++depth;
    if (std::string_view(")]}>").contains(letter) && --depth < 0) break;
    if (letter != ',' || depth != 0) continue;
    pieces.push_back(trimmed(text.substr(start, end - start)));
    start = end + 1;
  }
  if (const std::string_view last = trimmed(text.substr(start, end - start)); !last.empty())
    pieces.push_back(last);
  return pieces;
}

/// A constant expression stands for the global that it starts from.
std::string_view value_in(std::string_view piece) {
  if (piece.contains('@')) return symbol_at(piece.substr(piece.find('@')));
  return piece.substr(piece.rfind(' ') + 1);
}

Texts values_in(std::string_view text) {
  Texts values;
  for (const std::string_view piece : pieces_of(text))
    if (!piece.starts_with('!') && !piece.starts_with("align ")) values.push_back(value_in(piece));
  return values;
}

/// All ones for the first integer type that the text names.
std::uint64_t mask_in(std::string_view text) {
  for (const std::string_view word : split(text.substr(0, text.find(',')), ' '))
    if (const auto bits = word.starts_with('i') ? parse_number(word.substr(1)) : std::nullopt)
      return *bits < 64 ? (std::uint64_t{1} << *bits) - 1 : UINT64_MAX;
  return UINT64_MAX;
}

void read_call(Instruction& call) {
  for (std::size_t at = 0; at < call.text.size(); ++at) {
    if (call.text[at] != '@' && call.text[at] != '%') continue;
    const std::string_view name = symbol_at(call.text.substr(at));
    if (!call.text.substr(at + name.size()).starts_with('(')) continue;
    call.callee = name;
    call.operands = values_in(call.text.substr(at + name.size() + 1));
    return;
  }
}

Instruction read_instruction(std::string_view line) {
  Instruction it;
  if (line.starts_with('%')) {
    it.result = symbol_at(line);
    line = after(line, " = ");
  }
  it.opcode = line.substr(0, line.find(' '));
  it.text = after(line, " ");
  if (it.opcode == "call") {
    read_call(it);
  } else if (it.is_cast()) {
    it.operands = values_in(it.text.substr(0, it.text.rfind(" to ")));
  } else if (it.opcode == "phi") {
    for (const std::string_view piece : pieces_of(it.text))
      if (const Texts pair = values_in(after(piece, "[ ")); !pair.empty())
        it.operands.push_back(pair[0]);
  } else {
    it.operands = values_in(it.text.substr(0, it.text.find(" [\n")));
    // The cases of a switch.
    for (const std::string_view branch : split(after(it.text, " [\n"), '\n'))
      if (branch.contains("label"))
        std::ranges::copy(values_in(branch), back_inserter(it.operands));
  }
  return it;
}

DebugNode debug_node_of(const Unit& unit, std::string_view line) {
  return {unit, symbol_at(after(line, " !dbg "))};
}

void read_body(Function& function, std::string_view body) {
  function.blocks.emplace_back();
  while (!body.empty()) {
    const std::size_t end = body.find('\n', body.starts_with("  switch ") ? body.find("  ]") : 0);
    const std::string_view line = body.substr(0, end);
    body.remove_prefix(std::min(body.size(), line.size() + 1));
    if (line.empty()) continue;
    if (line[0] != ' ') {
      function.blocks.push_back({line.substr(0, line.find(':'))});
    } else if (line.contains("dbg_declare(") || line.contains("dbg.declare(")) {
      if (const Texts pieces = pieces_of(after(line, "declare(")); pieces.size() > 1)
        function.variables[value_in(pieces[0])] = {*function.unit, value_in(pieces[1])};
    } else {
      function.blocks.back().instructions.push_back(read_instruction(trimmed(line)));
    }
  }
  for (const Block& block : function.blocks)
    for (const Instruction& it : block.instructions) function.definitions[it.result] = &it;
}

void read_function(Unit& unit, std::string_view text) {
  const std::string_view head = text.substr(0, text.find('\n'));
  const DebugNode debug = debug_node_of(unit, head);
  const DebugNode file = debug.child("file");
  if (!debug || file.field("filename").contains(stand_in_folder) ||
      file.field("directory").contains(stand_in_folder))
    return;
  const std::string_view name = value_in(head);
  Function& function = unit.functions[name];
  function = {&unit, name, debug, head.starts_with("define internal "),
              values_in(after(head.substr(head.find('@')), "("))};
  read_body(function, after(text, "\n"));
}

void read_global(Unit& unit, std::string_view line) {
  const std::string_view rest = after(line, " = ");
  if (rest.empty() || rest.starts_with("external ")) return;
  unit.globals[symbol_at(line)] = {pieces_of(rest).front(), debug_node_of(unit, line).child("var"),
                                   rest.starts_with("internal ") || rest.starts_with("private ")};
}

}  // namespace

DebugNode::DebugNode(const Unit& unit, std::string_view id) : unit_(&unit) {
  if (const auto found = unit.debug_nodes.find(id); found != unit.debug_nodes.end())
    text_ = found->second;
}

std::string_view DebugNode::field(std::string_view name) const {
  for (std::string_view piece : pieces_of(after(text_, "("))) {
    if (!piece.starts_with(name) || !piece.substr(name.size()).starts_with(": ")) continue;
    piece.remove_prefix(name.size() + 2);
    return piece.starts_with('"') ? piece.substr(1, piece.size() - 2) : piece;
  }
  return {};
}

std::uint64_t DebugNode::number(std::string_view name) const {
  return constant_in(value_in(field(name))).value_or(0);
}

DebugNode DebugNode::child(std::string_view name) const {
  return text_.empty() ? DebugNode() : DebugNode(*unit_, field(name));
}

std::vector<DebugNode> DebugNode::items() const {
  std::vector<DebugNode> nodes;
  for (const std::string_view id : pieces_of(after(text_, "!{"))) nodes.emplace_back(*unit_, id);
  return nodes;
}

bool Instruction::is_cast() const {
  constexpr auto casts =
      std::to_array<std::string_view>({"zext", "sext", "trunc", "inttoptr", "ptrtoint", "bitcast"});
  return std::ranges::count(casts, opcode) != 0;
}

bool Instruction::is_arithmetic() const {
  constexpr auto operations =
      std::to_array<std::string_view>({"add", "sub", "mul", "udiv", "sdiv", "urem", "srem", "shl",
                                       "lshr", "ashr", "and", "or", "xor"});
  return std::ranges::count(operations, opcode) != 0 && operands.size() == 2;
}

bool Instruction::tests_equality() const {
  return opcode == "icmp" && (text.starts_with("eq ") || text.starts_with("ne "));
}

std::uint64_t Instruction::operand_mask() const {
  return mask_in(text.substr(0, text.find(" to ")));
}

std::uint64_t Instruction::result_mask() const { return mask_in(after(text, " to ")); }

std::string_view Instruction::structure() const {
  if (opcode != "getelementptr" || operands.size() != 4 || !operands[0].starts_with("%struct."))
    return {};
  return operands[0].ends_with(']') ? "" : after(operands[0], ".");
}

const Instruction* Function::definition_of(std::string_view value) const {
  const auto found = definitions.find(value);
  return found == definitions.end() ? nullptr : found->second;
}

std::vector<std::string_view> Global::references() const {
  Texts names;
  for (std::size_t at = value.find('@'); at != std::string_view::npos; at = value.find('@', at + 1))
    names.push_back(symbol_at(value.substr(at)));
  return names;
}

std::optional<std::uint64_t> Global::number() const { return constant_in(value_in(value)); }

std::string_view Global::text() const {
  const std::string_view quoted = after(value, " c\"");
  const std::string_view plain = quoted.substr(0, quoted.find('\\'));
  const std::string_view rest = quoted.substr(plain.size());
  return rest == R"(\00")" || rest == R"(\0A\00")" ? plain : "";
}

Unit::Unit(std::string whole) : text(std::move(whole)) {
  const Texts lines = split(text, '\n');
  for (const std::string_view line : lines)
    if (line.starts_with('!')) debug_nodes[symbol_at(line)] = after(line, " = ");
  const char* start = nullptr;
  for (const std::string_view line : lines) {
    if (line.starts_with('@')) read_global(*this, line);
    if (line.starts_with("define ")) start = line.begin();
    if (line == "}" && start != nullptr) read_function(*this, {start, line.begin()});
  }
}

const Function* Program::find(const Unit& from, std::string_view name) const {
  if (const auto own = from.functions.find(name); own != from.functions.end()) return &own->second;
  for (const Unit& unit : units)
    if (const auto found = unit.functions.find(name);
        found != unit.functions.end() && !found->second.is_local)
      return &found->second;
  return nullptr;
}

std::vector<const Function*> Program::functions() const {
  std::vector<const Function*> all;
  for (const Unit& unit : units)
    for (const auto& [name, function] : unit.functions) all.push_back(&function);
  return all;
}

std::optional<std::uint64_t> constant_in(std::string_view operand) {
  if (operand == "null" || operand == "false") return 0;
  return operand == "true" ? 1 : parse_number(operand);
}

}  // namespace fabscope::driver::ir
