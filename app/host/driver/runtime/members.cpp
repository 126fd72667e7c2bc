#include "app/host/driver/runtime/members.h"

#include <fmt/format.h>

#include "app/host/driver/runtime/module.h"
#include "core/base/text.h"
#include "core/transports/nvp2p/operations/handles.h"

namespace fabscope::driver {
namespace {

std::size_t size_of_type(std::string_view type) {
  if (type == "int") return 4;
  return parse_number(type.substr(1)).value_or(64) / 8;
}

std::span<const Member> members_of_ioctl(const Scenario& scenario, const Statement& call) {
  const std::optional variable = ioctl_called_by(call);
  const auto declaration = std::ranges::find(scenario.declarations, variable, &Statement::variable);
  if (declaration == scenario.declarations.end()) return {};
  return declaration->members;
}

std::vector<std::string_view> names_of(std::span<const Member> members) {
  std::vector<std::string_view> names;
  std::ranges::transform(members, std::back_inserter(names), &Member::name);
  return names;
}

void require_one_of(std::string_view name, std::span<const std::string_view> names,
                    std::size_t column) {
  if (std::ranges::find(names, name) != names.end()) return;
  throw SyntaxError(column, fmt::format("'{}' is not one of: {}{}", name, fmt::join(names, ", "),
                                        suggestion(name, names)));
}

/// Each ioctl that gives the member's handle must have what the member reads from that.
void check_result(const Scenario& scenario, const Statements& block, const Member& member) {
  for (const Statement& statement : block) {
    check_result(scenario, statement.body, member);
    if (statement.variable == member.variable)
      require_one_of(member.text.substr(1), names_of(members_of_ioctl(scenario, statement)),
                     member.column);
  }
}

void check_value(const Scenario& scenario, const Member& member) {
  const std::string_view type = member.variable ? scenario.variables[*member.variable].type : "";
  if (type == IoctlResult::type_name && member.text.starts_with('.')) {
    for (const auto& thread : scenario.threads) check_result(scenario, thread.body, member);
    for (const auto& callback : scenario.callbacks) check_result(scenario, callback.body, member);
    return;
  }
  if ((type == IoctlResult::type_name || type == Possession::dma_buf_type_name) &&
      member.text.empty())
    return;
  const bool is_address =
      (type == nvp2p::MemoryHandle::type_name || type == handle_type::buffer) &&
      (member.text.empty() || (member.text[0] == '+' && parse_number(member.text.substr(1))));
  if (is_address || (type.empty() && parse_number(member.text))) return;
  std::vector<std::string_view> handles;
  std::ranges::transform(scenario.variables, std::back_inserter(handles),
                         &Scenario::Variable::name);
  throw SyntaxError(
      member.column,
      fmt::format(
          "{} must be a number, GPU memory or a buffer with an optional +OFFSET, a dma-buf, or "
          "RESULT.MEMBER of an ioctl{}",
          member.name,
          type.empty() ? suggestion(member.text.substr(0, member.text.find_first_of(".+")), handles)
                       : ""));
}

}  // namespace

std::size_t Structure::alignment_of(const Member& member) const {
  return is_packed_ ? 1 : size_of_type(member.text);
}

Extent Structure::place_of(std::string_view name) const {
  std::size_t offset = 0;
  for (const Member& member : members_) {
    const std::size_t size = size_of_type(member.text);
    offset = nvp2p::round_up(offset, alignment_of(member));
    if (member.name == name) return {offset, size};
    offset += size * member.count;
  }
  return {offset, 0};
}

std::size_t Structure::size() const {
  std::size_t alignment = 1;
  for (const Member& member : members_) alignment = std::max(alignment, alignment_of(member));
  return nvp2p::round_up(place_of({}).start, alignment);
}

std::uint64_t Structure::read(const Block& block, std::string_view name) const {
  const Extent place = place_of(name);
  const auto member = std::ranges::find(members_, name, &Member::name);
  if (member == members_.end()) return 0;
  Bytes bytes(place.size);
  block.load(place.start, bytes);
  const bool is_negative = !member->text.starts_with('u') && bytes.back() >= 0x80;
  bytes.resize(sizeof(std::uint64_t), is_negative ? 0xff : 0);
  return read_little_endian(bytes);
}

void Structure::write(Block& block, std::string_view name, std::uint64_t value) const {
  const Extent place = place_of(name);
  Bytes bytes(place.size);
  write_little_endian(bytes, value);
  block.store(place.start, bytes);
}

std::size_t ioctl_called_by(const Statement& call) {
  const std::vector<Argument>& arguments = call.operation->arguments;
  const auto index =
      std::ranges::find(arguments, ioctl_argument, &Argument::name) - arguments.begin();
  return call.values[static_cast<std::size_t>(index)] - reference::first;
}

std::optional<std::uint64_t> value_of(const Call& call, std::string_view name, Kernel& kernel) {
  const auto member = std::ranges::find(call.members, name, &Member::name);
  if (member == call.members.end()) return std::nullopt;
  Resource* handle =
      call.member_handles[static_cast<std::size_t>(member - call.members.begin())].get();
  if (handle == nullptr) return parse_number(member->text);
  const std::string_view rest = std::string_view(member->text).substr(member->text.empty() ? 0 : 1);
  if (const auto* result = dynamic_cast<IoctlResult*>(handle))
    return rest.empty() ? static_cast<std::uint64_t>(result->returned)
                        : result->structure.read(*result->block, rest);
  if (const auto* dma_buf = dynamic_cast<Possession*>(handle)) return dma_buf->place.start;
  const std::uint64_t offset = parse_number(rest).value_or(0);
  if (const auto* buffer = dynamic_cast<BufferHandle*>(handle))
    return kernel.user_memory.expose(buffer->block) + offset;
  return raw(static_cast<nvp2p::MemoryHandle*>(handle)->address_at(offset));
}

void check_values(const Scenario& scenario, const Statement& statement,
                  std::span<const std::string_view> names) {
  for (const Member& member : statement.members) {
    require_one_of(member.name, names, member.column);
    check_value(scenario, member);
  }
}

void check_ioctl(const Scenario& scenario, const Statement& statement) {
  const std::span<const Member> declared = members_of_ioctl(scenario, statement);
  std::vector<std::string_view> names = names_of(declared);
  if (std::ranges::count(names, plain_argument) == 0) names.push_back(plain_argument);
  check_values(scenario, statement, names);
  for (const Member& member : statement.members) {
    const std::uint64_t bits = 8 * Structure(declared).place_of(member.name).size;
    if (member.variable || bits == 0 || bits == 64) continue;
    const auto beyond = static_cast<std::int64_t>(parse_number(member.text).value_or(0)) >> bits;
    if (beyond != 0 && beyond != -1)
      throw SyntaxError(member.column, fmt::format("{} has only {} bits", member.name, bits));
  }
}

void check_parameters(const Scenario& scenario, const Statement& declaration) {
  if (std::ranges::find(scenario.declarations, declaration.operation, &Statement::operation)
          ->line != declaration.line)
    throw SyntaxError(1, "a scenario can have only one module");
  for (const Member& member : declaration.members)
    if (member.variable)
      throw SyntaxError(member.column,
                        fmt::format("{} must be a number or a quoted text", member.name));
}

}  // namespace fabscope::driver
