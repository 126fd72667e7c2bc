#include "core/hosting/program_memory.h"

#include <algorithm>

namespace fabscope {

ProgramMemory::Change ProgramMemory::compare(ByteView one, ByteView other) {
  if (as_text(one) == as_text(other)) return {};
  const auto first = static_cast<std::size_t>(std::ranges::mismatch(one, other).in1 - one.begin());
  std::size_t end = one.size();
  while (one[end - 1] == other[end - 1]) --end;
  return {first, end - first};
}

ProgramMemory::Change ProgramMemory::load(ProgramAddress place, MutableBytes into) {
  recall(place, into);
  // A DMA engine that checks what it has just written must not race with the program.
  if (std::exchange(just_stored_, {}) == std::pair(place, into.size())) return {};
  const Bytes before(into.begin(), into.end());
  ++read_count_;
  if (outside == nullptr) apply_expected(read_count_);
  // Pinned pages outlive their process.
  if (outside == nullptr || !outside->read(place, into)) recall(place, into);
  const Change change = compare(before, into);
  if (outside == nullptr || change.size == 0) return change;
  const ByteView fresh = into.subspan(change.offset, change.size);
  remember(place + change.offset, fresh);
  record_(ProgramCall::of(
      program_event::MemoryChange{.read = read_count_, .address = place.address + change.offset},
      place.program, 0, std::string(as_text(fresh))));
  return change;
}

void ProgramMemory::store(ProgramAddress place, ByteView from) {
  remember(place, from);
  just_stored_ = {place, from.size()};
  if (outside != nullptr) outside->write(place, from);
}

void ProgramMemory::begin_call() {
  apply_expected(UINT64_MAX);
  read_count_ = 0;
  just_stored_ = {};
}

void ProgramMemory::apply_expected(std::uint64_t up_to_read) {
  for (; !expected_.empty(); expected_.pop_front()) {
    const ProgramCall& next = expected_.front();
    const auto change = next.values.as<program_event::MemoryChange>();
    if (change.read > up_to_read) return;
    remember({next.program, change.address}, as_bytes(next.bytes));
  }
}

void ProgramMemory::recall(ProgramAddress place, MutableBytes into) const {
  while (!into.empty()) {
    const std::size_t offset = place.address % Block::page_size;
    const std::size_t count = std::min(into.size(), Block::page_size - offset);
    if (const auto page = pages_.find({place.program, place.address - offset});
        page != pages_.end())
      std::copy_n(&page->second[offset], count, into.data());
    else
      std::fill_n(into.data(), count, 0);
    place.address += count;
    into = into.subspan(count);
  }
}

void ProgramMemory::remember(ProgramAddress place, ByteView from) {
  while (!from.empty()) {
    const std::size_t offset = place.address % Block::page_size;
    const std::size_t count = std::min(from.size(), Block::page_size - offset);
    std::copy_n(from.data(), count, &pages_[{place.program, place.address - offset}][offset]);
    place.address += count;
    from = from.subspan(count);
  }
}

}  // namespace fabscope
