#include "app/host/driver/interface/fields.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "core/scenario/statement_parser.h"

namespace fabscope::driver {
namespace {

bool is_word(std::uint64_t size) { return std::has_single_bit(size) && size <= 8; }

class FieldList {
 public:
  FieldList(const Flows& flows, const Dispatch& dispatch, Pointees& pointees)
      : flows_(flows), dispatch_(dispatch), pointees_(pointees) {}

  void add(const std::string& name, const CType::Part& part, const Flows::Place& place) {
    const CType& type = part.type;
    if (type.has_parts())
      add_parts(name, part, place);
    else if (type.is_array())
      add_array(name, part, place);
    else
      add_bytes(name, part, place);
  }

  std::vector<CommandField> fields;

 private:
  void add_parts(const std::string& name, const CType::Part& whole, const Flows::Place& place) {
    std::vector<CType::Part> parts = whole.type.parts();
    // Only one of a union's members can have a name: one that the command uses, or the largest.
    if (whole.type.is_union() && !parts.empty())
      parts = {*std::ranges::max_element(parts, {}, [&](const CType::Part& it) {
        return std::pair(it.type.has_parts() &&
                             std::ranges::count(dispatch_.views, it.type.name(), &CType::name) != 0,
                         it.size);
      })};
    for (std::size_t index = 0; CType::Part part : parts) {
      part.offset += whole.offset;
      add(fmt::format("{}{}{}", name, name.empty() || part.name.empty() ? "" : "_", part.name),
          part, whole.type.is_union() ? place : Flows::member(whole.type.name(), index++));
    }
  }

  void add_array(const std::string& name, const CType::Part& whole, const Flows::Place& place) {
    constexpr std::uint64_t most_named = 8;
    const CType element = whole.type.inner();
    const std::uint64_t size = element.size();
    if (size == 0) return;
    // One with no length has as many elements as the program gives it.
    const std::uint64_t count = whole.size == 0 ? 1 : whole.size / size;
    if (is_word(size) && !element.has_parts() && (count > most_named || size == 1 || count == 1)) {
      push(name, {{}, whole.offset, size, element}, count, place);
      return;
    }
    for (std::uint64_t index = 0; index < std::min(count, most_named); ++index)
      add(fmt::format("{}_{}", name, index), {{}, whole.offset + index * size, size, element},
          Flows::element(place, index));
    if (count > most_named)
      push(name + "_rest", {{}, whole.offset + most_named * size, 1}, (count - most_named) * size,
           {});
  }

  void add_bytes(const std::string& name, const CType::Part& part, const Flows::Place& place) {
    constexpr std::uint64_t most_words = 8;
    if (is_word(part.size)) {
      push(name.empty() ? "value" : name, part, 1, place);
      return;
    }
    const std::uint64_t word = std::uint64_t{1} << std::min(3, std::countr_zero(part.size));
    const std::uint64_t count = part.size / word;
    for (std::uint64_t index = 0; index < std::min(count, most_words); ++index)
      push(fmt::format("{}_{}", name.empty() ? "word" : name, index),
           {{}, part.offset + index * word, word}, index + 1 == most_words ? count - index : 1,
           word == 8 ? Flows::element(place, index) : "");
  }

  void push(const std::string& name, const CType::Part& part, std::uint64_t count,
            const Flows::Place& place) {
    // What lies beyond is zero, in the room after the structure.
    constexpr std::size_t most_fields = 100;
    constexpr std::uint64_t most_bytes = 16384;
    const std::uint64_t end =
        fields.empty() ? 0 : fields.back().offset + fields.back().size * fields.back().count;
    if (fields.size() == most_fields || part.offset < end || part.offset + part.size > most_bytes)
      return;
    CommandField field{scenario_name(name.empty() ? "value" : name, names_),
                       part.type.is_pointer()
                           ? "ptr"
                           : fmt::format("{}{}", part.type.is_signed() ? 's' : 'u', 8 * part.size),
                       part.offset,
                       part.size,
                       std::min(count, (most_bytes - part.offset) / part.size),
                       flows_.hints_for(place)};
    if (is_output(place)) field.hints.uses.insert(Hints::Use::output);
    if (const CType pointee = flows_.pointee_of(place); part.size == 8 && !pointee.name().empty())
      field.points_to = pointees_.emplace(pointee.name(), pointee).first->first;
    fields.push_back(std::move(field));
  }

  [[nodiscard]] bool is_output(const Flows::Place& place) const {
    const auto copies = [&](bool to_user) {
      return std::ranges::count(dispatch_.copies, to_user, &Dispatch::Copy::to_user) != 0;
    };
    if (copies(true) != copies(false)) return copies(true);
    return place.empty() || flows_.is_assigned(place);
  }

  const Flows& flows_;
  const Dispatch& dispatch_;
  Pointees& pointees_;
  std::set<std::string> names_{"file", "ioctl", "module"};  ///< The calls' own arguments.
};

/// The member of a union that a copy of that size is for, or else the type itself.
CType narrowed(const CType& type, std::optional<std::uint64_t> size) {
  if (!type.is_union()) return type;
  for (const CType::Part& part : type.parts())
    if (part.size == size) return narrowed(part.type, size);
  return type;
}

}  // namespace

std::vector<CommandField> fields_of(const Dispatch& dispatch, CType declared,
                                    std::uint64_t declared_size, const Flows& flows,
                                    Pointees& pointees) {
  const auto& copies = dispatch.copies;
  FieldList list(flows, dispatch, pointees);
  // What the driver reads says more than its reply, and a structure more than its header.
  const auto rank = [](const Dispatch::Copy& it) {
    return std::tuple(it.is_whole, !it.to_user, it.type.has_parts(), it.size.value_or(0));
  };
  Dispatch::Copy best;
  if (const auto found = std::ranges::max_element(copies, {}, rank);
      found != copies.end() && found->is_whole)
    best = *found;
  const CType copied = narrowed(best.type, best.size);
  // Some macros name a pointer to the structure, which is a mistake that works.
  if (declared.is_pointer() && declared.inner().size() != 0) declared = declared.inner();
  // Several commands may share one union, or one buffer of bytes.
  const CType viewed = dispatch.views.empty() ? declared : dispatch.views.front();
  const bool is_shared = (best.type.is_union() || !copied.has_parts()) && viewed.has_parts();
  for (const CType& type : {is_shared ? viewed : copied, dispatch.cast, declared})
    if (type.has_parts() && list.fields.empty())
      list.add("", {.size = type.size(), .type = type}, {});
  if (!list.fields.empty()) return std::move(list.fields);
  const std::uint64_t size = best.size.value_or(declared_size);
  if (size != 0 || !copies.empty())
    list.add("",
             {.size = size == 0 ? 8 : size,
              .type = copied.size() == size && is_word(size) ? copied : CType()},
             best.place);
  return std::move(list.fields);
}

std::string scenario_name(std::string_view name, std::set<std::string>& taken) {
  constexpr std::size_t longest = 56;
  std::string fit(name.substr(0, longest));
  std::ranges::replace(fit, '$', '_');
  try {
    require_name(Tokens(fit).peek());
  } catch (const SyntaxError&) {
    fit += '_';
  }
  const std::string stem = fit;
  for (unsigned count = 1; !taken.insert(fit).second; ++count)
    fit = count == 1 ? stem + '_' : fmt::format("{}_{}", stem, count);
  return fit;
}

}  // namespace fabscope::driver
