#pragma once

#include "core/trace/filter.h"
#include "core/trace/tracer.h"
#include "replay/import/event_buffer.h"
#include "replay/import/input_stream.h"
#include "replay/store/metadata.h"

namespace fabscope {

/// Which packets to take, and what the user knows about them.
struct PacketOptions {
  Filter filter;
  /// Since 1970. Both ends are included.
  std::optional<Time> from;
  std::optional<Time> to;
  /// UDP datagrams from or to these ports are usNIC's.
  std::vector<std::uint16_t> usnic_ports;
  /// The capture missed nothing, so what is missing was not on the wire.
  bool lossless = false;
  /// Gives pause frames their duration. 0 if unknown.
  std::uint32_t link_gbps = 0;

  [[nodiscard]] bool narrows() const { return !filter.empty() || from || to; }
  [[nodiscard]] bool covers(Time time) const { return time >= from && (!to || time <= *to); }
};

struct PacketReport {
  std::uint64_t packet_count = 0;
  std::uint64_t skipped_count = 0;   ///< Other traffic.
  std::uint64_t excluded_count = 0;  ///< By the filter or the times.
  bool complete = true;              ///< No file was cut short or damaged.
  std::vector<std::string> warnings;
  Subject machine;  ///< The root of the objects that were made.
};

/// True for the first four or more bytes of a pcap or pcapng file.
[[nodiscard]] bool is_packet_file(ByteView head);

/// Emits the events of pcap and pcapng files as one trace, in time order, and notes their names and
/// start in `metadata`. `buffer` is the tracer's sink. Throws InputError if no packet is left to
/// emit.
PacketReport import_packets(std::span<InputStream> inputs, const PacketOptions& options,
                            Tracer& tracer, EventBuffer& buffer, Metadata& metadata);

}  // namespace fabscope
