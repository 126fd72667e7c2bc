#pragma once

// The bugs that a search with no scenario has to find, for the tests and the benchmark.

#include <fmt/format.h>

#include <algorithm>
#include <ctime>
#include <filesystem>
#include <map>
#include <thread>

#include "core/base/text.h"
#include "fuzz/targets/worker_protocol.h"
#include "replay/io/child.h"
#include "replay/io/files.h"

namespace fabscope::test {

struct KnownBug {
  std::string_view name;
  std::string_view rule;
  std::string_view place;  ///< Some text of a line on one of its stacks, or of one above.
  int lines_below = 0;
};

struct BuggyDriver {
  std::string_view name;
  std::string_view source;  ///< From the project's root.
  std::string_view option;  ///< For `driver build`.
  std::vector<KnownBug> bugs;

  [[nodiscard]] std::filesystem::path path() const {
    return std::filesystem::path(FABSCOPE_SOURCE_DIR) / source;
  }

  /// Whether the worker's output has the bug among its findings.
  [[nodiscard]] bool is_found(const KnownBug& bug, std::string_view output) const {
    const std::string text = read_whole(path());
    const auto line =
        std::ranges::count(text.substr(0, text.find(bug.place)), '\n') + 1 + bug.lines_below;
    const std::string place = fmt::format("({}:{})", path().filename().string(), line);
    return std::ranges::any_of(split(output, '\n'), [&](std::string_view it) {
      return it.starts_with(worker::found_mark) && it.contains(fmt::format("\t{}\t", bug.rule)) &&
             it.contains(place);
    });
  }
};

inline std::vector<BuggyDriver> buggy_drivers() {
  constexpr std::string_view planted = "tests/driver/planted.c";
  return {
      {"Pinner",
       "captures/drivers/pinner.c",
       "-DRACY",
       {{"the race", "memory.use-after-free", "nvidia_p2p_free_page_table"}}},
      {"Race", planted, "-DRACE", {{"a forgotten lock", "driver.data-race", "list_add("}}},
      {"Order",
       planted,
       "-DORDER",
       {{"a stale selection", "memory.use-after-free", "c->selected->args.size"}}},
      {"Leak",
       planted,
       "-DLEAK",
       {{"after a failed allocation", "driver.leak", "kzalloc(sizeof(*r)"}}},
      {"LeakCopy",
       planted,
       "-DLEAK_COPY",
       {{"after a failed copy", "driver.leak", "kzalloc(sizeof(*r)"}}},
      {"Zoo",
       "tests/driver/zoo.c",
       "-DALL",
       {
           {"lock order", "driver.lock-order", "case 1:", 6},
           {"returns with a mutex", "driver.api-misuse", "case 2:"},
           {"unlocks what it lacks", "lock.not-held", "case 3:"},
           {"lock of an interrupt", "driver.irq-lock", "case 4:", 1},
           {"copy under a spinlock", "driver.atomic-sleep", "case 5:", 2},
           {"freed while mapped", "memory.freed-while-mapped", "case 6:", 3},
           {"unmapped otherwise", "mapping.unmap-mismatch", "case 7:", 3},
           {"unmapped twice", "mapping.not-mapped", "case 8:", 4},
           {"DMA from the stack", "driver.api-misuse", "case 9:", 1},
           {"coherent memory leaks", "driver.leak", "case 10:", 1},
           {"user page leaks", "driver.leak", "case 11:", 1},
           {"user page put twice", "driver.api-misuse", "case 12:", 3},
           {"follows a user pointer", "driver.crash", "case 13:"},
           {"uninitialised bytes", "driver.uninitialised", "case 14:", 2},
           {"frees queued work", "driver.api-misuse", "case 15:", 4},
           {"frees an armed timer", "memory.use-after-free", "case 16:", 4},
           {"no mutex_init", "driver.api-misuse", "case 17:", 2},
           {"no free_irq", "driver.leak", "request_irq("},
           {"no misc_deregister", "driver.leak", "misc_register("},
           {"kfree of vmalloc", "driver.api-misuse", "case 20:"},
           {"sleeps under a spinlock", "driver.atomic-sleep", "case 21:", 2},
           {"register after iounmap", "memory.use-after-free", "case 22:", 3},
       }},
  };
}

/// What follows the worker's name for it to search a module as a campaign does.
inline std::vector<std::string> search_options(std::string_view module, unsigned seed) {
  return {fmt::format("{}module", worker::target_option),
          fmt::format("{}{}", worker::module_option, module),
          std::string(worker::keep_going_option),
          fmt::format("-seed={}", seed),
          "-use_counters=0",
          "-entropic=0",
          "-mutate_depth=1",
          "-len_control=0",
          "-max_len=2048",
          "-print_funcs=0"};
}

/// Searches until all of the driver's bugs are found, or for so many runs. Gives the processor
/// seconds to each that was.
inline std::map<std::string_view, double> search_for(const BuggyDriver& driver,
                                                     const std::string& worker,
                                                     const std::string& module, unsigned seed,
                                                     unsigned run_count) {
  std::vector<std::string> command = search_options(module, seed);
  command.insert(command.begin(), {worker, fmt::format("-runs={}", run_count)});
  const std::string log = module + ".log";
  write_whole(log, "");
  Child child(command, log);
  clockid_t clock{};
  clock_getcpuclockid(child.id(), &clock);
  std::map<std::string_view, double> seconds;
  timespec spent{};
  for (bool runs = true; runs && seconds.size() < driver.bugs.size();) {
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
    clock_gettime(clock, &spent);
    runs = !child.poll();
    const std::string output = read_whole(log);
    for (const KnownBug& bug : driver.bugs)
      if (!seconds.contains(bug.name) && driver.is_found(bug, output))
        seconds[bug.name] =
            static_cast<double>(spent.tv_sec) + 1e-9 * static_cast<double>(spent.tv_nsec);
  }
  return seconds;
}

}  // namespace fabscope::test
