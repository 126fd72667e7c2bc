#pragma once

#include <filesystem>
#include <unordered_map>

#include "app/host/driver/kernel/fabscope/abi.h"
#include "core/trace/event.h"

struct Dwfl;
struct Dwfl_Module;

namespace fabscope::driver {

/// Some of the stand-in kernel's addresses.
struct Extent {
  std::uint64_t start = 0;
  std::uint64_t size = 0;

  [[nodiscard]] bool holds(std::uint64_t address, std::uint64_t count) const {
    return address - start < size && count <= size - (address - start);
  }
  [[nodiscard]] MutableBytes bytes() const {
    // NOLINTNEXTLINE(performance-no-int-to-ptr): they are addresses of this process, too.
    return {reinterpret_cast<std::uint8_t*>(start), size};
  }
  [[nodiscard]] Extent shadow() const {
    return {FABSCOPE_SHADOW_OFFSET + start / 8, (size + 7) / 8};
  }
  [[nodiscard]] Extent unwritten_bits() const {
    return {FABSCOPE_UNWRITTEN_OFFSET + start / 8, (size + 7) / 8};
  }
};

/// A module's code in this process. It has fixed addresses, so there is at most one at a time.
class Image : Immovable {
 public:
  static constexpr std::uint64_t stack_spacing = FABSCOPE_STACK_SPACING;
  static constexpr std::uint64_t stack_guard_size = 64U << 10U;
  static constexpr std::uint64_t stack_count =
      (FABSCOPE_HEAP_START - FABSCOPE_STACKS_START) / stack_spacing;

  /// The only way in which a module's code comes to run. It takes the place of an earlier one, of
  /// which no run may be left. Throws InputError.
  static Image& load(const std::filesystem::path& path);
  /// Null unless one has been loaded.
  static Image* loaded();
  ~Image() override;

  /// From now on its runs leave their marks in that file, which other processes may share.
  void keep_marks_in(const std::filesystem::path& path) const;

  [[nodiscard]] fabscope_module& exports() const { return *exports_; }
  [[nodiscard]] Extent globals() const { return globals_; }
  [[nodiscard]] ByteView fresh_globals() const { return fresh_globals_; }
  /// Whether the range is in its code or constants.
  [[nodiscard]] bool is_constant(std::uint64_t address, std::uint64_t size) const;

  /// As a Note has it, without the stand-in's frames. The addresses are of instructions.
  [[nodiscard]] std::string_view stack_text(std::span<const std::uint64_t> addresses);

 private:
  explicit Image(const std::filesystem::path& path);
  void find_segments();
  [[nodiscard]] std::string frame_text(std::uint64_t address) const;

  void* library_ = nullptr;
  fabscope_module* exports_ = nullptr;
  Extent globals_;
  Bytes fresh_globals_;
  std::vector<Extent> constants_;
  Dwfl* debugging_session_ = nullptr;
  Dwfl_Module* debugging_ = nullptr;
  std::unordered_map<std::uint64_t, std::string> stacks_;  ///< By a hash of their addresses.
};

}  // namespace fabscope::driver
