#pragma once

#include "core/transports/nvp2p/model/window.h"

namespace fabscope::nvp2p {

/// The parts of one allocation that are mapped in a window for pins of one kind. Pins share them
/// whole: an extent is never split or merged.
class ExtentList {
 public:
  ExtentList(Tracer& tracer, Window& window, BlockPtr block, std::string_view name, bool persistent)
      : tracer_(&tracer),
        window_(&window),
        block_(std::move(block)),
        name_(name),
        persistent_(persistent) {}

  [[nodiscard]] const Window& window() const { return *window_; }

  /// References each extent in the range, and makes one of each gap. Gives the address of each
  /// page, or nothing, with all undone, if the window is full.
  std::vector<BusAddress> acquire(std::uint64_t offset, std::uint64_t length);
  void release(std::uint64_t offset, std::uint64_t length);

 private:
  struct Extent {
    Subject subject;
    std::uint64_t length = 0;
    std::vector<Window::Run> runs;
    std::uint64_t references = 0;
  };
  using Extents = std::map<std::uint64_t, Extent>;

  /// The first extent that ends after `offset`.
  Extents::iterator first_from(std::uint64_t offset);
  /// The end of the list if it cannot be mapped.
  Extents::iterator add(std::uint64_t offset, std::uint64_t length);
  void set_references(Extent& extent, std::uint64_t count);
  void append_pages(const Extent& extent, std::uint64_t from, std::uint64_t to,
                    std::vector<BusAddress>& pages) const;

  Tracer* tracer_;
  Window* window_;
  BlockPtr block_;
  std::string name_;
  bool persistent_;
  Extents extents_;
};

}  // namespace fabscope::nvp2p
