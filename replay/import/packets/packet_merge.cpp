#include "replay/import/packets/packet_merge.h"

#include <algorithm>

namespace fabscope {
namespace {

/// At equal times, the file that began first goes on.
bool comes_later(const PacketMerge::File* one, const PacketMerge::File* other) {
  return std::pair(one->next_time, one) > std::pair(other->next_time, other);
}

}  // namespace

PacketMerge::PacketMerge(std::span<InputStream> inputs) : problems_(inputs.size()) {
  for (std::size_t index = 0; index < inputs.size(); ++index) {
    File file{&inputs[index], index};
    if (!advance(file)) continue;
    file.start = file.next_time;
    if (inputs.size() > 1 && file.input->can_rewind()) {
      file.reader.reset();
      file.record.reset();
      file.input->rewind();
    }
    files_.push_back(std::move(file));
  }
  // Rotated files that start within one tick are told apart by their numbers.
  std::ranges::sort(files_, {}, [](const File& file) {
    const std::string_view name = file.input->name();
    return std::tuple(file.start, name.size(), name, file.index);
  });
}

bool PacketMerge::advance(File& file) {
  PacketFile& reader = file.reader ? *file.reader : file.reader.emplace(*file.input);
  file.record = reader.next();
  if (file.record) {
    file.next_time = file.record->time;
    return true;
  }
  problems_[file.index] = reader.problem();
  stop_time_ = std::max(stop_time_, reader.stop_time().value_or(Time()));
  file.reader.reset();
  file.input->rewind();
  return false;
}

void PacketMerge::queue(File& file) {
  open_.push_back(&file);
  std::ranges::push_heap(open_, comes_later);
}

const PacketMerge::File* PacketMerge::next() {
  if (current_ != nullptr && advance(*current_)) queue(*current_);
  for (; begun_count_ < files_.size(); ++begun_count_) {
    File& file = files_[begun_count_];
    if (!open_.empty() && open_[0]->next_time <= file.start) break;
    if (file.record || advance(file)) queue(file);
  }
  if (open_.empty()) return current_ = nullptr;
  std::ranges::pop_heap(open_, comes_later);
  current_ = open_.back();
  open_.pop_back();
  return current_;
}

}  // namespace fabscope
