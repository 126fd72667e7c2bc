#pragma once

#include "core/sim/machine.h"

namespace fabscope::nvp2p {

/// Bus addresses through which a GPU shows its memory: BAR1, or a coherent link's.
class Window : Immovable {
 public:
  struct Geometry {
    std::uint64_t size = 0;
    std::uint64_t reserved = 0;  ///< What the driver keeps for itself, at the top.
    std::uint64_t page_bytes = 0;
  };
  /// Pages that are adjacent on the bus.
  struct Run {
    BusAddress address;
    std::uint64_t size;
  };

  Window(Tracer& tracer, Bus& bus, Subject gpu, std::string_view name, const Geometry& geometry);

  [[nodiscard]] Subject subject() const { return subject_; }
  [[nodiscard]] BusAddress reserved_start() const { return start_ + capacity(); }
  [[nodiscard]] std::uint64_t page_bytes() const { return geometry_.page_bytes; }
  [[nodiscard]] std::uint64_t mapped() const { return mapped_; }
  [[nodiscard]] bool admits(std::uint64_t size) const { return size <= capacity() - mapped_; }

  /// Maps what it admits at the lowest free pages. Nothing if a fault strikes.
  std::vector<Run> map(Subject extent, const BlockPtr& block, std::uint64_t offset,
                       std::uint64_t size);
  void unmap(std::span<const Run> runs);

 private:
  [[nodiscard]] std::uint64_t capacity() const { return geometry_.size - geometry_.reserved; }
  Run take(std::uint64_t most);
  void give_back(Run run);
  void announce();

  Tracer& tracer_;
  Bus& bus_;
  std::string_view name_;
  Geometry geometry_;
  BusAddress start_;
  Subject subject_;
  std::map<BusAddress, std::uint64_t> free_;  ///< Sizes by address; no two touch.
  std::uint64_t mapped_ = 0;
};

}  // namespace fabscope::nvp2p
