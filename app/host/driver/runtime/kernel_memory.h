#pragma once

#include "app/host/driver/runtime/image.h"

namespace fabscope::driver {

/// One run's globals, stacks and heap. They start fresh. Runs that live at the same time share the
/// addresses, and each brings its own bytes back when its turn comes.
class KernelMemory : Immovable {
 public:
  /// At least so many bytes around each block must not be touched.
  static constexpr std::uint64_t redzone_size = 64;

  explicit KernelMemory(Image& loaded) : image(loaded) {}
  ~KernelMemory() override;

  Image& image;

  /// The module's variables for the simulator.
  [[nodiscard]] fabscope_module& exports();
  /// Unchecked.
  [[nodiscard]] MutableBytes at(Extent extent);
  [[nodiscard]] bool may_touch(Extent extent, bool writes);
  /// As much of a C string as may be read, up to a limit.
  [[nodiscard]] std::string text_at(std::uint64_t address);

  /// Addresses that no earlier block had, filled with that byte; 0 if there are none left.
  std::uint64_t carve(std::uint64_t size, std::uint8_t filling);
  /// Forbids all access to a block.
  void poison(Extent block);

  /// Throws InputError if all are taken.
  Extent take_stack();
  void give_back(Extent stack) { free_stacks_.push_back(stack); }

 private:
  void take_turn();
  [[nodiscard]] std::vector<Extent> extents_in_use() const;

  std::uint64_t heap_top_ = FABSCOPE_HEAP_START;
  std::vector<Extent> stacks_;
  std::vector<Extent> free_stacks_;
  Bytes saved_;  ///< While another run has the addresses.
};

}  // namespace fabscope::driver
