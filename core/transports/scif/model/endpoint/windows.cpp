// The lists of windows, and the life of each window.

#include "core/transports/scif/model/endpoint/windows.h"

#include <algorithm>
#include <cerrno>

#include "core/transports/scif/model/endpoint/endpoint.h"

namespace fabscope::scif {

std::vector<Run> Lookup::runs() const {
  std::vector<Run> all;
  for (auto [window, range] : extents) {
    while (range.size > 0) {
      const std::uint64_t size = std::min(range.size, page_size - range.offset % page_size);
      all.push_back({window->pages[range.offset / page_size] + range.offset % page_size, size});
      range = {range.offset + size, range.size - size};
    }
  }
  return all;
}

Windows::Windows(Endpoint& endpoint) : endpoint_(endpoint), driver_(endpoint.driver) {}

bool Windows::representable(Range range) const {
  constexpr std::uint64_t limit = INT64_MAX;
  return range.offset <= limit &&
         (range.size <= limit - range.offset || driver_.machine.has_defect(defect::range_wraps));
}

bool Windows::is_free(const List& list, Range range) {
  const auto next = list.lower_bound(range.offset);
  return (next == list.end() || next->first - range.offset >= range.size) &&
         (next == list.begin() || std::prev(next)->second->end() <= range.offset);
}

Lookup Windows::find(Part part, Range range, std::uint32_t protection) const {
  const List& list = part == Part::self_window ? own_ : copies_;
  Lookup found;
  while (range.size > 0) {
    const auto after = list.upper_bound(range.offset);
    const WindowPtr window = after == list.begin() ? nullptr : std::prev(after)->second;
    if (!window || !window->listed || window->end() <= range.offset) return {-ENXIO};
    if ((window->protection & protection) != protection) return {-EPERM};
    const std::uint64_t size = std::min(range.size, window->end() - range.offset);
    found.extents.push_back({window, {range.offset - window->offset, size}});
    range = {range.offset + size, range.size - size};
  }
  return found;
}

WindowPtr Windows::create(Part part, Range range, std::uint32_t protection) {
  auto window = std::make_shared<Window>(Window{.part = part,
                                                .handle = driver_.take_handle(),
                                                .endpoint = &endpoint_,
                                                .offset = range.offset,
                                                .page_count = range.size / page_size,
                                                .protection = protection});
  const std::string_view copy_or_temporary =
      part == Part::peer_window ? "peer-window" : "temporary-window";
  window->subject = driver_.tracer.emit_new(
      endpoint_.subject,
      {.action = Action::created, .name = part == Part::self_window ? "window" : copy_or_temporary},
      WindowCreation{.part = part,
                     .handle = window->handle,
                     .pages = window->page_count,
                     .offset = range.offset,
                     .protection = protection});
  driver_.windows.emplace(window->handle, window);
  ++live_count_;
  return window;
}

int Windows::pin(Window& window, const UserMemory& memory, std::uint64_t size) {
  constexpr std::uint64_t max_filled = 2U << 20U;
  if (memory.foreign || (memory.block && !memory.block->holds(memory.offset, size))) return -EFAULT;
  Node& node = driver_.node;
  // Whole pages are pinned, as far as the block goes.
  const std::uint64_t lead = memory.offset % page_size;
  window.owns_memory = !memory.block;
  BlockPtr block = memory.block;
  if (window.owns_memory) {
    block = node.memory.provide(window.subject, names::pages, lead + size);
    block->store(lead, pattern_bytes(std::min(size, max_filled), driver_.machine.next_serial()));
  }
  const std::uint64_t start = window.owns_memory ? 0 : memory.offset - lead;
  window.pinned_size = std::min(window.page_count * page_size, block->size() - start);
  const BusAddress address = node.bus.map(window.subject, names::pages, block, window.pinned_size,
                                          Direction::coherent, start);
  window.memory = {std::move(block), address};
  if (address == BusAddress::none) return -ENOMEM;
  for (std::uint64_t page = 0; page < window.page_count; ++page)
    window.pages.push_back(address + page * page_size);
  return 0;
}

int Windows::make_temporary(const UserMemory& memory, std::uint64_t size, WindowPtr& made) {
  if (size > max_pages * page_size) return -ENOMEM;
  const std::uint64_t pages = (memory.offset % page_size + size + page_size - 1) / page_size;
  made = create(Part::temporary_window, {memory.offset / page_size * page_size, pages * page_size},
                flag::prot_read | flag::prot_write);
  const int error = pin(*made, memory, size);
  if (error != 0) destroy(*std::exchange(made, nullptr));
  return error;
}

void Windows::publish(const Window& window) const {
  std::uint64_t run = 0;
  while (run < window.pages.size() && window.pages[run] == window.pages[0] + run * page_size) ++run;
  Event event{.action = Action::changed, .name = window.listed ? names::listed : names::unlisted};
  event.set(WindowChange{.offset = window.offset,
                         .protection = window.protection,
                         .address = raw(window.pages[0]),
                         .run = run,
                         .references = window.references});
  if (window.part != Part::peer_window) event.omit_from(&WindowChange::references);
  driver_.tracer.emit(window.subject, std::move(event));
}

void Windows::release(const WindowPtr& window) {
  // From here on no message finds it.
  if (window->endpoint == nullptr || driver_.windows.erase(window->handle) == 0) return;
  if (window->part == Part::self_window && own_.erase(window->offset) != 0)
    own_offsets_.remove(window->offset, window->page_count * page_size);
  if (window->part == Part::peer_window && window->listed) copies_.erase(window->offset);
  granted_.erase(window->handle);
  const bool was_listed = std::exchange(window->listed, false);
  if (was_listed) publish(*window);
  if (was_listed || window->part == Part::temporary_window)
    endpoint_.transfers.channel.push([this, window](bool /*reached*/) { destroy(*window); });
  else
    destroy(*window);
}

void Windows::destroy(Window& window) {
  Node& node = driver_.node;
  if (window.memory.address != BusAddress::none)
    node.bus.unmap(window.memory.address, window.pinned_size, Direction::coherent);
  if (window.owns_memory) node.memory.free(*window.memory.block);
  window.memory = {};
  driver_.withdraw(window.descriptor);
  driver_.withdraw(window.lookup);
  driver_.tracer.destroy(window.subject);
  const Handle handle = window.handle;
  driver_.windows.erase(handle);
  driver_.give_back(handle);
  window.endpoint = nullptr;
  --live_count_;
  endpoint_.settle();
}

void Windows::abandon() {
  for (const auto& mapping : driver_.mappings) {
    if (mapping->endpoint.get() != &endpoint_) continue;
    mapping->pages = {};
    driver_.tracer.halt(mapping->subject, "REVOKED");
    if (mapping->on_revoke && !endpoint_.client.kernel && driver_.running()) mapping->on_revoke();
  }
  std::vector<WindowPtr> doomed;
  for (const auto& [offset, window] : copies_) doomed.push_back(window);
  for (const auto& [handle, window] : granted_) doomed.push_back(window);
  for (const auto& [offset, window] : own_)
    if (window->unregistration != OpState::idle) doomed.push_back(window);
  for (const WindowPtr& window : doomed) release(window);
}

}  // namespace fabscope::scif
