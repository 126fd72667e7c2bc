// The libFuzzer entry points of every target: fabscope-worker --target=NAME [--defect=NAME]...

#include <fmt/core.h>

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

// NOLINTNEXTLINE(readability-identifier-naming,readability-non-const-parameter): libFuzzer's
// signature.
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

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::optional<fabscope::Target>& target = chosen_target();
  if (const auto failure = target ? target->run({data, size}) : std::nullopt) {
    fmt::print(stderr, "{}{}\n", fabscope::worker::failure_mark, *failure);
    std::abort();
  }
  return 0;
}
