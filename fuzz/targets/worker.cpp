// The libFuzzer entry points of every target: fabscope-worker --target=NAME [--defect=NAME]...

#include <fmt/format.h>

#include <cstdlib>

#include "core/transports/builtin.h"
#include "fuzz/target.h"
#include "fuzz/worker_protocol.h"

namespace {

// libFuzzer's interface has no place for a context.
std::optional<fabscope::Target>& chosen_target() {
  static std::optional<fabscope::Target> target;
  return target;
}

}  // namespace

// NOLINTNEXTLINE(readability-non-const-parameter): libFuzzer's signature.
extern "C" int LLVMFuzzerInitialize(int* argc, char*** argv) try {
  namespace worker = fabscope::worker;
  static const fabscope::Registry registry(fabscope::builtin_transports());
  std::string name;
  std::vector<std::string> defects;
  for (const std::string_view argument : std::span(*argv, static_cast<std::size_t>(*argc))) {
    if (argument.starts_with(worker::target_option))
      name = argument.substr(worker::target_option.size());
    if (argument.starts_with(worker::defect_option))
      defects.emplace_back(argument.substr(worker::defect_option.size()));
  }
  if (name.empty()) throw fabscope::InputError("give --target=NAME, or use 'fabscope fuzz'");
  chosen_target().emplace(registry, name, std::move(defects));
  return 0;
} catch (const fabscope::InputError& error) {
  fmt::print(stderr, "{}: {}\n", fabscope::worker::executable, error.what());
  std::_Exit(2);
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::optional<fabscope::Target>& target = chosen_target();
  if (!target) return 0;
  const fabscope::Target::Result result = target->run({data, size});
  if (result.failure) {
    fmt::print(stderr, "{}{}\n", fabscope::worker::failure_mark, *result.failure);
    std::abort();
  }
  static bool first = true;
  static std::set<std::size_t> never_reached = result.unreached_lines;
  const auto reached = [&](std::size_t line) { return !result.unreached_lines.contains(line); };
  if (std::erase_if(never_reached, reached) != 0 || first)
    fmt::print(stderr, "{}{}\n", fabscope::worker::unreached_mark, fmt::join(never_reached, " "));
  first = false;
  return 0;
}
