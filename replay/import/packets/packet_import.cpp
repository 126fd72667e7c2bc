#include "replay/import/packets/packet_import.h"

#include "replay/import/packets/connection_choice.h"
#include "replay/import/packets/packet_merge.h"
#include "replay/import/packets/packet_tally.h"
#include "replay/import/packets/pcap_format.h"
#include "replay/import/packets/usnic_datagrams.h"

namespace fabscope {
namespace {

/// Which packet makes a connection match is known only at the end, so this is a pass of its own.
std::unique_ptr<ConnectionChoice> choose_connections(std::span<InputStream> inputs,
                                                     const PacketOptions& options) {
  if (options.filter.empty()) return nullptr;
  for (InputStream& input : inputs) input.make_rewindable();
  auto choice = std::make_unique<ConnectionChoice>(options.filter, Layouts());
  PacketOptions unfiltered = options;
  unfiltered.filter = {};
  EventBuffer buffer(*choice, Ahead::on_another_thread);
  Tracer tracer(buffer);
  Metadata metadata;
  ImportReport report;
  PacketImport::open(inputs, unfiltered, tracer, buffer, metadata, report)->finish();
  choice->settle();
  return choice;
}

class PacketImporter final : public PacketImport {
 public:
  PacketImporter(std::span<InputStream> inputs, const PacketOptions& options, Tracer& tracer,
                 EventBuffer& buffer, Metadata& metadata, ImportReport& report)
      : inputs_(inputs),
        options_(options),
        tracer_(tracer),
        buffer_(buffer),
        metadata_(metadata),
        report_(report),
        choice_(choose_connections(inputs, options)),
        tracks_(points::Tracks::find(inputs, options.usnic_ports, report.unexamined)),
        merge_(inputs, options.lossless, tracks_.get()),
        tally_(inputs),
        first_events_(inputs.size(), Seq::none),
        packets_(tracer, {options.lossless && !has_drops(), options.link_gbps}),
        datagrams_(tracer) {
    set_origin(merge_.start());
  }

  [[nodiscard]] std::optional<Time> start_date() const override {
    constexpr std::chrono::years before_roce{30};
    return merge_.start() < before_roce ? std::nullopt : std::optional(merge_.start());
  }

  Subject begin(std::optional<Time> origin) override {
    set_origin(origin.value_or(merge_.start()));
    return packets_.begin(Time());
  }

  bool read_before(Time date) override {
    follows_others_ = true;
    // What comes through a pipe is passed on as it comes.
    if (std::ranges::all_of(inputs_, &InputStream::can_rewind))
      buffer_.run_ahead([&] { return read_packet(date); });
    else
      while (read_packet(date)) continue;
    return waiting_ != nullptr;
  }

  void finish() override {
    read_before(Time::max());
    Time end = latest_;
    for (const PacketFile::Summary& file : merge_.summaries()) end = std::max(end, file.stop_time);
    if (tracks_) end = tracks_->end();
    const Subject machine =
        packets_.finish(std::min(end, options_.to.value_or(max_time)) - origin_);
    if (machine.exists() && has_drops()) tracer_.set_state(machine, packets_dropped_state);
    tally_.write(merge_.summaries(), {options_.lossless, !options_.usnic_ports.empty()}, report_);
    if (tracks_) std::ranges::copy(tracks_->lines(), std::back_inserter(report_.examined));
  }

 private:
  using Fate = PacketTally::Fate;

  [[nodiscard]] bool has_drops() const {
    return std::ranges::any_of(merge_.summaries(),
                               [](const auto& file) { return file.dropped_count != 0; });
  }

  void set_origin(Time origin) {
    origin_ = origin;
    metadata_.start_time_ns = std::to_string(origin.count());
  }

  /// False at the end, or if the next packet has to wait.
  bool read_packet(Time before) {
    const PacketMerge::Lane* lane =
        waiting_ != nullptr ? std::exchange(waiting_, nullptr) : merge_.next();
    if (lane == nullptr || !lane->record) return lane != nullptr;
    if (lane->record->time >= before) {
      waiting_ = lane;
      return false;
    }
    latest_ = std::max(latest_, lane->record->time);
    add_record(*lane->record, lane->index);
    return true;
  }

  void add_record(const PacketFile::Record& record, std::size_t index) {
    if (const std::optional<roce::Framing> framing = pcap::framing_of(record.link_type))
      add_packet({*framing, record.bytes, record.time - origin_, record.frame, record.wire_length,
                  Seq::none, merge_.overlapping()},
                 index);
    else if (options_.covers(record.time))
      tally_.count_unknown_link(index, record);
    else
      tally_.count(index, record.frame, Fate::excluded);
  }

  void add_packet(roce::CapturedPacket captured, std::size_t index) {
    const roce::Packet packet = roce::outline(captured.framing, captured.bytes);
    const bool is_roce = packets_.takes(captured, packet);
    const bool in_period = options_.covers(origin_ + captured.time);
    // An ICMP error belongs to the datagram that it is about.
    const std::optional<roce::Packet> refused = is_roce || options_.usnic_ports.empty()
                                                    ? std::nullopt
                                                    : refused_datagram(captured.bytes, packet);
    const roce::Packet& subject = refused ? *refused : packet;
    if (!is_roce && !is_usnic_datagram(subject, options_.usnic_ports)) {
      if (in_period) {
        packets_.add_other(captured, packet);
        tally_.count_foreign(index, captured, packet);
      } else {
        tally_.count(index, captured.frame, Fate::other_traffic);
      }
      return;
    }
    if (!in_period || (choice_ && !choice_->has(subject))) {
      tally_.count(index, captured.frame, Fate::excluded);
      return;
    }
    captured.file = file_mark(index);
    if (tracks_) {
      tracked_ = track(index, captured);
      captured.tracked = tracked_ ? &*tracked_ : nullptr;
    }
    if (is_roce) {
      tally_.count_roce(index, captured, packet);
      packets_.add(captured, packet);
    } else {
      const bool is_watched = refused || (tracks_ && tracks_->is_watched(index, captured.frame));
      tally_.count(index, captured.frame, is_watched ? Fate::watched_usnic : Fate::usnic);
      datagrams_.add(captured, packet, packets_.sender_of(captured, packet));
    }
  }

  std::optional<TrackedPacket> track(std::size_t index, const roce::CapturedPacket& captured) {
    return tracks_->track(index, captured.frame, origin_, [&](const points::Point& point) {
      ObjectId& object = point_objects_[&point];
      if (object == ObjectId::none)
        object = tracer_.create(packets_.begin(captured.time), ObjectType::resource, point.name).id;
      return object;
    });
  }

  /// Packets name their file only where there are several.
  Seq file_mark(std::size_t index) {
    Seq& first = first_events_[index];
    if (std::exchange(follows_others_, false) || first == Seq::none) {
      Event next;
      tracer_.stamp({}, next);
      if (first == Seq::none) first = next.seq;
      buffer_.before_next_event([&metadata = metadata_, seq = next.seq,
                                 name = inputs_[index].name()] { metadata.sources[seq] = name; });
    }
    return inputs_.size() > 1 ? first : Seq::none;
  }

  std::span<InputStream> inputs_;
  const PacketOptions& options_;
  Tracer& tracer_;
  EventBuffer& buffer_;
  Metadata& metadata_;
  ImportReport& report_;
  std::unique_ptr<ConnectionChoice> choice_;  ///< Null without a filter.
  std::unique_ptr<points::Tracks> tracks_;    ///< Null unless there are several capture points.
  std::map<const points::Point*, ObjectId> point_objects_;
  std::optional<TrackedPacket> tracked_;  ///< Of the packet in hand.
  PacketMerge merge_;
  PacketTally tally_;
  std::vector<Seq> first_events_;  ///< Of each input.
  roce::PacketTracer packets_;
  UsnicDatagrams datagrams_;
  const PacketMerge::Lane* waiting_ = nullptr;
  bool follows_others_ = false;  ///< The latest events may be those of a log.
  Time origin_{};
  Time latest_{};
};

}  // namespace

std::unique_ptr<PacketImport> PacketImport::open(std::span<InputStream> inputs,
                                                 const PacketOptions& options, Tracer& tracer,
                                                 EventBuffer& buffer, Metadata& metadata,
                                                 ImportReport& report) {
  return std::make_unique<PacketImporter>(inputs, options, tracer, buffer, metadata, report);
}

}  // namespace fabscope
