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
  const std::size_t colon = words[1].find(':');
  ProgramCall call{ProgramId{call_number<std::uint32_t>(words[0])},
                   call_number<std::uint32_t>(words[1].substr(0, colon)), std::string(words[2])};
  if (colon != std::string_view::npos)
    call.stack = call_number<std::uint32_t>(words[1].substr(colon + 1));
  for (const std::string_view word : std::span(words).subspan(3))
    call.values.numbers.push_back(call_number<std::uint64_t>(word));
  call.bytes = injection.substr(line_end + 1);
  return call;
}

std::string ProgramCall::text() const {
  fmt::memory_buffer text;
  const auto add = [&](char before, std::uint64_t number) {
    const fmt::format_int digits(number);
    text.push_back(before);
    text.append(std::string_view(digits.data(), digits.size()));
  };
  add('@', raw(program));
  add(' ', thread);
  if (stack != 0) add(':', stack);
  text.push_back(' ');
  text.append(name);
  for (const std::uint64_t number : values.numbers) add(' ', number);
  text.push_back('\n');
  text.append(bytes);
  return fmt::to_string(text);
}

}  // namespace fabscope
