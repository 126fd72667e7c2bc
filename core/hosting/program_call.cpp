#include "core/hosting/program_call.h"

#include <fmt/format.h>

#include <charconv>

#include "core/base/input_error.h"
#include "core/base/text.h"

namespace fabscope {
namespace {

template <class Number>
Number call_number(std::string_view word) {
  Number number = 0;
  const auto [end, error] = std::from_chars(word.data(), word.data() + word.size(), number);
  if (error != std::errc() || end != word.data() + word.size())
    throw InputError("a program's call has a bad number");
  return number;
}

}  // namespace

bool ProgramCall::is_memory(std::string_view injection) {
  // The name follows two numbers.
  const std::size_t name = injection.find_first_not_of("@0123456789 ");
  return name != std::string_view::npos &&
         injection.substr(name).starts_with(program_event::MemoryChange::name);
}

ProgramCall ProgramCall::parse(std::string_view injection) {
  const std::size_t line_end = injection.find('\n');
  if (!is_one(injection) || line_end == std::string_view::npos)
    throw InputError("a program's call is cut short");
  const std::vector<std::string_view> words = split(injection.substr(1, line_end - 1), ' ');
  if (words.size() < 3) throw InputError("a program's call has no name");
  ProgramCall call{ProgramId{call_number<std::uint32_t>(words[0])},
                   call_number<std::uint32_t>(words[1]), std::string(words[2])};
  for (const std::string_view word : std::span(words).subspan(3))
    call.values.numbers.push_back(call_number<std::uint64_t>(word));
  call.bytes = injection.substr(line_end + 1);
  return call;
}

std::string ProgramCall::text() const {
  return fmt::format("@{} {} {}{}{}\n", raw(program), thread, name,
                     values.numbers.empty() ? "" : " ", fmt::join(values.numbers, " ")) +
         bytes;
}

}  // namespace fabscope
