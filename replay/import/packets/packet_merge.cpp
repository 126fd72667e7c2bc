#include "replay/import/packets/packet_merge.h"

#include <algorithm>
#include <map>
#include <set>

namespace fabscope {

PacketMerge::PacketMerge(std::span<InputStream> inputs, bool count_drops,
                         const points::Tracks* tracks)
    : tracks_(tracks), summaries_(inputs.size()) {
  // An interface can also be described late, but that is too rare to read every large file twice.
  constexpr std::uint64_t quickly_read_size = std::uint64_t{32} << 20U;
  for (std::size_t index = 0; InputStream & input : inputs) {
    std::vector<std::uint64_t> interfaces;
    if (PacketFile::is_pcapng(input) &&
        (count_drops || tracks != nullptr ||
         input.stored_size().value_or(UINT64_MAX) <= quickly_read_size ||
         PacketFile::begins_with_several_interfaces(input)))
      interfaces = survey(input, index);
    if (interfaces.empty()) add({&input, index}, inputs.size() > 1);
    for (const std::uint64_t interface : interfaces)
      add({&reopened_.emplace_back(input.reopen()), index, interface}, inputs.size() > 1);
    ++index;
  }
  // Rotated files that start within one tick are told apart by their numbers.
  std::ranges::sort(lanes_, {}, [](const Lane& lane) {
    const std::string_view name = lane.input->name();
    return std::tuple(lane.start, name.size(), name, lane.index, lane.interface);
  });
  std::map<std::size_t, std::size_t> ranks;
  for (Lane& lane : lanes_) lane.rank = ranks.try_emplace(lane.index, ranks.size()).first->second;
}

std::vector<std::uint64_t> PacketMerge::survey(InputStream& input, std::size_t index) {
  constexpr std::size_t max_lanes = 64;
  input.make_rewindable();
  PacketFile reader(input);
  std::set<std::uint64_t> interfaces;
  while (const auto record = reader.next())
    if (interfaces.size() <= max_lanes) interfaces.insert(record->interface);
  summaries_[index] = reader.summary();
  input.rewind();
  const bool may_be_unordered =
      reader.summary().unordered_frame != 0 || (tracks_ != nullptr && interfaces.size() > 1);
  if (!may_be_unordered || interfaces.size() > max_lanes) return {};
  return {interfaces.begin(), interfaces.end()};
}

void PacketMerge::add(Lane lane, bool waits) {
  if (!advance(lane) || !lane.record) return;
  lane.start = lane.record->time;
  if (waits && lane.input->can_rewind()) {
    lane.reader.reset();
    lane.record.reset();
    lane.input->rewind();
  }
  lanes_.push_back(std::move(lane));
}

bool PacketMerge::advance(Lane& lane) {
  PacketFile& reader = lane.reader ? *lane.reader : lane.reader.emplace(*lane.input);
  do lane.record = reader.next();
  while (lane.record && lane.interface && lane.record->interface != *lane.interface);
  if (lane.record && tracks_ != nullptr)
    lane.record->time = tracks_->time_of(lane.index, lane.record->frame, lane.record->time);
  if (lane.record) return true;
  summaries_[lane.index] = reader.summary();
  if (lane.interface) summaries_[lane.index].unordered_frame = 0;
  lane.reader.reset();
  lane.input->rewind();
  return false;
}

void PacketMerge::queue(Lane& lane) {
  if (lane.record) open_.emplace(lane.record->time, lane.rank, lane.record->frame, &lane);
}

const PacketMerge::Lane* PacketMerge::next() {
  if (current_ != nullptr && advance(*current_)) queue(*current_);
  for (; begun_count_ < lanes_.size(); ++begun_count_) {
    Lane& lane = lanes_[begun_count_];
    if (!open_.empty() && open_.top() < Turn(lane.start, lane.rank, 0, nullptr)) break;
    if (lane.record || advance(lane)) queue(lane);
  }
  if (open_.empty()) return current_ = nullptr;
  current_ = std::get<Lane*>(open_.top());
  open_.pop();
  return current_;
}

}  // namespace fabscope
