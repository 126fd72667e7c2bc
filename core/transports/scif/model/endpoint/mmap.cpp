// Mappings of a peer's windows.

#include <algorithm>
#include <cerrno>

#include "core/transports/scif/model/endpoint/endpoint.h"

namespace fabscope::scif {

Task<std::int64_t> Windows::map(Range range, std::uint32_t protection, std::string_view name,
                                std::shared_ptr<Mapping>& made) {
  if (range.size == 0 || range.offset % page_size != 0 || !representable(range) ||
      protection > (flag::prot_read | flag::prot_write))
    co_return -EINVAL;
  range.size = (range.size + page_size - 1) / page_size * page_size;
  co_return co_await endpoint_.while_connected(do_map(range, protection, name, made));
}

Task<std::int64_t> Windows::do_map(Range range, std::uint32_t protection, std::string_view name,
                                   std::shared_ptr<Mapping>& made) {
  Peer& peer = *endpoint_.remote;
  const std::uint64_t life = driver_.life;
  const auto page_count = static_cast<std::int64_t>(range.size / page_size);
  co_await driver_.count_mapped(peer, page_count);
  Lookup pages = find(Part::peer_window, range, protection);
  if (pages.error != 0) {
    if (life == driver_.life) co_await driver_.count_mapped(peer, -page_count);
    co_return pages.error;
  }
  made = std::make_shared<Mapping>();
  made->subject =
      driver_.tracer.emit_new(driver_.subject, {.action = Action::created, .name = name},
                              MmapCreation{.endpoint = endpoint_.subject.id,
                                           .offset = range.offset,
                                           .size = range.size,
                                           .protection = protection});
  made->implementer = driver_.subject.id;
  made->driver = &driver_;
  made->peer = &peer;
  made->endpoint = endpoint_.shared();
  made->life = life;
  made->size = range.size;
  made->protection = protection;
  for (const Lookup::Extent& extent : pages.extents) {
    extent.window->references += extent.range.size / page_size;
    publish(*extent.window);
  }
  made->pages = std::move(pages);
  driver_.mappings.push_back(made);
  co_return 0;
}

Task<> Windows::unmap(Lookup pages) {
  std::vector<Message> reports;
  for (const auto& [window, range] : pages.extents) {
    window->references -= range.size / page_size;
    if (window->references != 0) {
      publish(*window);
      continue;
    }
    reports.push_back({endpoint_.local, {}, Opcode::munmap, {raw(window->counterpart)}});
    release(window);
  }
  if (!reports.empty()) co_await endpoint_.transfers.channel.quiesce(endpoint_.subject);
  for (const Message& report : reports) co_await endpoint_.tell(report);
}

Task<> Mapping::unmap() {
  co_await driver->admit();
  const bool reachable = !pages.extents.empty();
  if (reachable) co_await driver->take_reference(*peer);
  driver->tracer.destroy(subject);
  std::erase_if(driver->mappings, [this](const auto& it) { return it.get() == this; });
  co_await endpoint->windows.unmap(std::exchange(pages, {}));
  if (reachable) --peer->references;
  if (life == driver->life)
    co_await driver->count_mapped(*peer, -static_cast<std::int64_t>(size / page_size));
}

std::optional<std::vector<Run>> Mapping::runs(Range range, std::uint32_t needed) const {
  if (pages.extents.empty() || (protection & needed) == 0 || range.offset > size ||
      range.size > size - range.offset || !endpoint->path.open())
    return std::nullopt;
  const Lookup::Extent& first = pages.extents.front();
  range.offset += first.window->offset + first.range.offset;
  return endpoint->windows.find(Part::peer_window, range, needed).runs();
}

int Mapping::store(std::uint64_t offset, ByteView bytes) const {
  const auto found = runs({offset, bytes.size()}, flag::prot_write);
  if (!found) return -EFAULT;
  for (const Run& run : *found) {
    endpoint->path.far->node.bus.land(run.address, bytes.first(run.size));
    bytes = bytes.subspan(run.size);
  }
  return 0;
}

int Mapping::load(std::uint64_t offset, MutableBytes bytes) const {
  const auto found = runs({offset, bytes.size()}, flag::prot_read);
  if (!found) return -EFAULT;
  for (const Run& run : *found) {
    if (!endpoint->path.far->node.bus.dma_read(run.address, bytes.first(run.size))) return -EFAULT;
    bytes = bytes.subspan(run.size);
  }
  return 0;
}

}  // namespace fabscope::scif
