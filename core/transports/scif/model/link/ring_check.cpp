#include "core/transports/scif/model/link/ring_check.h"

#include <fmt/core.h>

#include <algorithm>
#include <deque>

#include "core/base/bytes.h"
#include "core/transports/scif/model/link/ring.h"

namespace fabscope::scif {
namespace {

/// A published index: the ring's number, and the total of bytes that the queue expects it to mean.
struct Publication {
  std::uint32_t value = 0;
  std::size_t total = 0;
};

class RingTrial final : RingMemory {
 public:
  explicit RingTrial(std::uint32_t size) : data_(size) {
    producer_.init(size);
    consumer_.init(size);
  }

  void step(std::uint8_t action, std::size_t amount) {
    switch (action % 8) {
      case 0: write(amount); break;
      case 1: producer_.commit(); break;
      case 2: read(amount); break;
      case 3: consumer_.update_read_ptr(); break;
      case 4: land(Index::write); break;
      case 5: land(Index::read); break;
      case 6: count(amount); break;
      default:
        if (action == UINT8_MAX) restart();
        agree("space", producer_.space(), room());
    }
  }

  std::optional<std::string> difference;

 private:
  [[nodiscard]] std::size_t room() const {
    return data_.size() - 1 - (written_ - landed_[raw(Index::read)].total);
  }
  [[nodiscard]] std::size_t visible() const { return landed_[raw(Index::write)].total - taken_; }

  void agree(std::string_view what, std::size_t ring, std::size_t queue) {
    if (ring != queue && !difference)
      difference = fmt::format("ring-differs: {} is {}, but {} in a queue", what, ring, queue);
  }

  void write(std::size_t size) {
    const Bytes bytes = pattern_bytes(size, written_);
    const bool fits = size <= room();
    agree("the size written", producer_.write(bytes) ? size : 0, fits ? size : 0);
    if (!fits) return;
    queue_.insert(queue_.end(), bytes.begin(), bytes.end());
    written_ += size;
  }

  void read(std::size_t size) {
    Bytes bytes(size);
    const bool there = size <= visible();
    agree("the size read", consumer_.get_next(bytes) ? size : 0, there ? size : 0);
    if (!there) return;
    for (const std::uint8_t byte : bytes) {
      agree("a byte", byte, queue_.front());
      queue_.pop_front();
    }
    taken_ += size;
  }

  /// It may understate, but not below what was asked for.
  void count(std::size_t wanted) {
    const std::size_t counted = consumer_.count(wanted);
    agree("count", counted, std::clamp(counted, std::min(wanted, visible()), visible()));
  }

  void land(Index index) {
    std::deque<Publication>& posted = posted_[raw(index)];
    if (posted.empty()) return;
    landed_[raw(index)] = posted.front();
    posted.pop_front();
  }

  void restart() {
    written_ = taken_ = 0;
    queue_.clear();
    producer_.reset();
    consumer_.reset();
    for (const Index index : {Index::read, Index::write})
      while (!posted_[raw(index)].empty()) land(index);
  }

  std::uint32_t load_index(Index index) override { return landed_[raw(index)].value; }
  void store_index(Index index, std::uint32_t value) override {
    const std::size_t total = index == Index::read ? taken_ : written_;
    agree("a published index", value, total % data_.size());
    posted_[raw(index)].push_back({value, total});
  }
  void load(std::uint32_t offset, MutableBytes into) override {
    copy_bytes(ByteView(data_).subspan(offset, into.size()), into);
  }
  void store(std::uint32_t offset, ByteView from) override {
    copy_bytes(from, MutableBytes(data_).subspan(offset));
  }
  void shadows_set(std::uint32_t offset) override { agree("a fresh shadow", offset, 0); }
  void shadow_moved(Index /*index*/, std::uint32_t /*from*/, std::uint32_t to) override {
    agree("a shadow", to, to % data_.size());
  }

  Bytes data_;
  std::array<std::deque<Publication>, 2> posted_;
  std::array<Publication, 2> landed_;
  Ring producer_{*this, Index::write};
  Ring consumer_{*this, Index::read};
  std::deque<std::uint8_t> queue_;
  std::size_t written_ = 0;
  std::size_t taken_ = 0;
};

}  // namespace

std::optional<std::string> compare_ring_with_queue(ByteView input) {
  constexpr unsigned size_count = 13;
  if (input.empty()) return std::nullopt;
  const std::uint32_t size = 1U << input[0] % size_count;
  RingTrial trial(size);
  for (input = input.subspan(1); input.size() >= 3 && !trial.difference; input = input.subspan(3))
    trial.step(input[0], read_little_endian(input.subspan(1, 2)) % (size + 2));
  return trial.difference;
}

}  // namespace fabscope::scif
