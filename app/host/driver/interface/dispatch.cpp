#include "app/host/driver/interface/dispatch.h"

#include <algorithm>
#include <array>
#include <bit>
#include <utility>

namespace fabscope::driver {
namespace {

/// What is known of a value.
struct Known {
  enum class Origin : std::uint8_t { other, command, copy, argument, inside_argument };

  Origin origin = Origin::other;
  std::optional<std::uint64_t> number;
  // Of a command that is not given: it is these bits of that.
  std::uint64_t shift = 0;
  std::uint64_t mask = UINT32_MAX;

  [[nodiscard]] bool is_users() const { return origin >= Origin::argument; }
  auto operator<=>(const Known&) const = default;
};

struct CopyFunction {
  std::string_view name;  ///< Any part of it.
  std::size_t user;
  std::optional<std::size_t> kernel;  ///< Without one, it gives the copy.
  std::size_t size;
  bool to_user = false;
};
constexpr auto copy_functions = std::to_array<CopyFunction>({{"copy_struct_from_user", 2, 0, 1},
                                                             {"_from_user", 1, 0, 2},
                                                             {"_to_user", 0, 1, 2, true},
                                                             {"dup_user", 0, std::nullopt, 1}});

std::uint64_t sign_extended(std::uint64_t value, std::uint64_t mask) {
  return value > mask / 2 ? value | ~mask : value;
}

bool holds(std::string_view predicate, std::uint64_t left, std::uint64_t right,
           std::uint64_t mask) {
  if (predicate.starts_with("eq") || predicate.starts_with("ne"))
    return (left == right) == predicate.starts_with("eq");
  const auto as_signed = [&](std::uint64_t value) {
    return static_cast<std::int64_t>(sign_extended(value, mask));
  };
  const auto order =
      predicate.starts_with('s') ? as_signed(left) <=> as_signed(right) : left <=> right;
  if (std::is_eq(order)) return predicate.substr(2).starts_with('e');
  return std::is_lt(order) == predicate.substr(1).starts_with('l');
}

std::optional<std::uint64_t> calculate(const ir::Instruction& it, std::uint64_t left,
                                       std::uint64_t right) {
  const std::uint64_t mask = it.operand_mask();
  left &= mask;
  right &= mask;
  if (it.opcode == "icmp") return holds(it.text, left, right, mask) ? 1 : 0;
  if (it.opcode == "and") return left & right;
  if (it.opcode == "or") return left | right;
  if (it.opcode == "xor") return left ^ right;
  if (it.opcode == "add") return (left + right) & mask;
  if (it.opcode == "sub") return (left - right) & mask;
  if (right >= 64) return std::nullopt;
  if (it.opcode == "shl") return left << right & mask;
  if (it.opcode == "lshr") return left >> right;
  if (it.opcode == "ashr") return sign_extended(left, mask) >> right & mask;
  return std::nullopt;
}

/// One function, with what is known of its arguments.
class Walk {
 public:
  using Visited = std::map<std::pair<const ir::Function*, std::vector<Known>>, Known>;

  Walk(const ir::Program& program, const ir::Function& function, Dispatch& found, Visited& visited)
      : program_(program), function_(function), found_(found), visited_(visited) {}

  /// Gives the result, if that is the argument.
  Known run(const std::vector<Known>& arguments) {
    // A recursion that counts would never come back to the same arguments.
    constexpr std::size_t most_walks = 2000;
    if (visited_.size() == most_walks) return {};
    const auto [entry, is_new] = visited_.try_emplace({&function_, arguments});
    if (!is_new) return entry->second;
    for (std::size_t index = 0; index < std::min(arguments.size(), function_.parameters.size());
         ++index)
      values_[function_.parameters[index]] = arguments[index];
    for (const ir::Block& block : function_.blocks)
      for (const ir::Instruction& it : block.instructions)
        if (it.opcode == "store" && it.operands.size() == 2) ++store_counts_[it.operands[1]];
    std::set<std::string_view> done;
    reached_.insert(function_.blocks.front().label);
    for (bool goes_on = true; std::exchange(goes_on, false);)
      for (const ir::Block& block : function_.blocks) {
        if (!reached_.contains(block.label) || !done.insert(block.label).second) continue;
        for (const ir::Instruction& it : block.instructions) values_[it.result] = step(it);
        goes_on = true;
      }
    return entry->second = result_;
  }

 private:
  Known operand(const ir::Instruction& it, std::size_t index) {
    if (index >= it.operands.size()) return {};
    if (const auto number = ir::constant_in(it.operands[index])) return {.number = number};
    return values_[it.operands[index]];
  }

  Known step(const ir::Instruction& it) {
    if (it.opcode == "call") return call(it);
    if (it.operands.empty()) return {};
    if (it.is_cast()) return cast(it);
    if (it.opcode == "load") return variables_[it.operands.back()];
    if (it.opcode == "getelementptr") return part(it);
    if (it.opcode == "icmp" || it.is_arithmetic()) return combine(it);
    if (it.opcode == "store") store(it);
    if (it.opcode == "br" || it.opcode == "switch") branch(it);
    if (it.opcode == "ret" && operand(it, 0).is_users()) result_ = operand(it, 0);
    return {};
  }

  Known cast(const ir::Instruction& it) {
    Known value = operand(it, 0);
    if (value.number && it.opcode == "sext")
      value.number = sign_extended(*value.number & it.operand_mask(), it.operand_mask());
    if (value.number) *value.number &= it.result_mask();
    value.mask &= it.result_mask();
    return value;
  }

  Known part(const ir::Instruction& it) {
    const Known whole = operand(it, 1);
    if (whole.origin == Known::Origin::copy && !it.structure().empty() &&
        std::ranges::count(found_.views, it.structure(), &CType::name) == 0)
      found_.views.push_back(CType::named(*function_.unit, it.structure()));
    if (!whole.is_users()) return whole.origin == Known::Origin::copy ? whole : Known();
    if (whole.origin == Known::Origin::argument && !it.structure().empty())
      found_.cast = CType::named(*function_.unit, it.structure());
    return {Known::Origin::inside_argument};
  }

  void store(const ir::Instruction& it) {
    const std::string_view target = it.operands.back();
    const Known value = operand(it, 0);
    Known& variable = variables_[target];
    if (!function_.variables.contains(target) || variable.is_users()) return;
    // Which of several numbers it holds depends on the way taken, or it is set through its address.
    const bool is_sure =
        value.origin != Known::Origin::other || (store_counts_[target] == 1 && value.number != 0);
    variable = is_sure ? value : Known();
  }

  Known combine(const ir::Instruction& it) {
    Known left = operand(it, 0);
    Known right = operand(it, 1);
    if (left.is_users() || right.is_users())
      return {it.opcode == "add" ? Known::Origin::inside_argument : Known::Origin::other};
    if (left.number && right.number)
      return {std::max(left.origin, right.origin), calculate(it, *left.number, *right.number)};
    if (left.number && (it.tests_equality() || it.opcode == "and")) std::swap(left, right);
    if (left.origin != Known::Origin::command || !right.number) return {};
    if (it.tests_equality()) note_comparison(left, *right.number);
    if (it.opcode == "and") return {left.origin, {}, left.shift, left.mask & *right.number};
    if (!it.opcode.ends_with("shr") || *right.number >= 32) return {};
    return {left.origin, {}, left.shift + *right.number, left.mask >> *right.number};
  }

  void note_comparison(const Known& part, std::uint64_t constant) {
    constexpr std::uint64_t byte = 0xff;
    const auto value = static_cast<std::uint32_t>(constant & part.mask);
    if (part.origin != Known::Origin::command || part.number || (part.mask & byte) != byte) return;
    if (part.shift == 0) (part.mask == byte ? found_.numbers : found_.commands).insert(value);
    if (part.shift == 8 && part.mask == byte) found_.types.insert(value);
  }

  void branch(const ir::Instruction& it) {
    const auto go_to = [&](std::string_view label) { reached_.insert(label.substr(1)); };
    const Known value = operand(it, 0);
    const auto& operands = it.operands;
    if (operands.size() == 1 || !value.number) {
      for (const std::string_view target :
           std::span(operands).subspan(operands.size() == 1 ? 0 : 1))
        if (const auto constant = ir::constant_in(target))
          note_comparison(value, *constant);
        else
          go_to(target);
      return;
    }
    std::string_view target = operands[it.opcode == "br" && value.number == 0 ? 2 : 1];
    for (std::size_t index = 2; index + 1 < operands.size(); index += 2)
      if (((ir::constant_in(operands[index]).value_or(0) ^ *value.number) & it.operand_mask()) == 0)
        target = operands[index + 1];
    go_to(target);
  }

  Known call(const ir::Instruction& it) {
    std::vector<Known> arguments(it.operands.size());
    for (std::size_t index = 0; index < arguments.size(); ++index)
      arguments[index] = operand(it, index);
    if (std::ranges::count(arguments, Known::Origin::other, &Known::origin) ==
        std::ssize(arguments))
      return {};
    if (const ir::Function* callee = program_.find(*function_.unit, it.callee))
      return Walk(program_, *callee, found_, visited_).run(arguments);
    if (it.callee.contains("compat_ptr")) return arguments[0];
    const auto* copy = std::ranges::find_if(
        copy_functions, [&](const CopyFunction& known) { return it.callee.contains(known.name); });
    if (copy != copy_functions.end() && operand(it, copy->user).is_users() &&
        copy->size < arguments.size())
      return note_copy(it, *copy);
    return {};
  }

  /// Gives the result of the call.
  Known note_copy(const ir::Instruction& call, const CopyFunction& how) {
    Dispatch::Copy copy{.size = operand(call, how.size).number,
                        .to_user = how.to_user,
                        .is_whole = operand(call, how.user).origin == Known::Origin::argument};
    if (how.kernel) {
      copy.type = CType::at(function_, call.operands[*how.kernel]);
      copy.place = Flows::at(function_, call.operands[*how.kernel]);
    } else if (const ir::Instruction& next = *std::next(&call);
               next.opcode == "store" && next.operands.front() == call.result) {
      copy.type = CType::at(function_, next.operands.back()).inner();
    }
    const bool makes_copy = copy.is_whole && !how.to_user;
    found_.copies.push_back(std::move(copy));
    if (!makes_copy) return {};
    if (!how.kernel) return {Known::Origin::copy};
    std::string_view start = call.operands[*how.kernel];
    const ir::Instruction* maker = function_.definition_of(start);
    if (maker != nullptr && maker->opcode == "load")
      variables_[maker->operands.back()] = {Known::Origin::copy};
    if (maker != nullptr && maker->opcode == "getelementptr" && maker->structure().empty())
      start = maker->operands[1];
    values_[start] = {Known::Origin::copy};
    return {};
  }

  const ir::Program& program_;
  const ir::Function& function_;
  Dispatch& found_;
  Visited& visited_;
  std::map<std::string_view, Known> values_;
  std::map<std::string_view, Known> variables_;
  std::map<std::string_view, unsigned> store_counts_;
  std::set<std::string_view> reached_;  ///< The labels of blocks.
  Known result_;
};

}  // namespace

Dispatch Dispatch::follow(const ir::Program& program, std::span<const ir::Function* const> handlers,
                          std::optional<std::uint32_t> command) {
  Dispatch found;
  Walk::Visited visited;
  for (const ir::Function* handler : handlers)
    Walk(program, *handler, found, visited)
        .run({{}, {Known::Origin::command, command}, {Known::Origin::argument}});
  return found;
}

}  // namespace fabscope::driver
