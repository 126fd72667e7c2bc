#include "replay/import/packets/packet_import.h"

#include <fmt/format.h>

#include <set>

#include "core/trace/input_error.h"
#include "core/trace/text.h"
#include "replay/import/packets/packet_merge.h"
#include "replay/import/packets/packet_queue.h"
#include "replay/import/packets/pcap_format.h"
#include "replay/import/packets/usnic_datagrams.h"

namespace fabscope {
namespace {

class PacketImporter {
 public:
  PacketImporter(std::span<InputStream> inputs, const PacketOptions& options, Tracer& tracer,
                 EventBuffer& buffer, Metadata& metadata)
      : inputs_(inputs),
        options_(options),
        tracer_(tracer),
        buffer_(buffer),
        metadata_(metadata),
        merge_(inputs),
        tallies_(inputs.size()),
        packets_(tracer, {options.lossless, options.link_gbps}),
        datagrams_(tracer, options.usnic_ports) {
    if (!options.filter.empty()) layouts_ = roce::address_filter_layouts();
  }

  PacketReport run() {
    metadata_.start_time_ns = std::to_string(merge_.start().count());
    // What comes through a pipe is passed on as it comes.
    if (std::ranges::all_of(inputs_, &InputStream::can_rewind))
      buffer_.run_ahead([this] { return read_packet(); });
    else
      while (read_packet()) add_queued();
    add_queued();
    const Time end =
        std::min(std::max(latest_, merge_.stop_time()), options_.to.value_or(max_time));
    report_.machine = packets_.finish(end - merge_.start());
    for (std::size_t index = 0; index < inputs_.size(); ++index) warn(index);
    if (report_.packet_count > blind_count_) return std::move(report_);
    if (report_.excluded_count != 0)
      report_.warnings.push_back(fmt::format("--filter, --from and --to leave none of the {}",
                                             counted(report_.excluded_count, "packet")));
    throw InputError(fmt::to_string(fmt::join(report_.warnings, "\n")));
  }

 private:
  struct Tally {
    std::uint64_t frame_count = 0;
    std::uint64_t headless_count = 0;
    std::uint64_t cut_count = 0;
    bool recognised = false;
    Seq first_event = Seq::none;
    std::set<std::uint32_t> unknown_link_types;
  };

  /// False at the end.
  bool read_packet() {
    const PacketMerge::File* file = merge_.next();
    if (file == nullptr || !file->record) return file != nullptr;
    latest_ = std::max(latest_, file->record->time);
    queue(*file->record, file->index);
    if (queue_.full()) add(queue_.take());
    return true;
  }

  void add_queued() {
    while (!queue_.empty()) add(queue_.take());
  }

  void queue(const PacketFile::Record& record, std::size_t index) {
    Tally& tally = tallies_[index];
    tally.frame_count = record.frame;
    const auto* link =
        std::ranges::find(pcap::link_types, record.link_type, &pcap::LinkType::number);
    if (link == pcap::link_types.end()) {
      tally.unknown_link_types.insert(record.link_type);
      ++report_.skipped_count;
      return;
    }
    queue_.add({link->framing, record.bytes, record.time - merge_.start(), record.frame,
                record.wire_length, Seq::none, merge_.overlapping()},
               index, packets_);
  }

  void add(PacketQueue::Entry& entry) {
    auto& [captured, index, packet] = entry;
    Tally& tally = tallies_[index];
    const bool is_roce = packets_.takes(captured, packet);
    if (!is_roce && !datagrams_.takes(packet)) {
      if (options_.covers(merge_.start() + captured.time)) packets_.add_other(captured, packet);
      ++report_.skipped_count;
      return;
    }
    tally.recognised = true;
    if (!options_.covers(merge_.start() + captured.time) || !passes_filter(captured, is_roce)) {
      ++report_.excluded_count;
      return;
    }
    ++report_.packet_count;
    if (is_roce && packet.cut &&
        (captured.wire_length > captured.bytes.size() || packet.may_be_clipped)) {
      ++(packet.form == roce::Packet::Form::headless ? tally.headless_count : tally.cut_count);
      if (packet.bth.empty()) ++blind_count_;
    }
    captured.file = file_mark(index);
    if (is_roce)
      packets_.add(captured, packet);
    else
      datagrams_.add(captured, packet, packets_.sender_of(captured, packet));
  }

  [[nodiscard]] bool passes_filter(const roce::CapturedPacket& captured, bool is_roce) const {
    if (options_.filter.empty()) return true;
    Event event = captured.event();
    event.time = captured.time;
    event.transport = is_roce ? roce::transport_name : UsnicDatagrams::transport();
    return options_.filter.matches(event, no_objects_, layouts_);
  }

  /// Packets name their file only where there are several.
  Seq file_mark(std::size_t index) {
    Seq& first = tallies_[index].first_event;
    if (first == Seq::none) {
      Event next;
      tracer_.stamp({}, next);
      first = next.seq;
      buffer_.before_next_event([&metadata = metadata_, first, name = inputs_[index].name()] {
        metadata.sources[first] = name;
      });
    }
    return inputs_.size() > 1 ? first : Seq::none;
  }

  void warn(std::size_t index) {
    const Tally& tally = tallies_[index];
    const std::string& damage = merge_.problem(index);
    std::vector<std::string> problems;
    if (!tally.recognised && (tally.frame_count != 0 || damage.empty()))
      problems.push_back(fmt::format(
          "no RoCE or InfiniBand packet among its {}{}", counted(tally.frame_count, "packet"),
          options_.usnic_ports.empty() ? "" : ", and no datagram on the usNIC ports"));
    if (!tally.unknown_link_types.empty())
      problems.push_back(fmt::format("packets of link type {} cannot be read",
                                     fmt::join(tally.unknown_link_types, ", ")));
    if (tally.headless_count != 0)
      problems.push_back(
          fmt::format("the capture cuts {} within the transport headers, so faults may go unseen; "
                      "use a snap length of 128 or more",
                      counted(tally.headless_count, "packet")));
    else if (tally.cut_count != 0)
      problems.push_back(
          fmt::format("the capture cuts {} before the ICRC, which is therefore not checked",
                      counted(tally.cut_count, "packet")));
    if (!damage.empty()) problems.push_back(damage);
    report_.complete = report_.complete && damage.empty() && tally.unknown_link_types.empty();
    if (!problems.empty())
      report_.warnings.push_back(
          fmt::format("{}: {}", inputs_[index].name(), fmt::join(problems, "; ")));
  }

  std::span<InputStream> inputs_;
  const PacketOptions& options_;
  Tracer& tracer_;
  EventBuffer& buffer_;
  Metadata& metadata_;
  PacketMerge merge_;
  PacketQueue queue_;
  std::vector<Tally> tallies_;
  roce::PacketTracer packets_;
  UsnicDatagrams datagrams_;
  std::vector<Layout> layouts_;
  State no_objects_;
  PacketReport report_;
  Time latest_{};
  std::uint64_t blind_count_ = 0;  ///< Of the packets that end before their PSN.
};

}  // namespace

bool is_packet_file(ByteView head) { return PacketFile::recognises(head); }

PacketReport import_packets(std::span<InputStream> inputs, const PacketOptions& options,
                            Tracer& tracer, EventBuffer& buffer, Metadata& metadata) {
  return PacketImporter(inputs, options, tracer, buffer, metadata).run();
}

}  // namespace fabscope
