#pragma once

#include "core/sim/machine.h"

namespace fabscope::btl {

/// The peer's fragment area: a bump allocator that never frees.
struct FragmentArea {
  std::size_t size = 0;
  std::size_t used = 0;
};

/// A LIFO free list that grows by blocks. An element is its offset: in the fragment area, or among
/// the pool's private blocks.
class Pool {
 public:
  struct Plan {
    std::string_view name;
    std::size_t element_size = 0;
    std::uint32_t first = 0;
    std::uint32_t step = 0;
    std::uint32_t limit = 0;       ///< 0 for none.
    FragmentArea* area = nullptr;  ///< Null for private memory.
  };

  /// The private memory that any element needs for its descriptor.
  static constexpr std::size_t descriptor_size = 128;

  Pool(Tracer& tracer, Memory& memory) : tracer_(&tracer), memory_(&memory) {}

  /// False if the first block cannot be had.
  bool create(Subject parent, const Plan& plan);
  void destroy();

  std::optional<std::size_t> get();
  void give_back(std::size_t element);

 private:
  bool grow(std::size_t count);
  void announce(std::string_view change, std::size_t element);

  Tracer* tracer_;
  Memory* memory_;
  Plan plan_;
  Subject subject_;
  std::vector<BlockPtr> blocks_;
  std::vector<std::size_t> free_;
  std::size_t element_count_ = 0;
};

}  // namespace fabscope::btl
