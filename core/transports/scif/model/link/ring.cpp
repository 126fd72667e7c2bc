#include "core/transports/scif/model/link/ring.h"

#include <algorithm>
#include <bit>
#include <cassert>

namespace fabscope::scif {

void Ring::init(std::uint32_t size) {
  assert(std::has_single_bit(size));
  size_ = size;
  const std::uint32_t start = memory_->load_index(own_);
  read_ = write_ = start < size ? start : 0;
  memory_->shadows_set(read_);
  if (own_ == Index::read)
    count(size);
  else
    space();
}

void Ring::reset() {
  memory_->store_index(Index::read, 0);
  memory_->store_index(Index::write, 0);
  read_ = write_ = 0;
  memory_->shadows_set(0);
}

void Ring::move(Index index, std::size_t to) {
  std::uint32_t& shadow = index == Index::read ? read_ : write_;
  const std::uint32_t from = std::exchange(shadow, static_cast<std::uint32_t>(to % size_));
  if (from != shadow) memory_->shadow_moved(index, from, shadow);
}

std::uint32_t Ring::latest_read() const {
  const std::uint32_t published = memory_->load_index(Index::read);
  return published < size_ && distance(published, write_) <= distance(read_, write_) ? published
                                                                                     : read_;
}

std::uint32_t Ring::latest_write() const {
  const std::uint32_t published = memory_->load_index(Index::write);
  return published < size_ && distance(read_, published) >= distance(read_, write_) ? published
                                                                                    : write_;
}

std::uint32_t Ring::space() {
  move(Index::read, latest_read());
  return size_ - 1 - distance(read_, write_);
}

bool Ring::write(ByteView bytes) {
  if (space() < bytes.size()) return false;
  const std::size_t first = std::min<std::size_t>(bytes.size(), size_ - write_);
  const std::uint32_t offset = write_;
  move(Index::write, offset + bytes.size());
  memory_->store(offset, bytes.first(first));
  if (first < bytes.size()) memory_->store(0, bytes.subspan(first));
  return true;
}

std::uint32_t Ring::count(std::size_t wanted) {
  if (distance(read_, write_) < wanted) move(Index::write, latest_write());
  return distance(read_, write_);
}

bool Ring::get_next(MutableBytes into) {
  if (count(into.size()) < into.size()) return false;
  const std::size_t first = std::min<std::size_t>(into.size(), size_ - read_);
  memory_->load(read_, into.first(first));
  memory_->load(0, into.subspan(first));
  move(Index::read, read_ + into.size());
  return true;
}

}  // namespace fabscope::scif
