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

  struct Room {
    std::uint64_t size = 0;
    bool zeroed = true;  ///< Or else its bytes count as never written.
    std::uint64_t alignment = 0;
    bool is_vmalloc = false;
  };
  /// Addresses that no earlier block had; 0 if there are none left.
  std::uint64_t carve(const Room& room);
  /// Zeroed. Throws InputError if there are none left.
  Extent carve_or_refuse(std::uint64_t size);
  /// A structure of the stand-in's own, which needs no check.
  template <class T>
  [[nodiscard]] T& structure_at(std::uint64_t address) {
    return *reinterpret_cast<T*>(at({address, sizeof(T)}).data());
  }
  /// Forbids all access to a block.
  void poison(Extent block);

  /// Throws InputError if all are taken.
  Extent take_stack();
  void give_back(Extent stack) { free_stacks_.push_back(stack); }

 private:
  void take_turn();
  [[nodiscard]] std::vector<Extent> extents_in_use() const;

  /// What has been handed out of each half of the heap.
  std::array<Extent, 2> heaps_{{{FABSCOPE_HEAP_START}, {FABSCOPE_VMALLOC_START}}};
  std::vector<Extent> stacks_;
  std::vector<Extent> free_stacks_;
  Bytes saved_;  ///< While another run has the addresses.
};

}  // namespace fabscope::driver
