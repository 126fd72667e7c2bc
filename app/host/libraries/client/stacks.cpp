#include "app/host/libraries/client/stacks.h"

#include <link.h>
#include <unistd.h>
#include <unwind.h>

#include <algorithm>
#include <array>
#include <boost/container_hash/hash.hpp>
#include <charconv>
#include <climits>
#include <span>

#include "app/host/libraries/client/client.h"

namespace fabscope::client {
namespace {

constexpr std::size_t max_frames = 24;
constexpr std::size_t max_seen = 1024;
constexpr std::uintptr_t max_hashed_size = 16 << 10;

// The registers that a call preserves, by their DWARF numbers. A loop keeps its counter in one.
#ifdef __x86_64__
constexpr std::array kept_registers{3, 6, 12, 13, 14, 15};
#elifdef __aarch64__
constexpr std::array kept_registers{19, 20, 21, 22, 23, 24, 25, 26, 27, 28};
#else
constexpr std::array<int, 0> kept_registers{};
#endif

struct LoadedFile {
  std::uintptr_t base = 0;
  const char* path = nullptr;  ///< Empty for the program itself, and null for no file.
};

LoadedFile file_of(std::uintptr_t address) {
  std::pair search{address, LoadedFile()};
  dl_iterate_phdr(
      [](dl_phdr_info* file, std::size_t /*size*/, void* argument) {
        auto& [wanted, found] = *static_cast<decltype(search)*>(argument);
        for (const auto& segment : std::span(file->dlpi_phdr, file->dlpi_phnum))
          if (segment.p_type == PT_LOAD &&
              wanted - file->dlpi_addr - segment.p_vaddr < segment.p_memsz)
            found = {file->dlpi_addr, file->dlpi_name};
        return found.path == nullptr ? 0 : 1;
      },
      &search);
  return search.second;
}

struct Unwinding {
  std::vector<std::pair<const std::uintptr_t*, std::uintptr_t>> returns;
  bool are_returns_on_stack = true;
  /// From the first that is not this library's: an address within each call.
  std::vector<std::uintptr_t> frames;
  std::uintptr_t lowest = 0;
  std::uintptr_t highest = 0;
  std::size_t state = 0;
};

_Unwind_Reason_Code note_frame(_Unwind_Context* context, void* argument) {
  static const std::uintptr_t own_base = file_of(number(&max_frames)).base;
  auto& found = *static_cast<Unwinding*>(argument);
  int is_interrupted = 0;
  const std::uintptr_t address = _Unwind_GetIPInfo(context, &is_interrupted);
  if (address == 0 || found.frames.size() == max_frames) return _URC_END_OF_STACK;
  const std::uintptr_t stack_pointer = _Unwind_GetCFA(context);
  const auto* slot = static_cast<const std::uintptr_t*>(pointer(stack_pointer)) - 1;
  found.are_returns_on_stack &= is_interrupted == 0 && *slot == address;
  found.returns.emplace_back(slot, address);
  if (found.frames.empty()) {
    if (file_of(address).base == own_base) return _URC_NO_REASON;
    found.lowest = stack_pointer;
    for (const int kept : kept_registers)
      boost::hash_combine(found.state, _Unwind_GetGR(context, kept));
  }
  if (stack_pointer - found.lowest <= max_hashed_size) found.highest = stack_pointer;
  found.frames.push_back(is_interrupted != 0 ? address : address - 1);
  return _URC_NO_REASON;
}

std::string describe(std::span<const std::uintptr_t> frames) {
  std::array<char, PATH_MAX> program{};
  const bool has_path = readlink("/proc/self/exe", program.data(), program.size() - 1) > 0;
  std::string text;
  for (const std::uintptr_t address : frames) {
    const LoadedFile file = file_of(address);
    if (file.path == nullptr || !has_path) continue;
    std::array<char, 2 * sizeof address> digits{};
    text.append(digits.begin(),
                std::to_chars(digits.begin(), digits.end(), address - file.base, 16).ptr);
    text.append(" ").append(*file.path == '\0' ? program.data() : file.path).append("\n");
  }
  return text;
}

}  // namespace

[[gnu::noinline]] wire::Origin Stacks::find(bool must_unwind, std::vector<std::uintptr_t>& frames) {
  const void* const here = __builtin_frame_address(0);
  for (auto [it, end] = seen_.equal_range(here); it != end && !must_unwind; ++it)
    if (std::ranges::all_of(it->second.returns,
                            [](const auto& entry) { return *entry.first == entry.second; }))
      return {it->second.number};

  Unwinding found;
  _Unwind_Backtrace(note_frame, &found);
  frames = std::move(found.frames);
  const std::uint64_t number = boost::hash_value(frames);
  boost::hash_range(found.state, static_cast<const std::uintptr_t*>(pointer(found.lowest)),
                    static_cast<const std::uintptr_t*>(pointer(found.highest)));
  if (!must_unwind && found.are_returns_on_stack) {
    // The unwinder's own is gone by the next time.
    std::erase_if(found.returns, [&](const auto& entry) { return entry.first < here; });
    if (seen_.size() == max_seen) seen_.clear();
    seen_.emplace(here, Seen{number, std::move(found.returns)});
  }
  return {.stack = number, .state = found.state};
}

wire::Origin Stacks::origin(bool with_state) {
  std::vector<std::uintptr_t> frames;
  wire::Origin found = find(with_state, frames);
  if (!told_.insert(found.stack).second) return found;
  if (frames.empty()) find(true, frames);
  found.frames = describe(frames);
  return found;
}

std::optional<std::uint64_t> Stacks::known() {
  std::vector<std::uintptr_t> frames;
  const std::uint64_t number = find(false, frames).stack;
  return told_.contains(number) ? std::optional(number) : std::nullopt;
}

}  // namespace fabscope::client
