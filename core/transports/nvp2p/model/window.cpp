#include "core/transports/nvp2p/model/window.h"

#include <cassert>

#include "core/transports/nvp2p/wire/events.h"

namespace fabscope::nvp2p {
namespace {

/// Keeps the next window's pages aligned, whatever the size of this one.
constexpr std::uint64_t window_alignment = 1U << 20U;

}  // namespace

Window::Window(Tracer& tracer, Bus& bus, Subject gpu, std::string_view name,
               const Geometry& geometry)
    : tracer_(tracer),
      bus_(bus),
      name_(name),
      geometry_(geometry),
      start_(bus.reserve_window(round_up(geometry.size, window_alignment))),
      subject_(tracer.emit_new(
          gpu, {.action = Action::created, .name = name},
          WindowCreation{
              .address = raw(start_), .size = geometry.size, .reserved = geometry.reserved})),
      free_{{start_, geometry.size}} {}

std::vector<Window::Run> Window::map(Subject extent, const BlockPtr& block, std::uint64_t offset,
                                     std::uint64_t size) {
  std::vector<Run> runs;
  for (std::uint64_t done = 0; done < size; done += runs.back().size) {
    const Run run = take(size - done);
    if (bus_.map_at(run.address, extent, name_, block, run.size, Direction::bidirectional,
                    offset + done) == BusAddress::none) {
      give_back(run);
      unmap(runs);
      return {};
    }
    runs.push_back(run);
  }
  announce();
  return runs;
}

void Window::unmap(std::span<const Run> runs) {
  for (const Run& run : runs) {
    bus_.unmap(run.address, run.size, Direction::bidirectional);
    give_back(run);
  }
  if (!runs.empty()) announce();
}

Window::Run Window::take(std::uint64_t most) {
  assert(!free_.empty());
  const auto [address, size] = *free_.begin();
  free_.erase(free_.begin());
  if (size > most) free_.emplace(address + most, size - most);
  mapped_ += std::min(size, most);
  return {address, std::min(size, most)};
}

void Window::give_back(Run run) {
  mapped_ -= run.size;
  if (const auto next = free_.extract(run.address + run.size); !next.empty())
    run.size += next.mapped();
  if (auto before = free_.lower_bound(run.address); before != free_.begin()) {
    auto& [address, size] = *--before;
    if (address + size == run.address) {
      size += run.size;
      return;
    }
  }
  free_.emplace(run.address, run.size);
}

void Window::announce() {
  tracer_.emit(subject_, {.action = Action::changed, .name = names::in_use},
               WindowUse{.mapped = mapped_});
}

}  // namespace fabscope::nvp2p
