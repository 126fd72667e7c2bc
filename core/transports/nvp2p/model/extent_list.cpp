#include "core/transports/nvp2p/model/extent_list.h"

#include "core/transports/nvp2p/wire/events.h"

namespace fabscope::nvp2p {

ExtentList::Extents::iterator ExtentList::first_from(std::uint64_t offset) {
  const auto after = extents_.upper_bound(offset);
  if (after == extents_.begin()) return after;
  const auto before = std::prev(after);
  return before->first + before->second.length > offset ? before : after;
}

std::vector<BusAddress> ExtentList::acquire(std::uint64_t offset, std::uint64_t length) {
  std::vector<BusAddress> pages;
  const std::uint64_t end = offset + length;
  for (std::uint64_t at = offset; at < end;) {
    auto place = first_from(at);
    const std::uint64_t gap_end = place == extents_.end() ? end : std::min(end, place->first);
    if (gap_end > at) place = add(at, gap_end - at);
    if (place == extents_.end()) {
      if (at != offset) release(offset, at - offset);
      return {};
    }
    auto& [start, extent] = *place;
    set_references(extent, extent.references + 1);
    const std::uint64_t next = std::min(end, start + extent.length);
    append_pages(extent, at - start, next - start, pages);
    at = next;
  }
  return pages;
}

void ExtentList::release(std::uint64_t offset, std::uint64_t length) {
  for (auto place = first_from(offset);
       place != extents_.end() && place->first < offset + length;) {
    Extent& extent = place->second;
    set_references(extent, extent.references - 1);
    if (extent.references != 0) {
      ++place;
      continue;
    }
    window_->unmap(extent.runs);
    tracer_->destroy(extent.subject);
    place = extents_.erase(place);
  }
}

ExtentList::Extents::iterator ExtentList::add(std::uint64_t offset, std::uint64_t length) {
  if (!window_->admits(length)) return extents_.end();
  const std::string name = fmt::format("{}+{:#x}", name_, offset);
  const Subject subject =
      tracer_->emit_new(block_->subject(), {.action = Action::created, .name = name},
                        ExtentCreation{.address = block_->address() + offset,
                                       .length = length,
                                       .window = window_->subject().id,
                                       .persistent = persistent_});
  std::vector<Window::Run> runs = window_->map(subject, block_, offset, length);
  if (!runs.empty())
    return extents_.emplace(offset, Extent{subject, length, std::move(runs)}).first;
  tracer_->destroy(subject);
  return extents_.end();
}

void ExtentList::set_references(Extent& extent, std::uint64_t count) {
  extent.references = count;
  tracer_->emit(extent.subject, {.action = Action::changed, .name = names::in_use},
                ExtentUse{.references = count});
}

void ExtentList::append_pages(const Extent& extent, std::uint64_t from, std::uint64_t to,
                              std::vector<BusAddress>& pages) const {
  std::uint64_t run_start = 0;
  for (const Window::Run& run : extent.runs) {
    for (; from < std::min(to, run_start + run.size); from += window_->page_bytes())
      pages.push_back(run.address + (from - run_start));
    run_start += run.size;
  }
}

}  // namespace fabscope::nvp2p
