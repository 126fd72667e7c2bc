#pragma once

#include "core/trace/filter.h"
#include "core/trace/tracer.h"
#include "replay/import/event_buffer.h"
#include "replay/import/import_report.h"
#include "replay/io/input_stream.h"
#include "replay/store/metadata.h"

namespace fabscope {

/// Which packets to take, and what the user knows about them.
struct PacketOptions {
  Filter filter;  ///< Chooses the connections in which any packet matches.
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

/// The last state of an import's machine, if a file said that the capture missed packets.
inline constexpr std::string_view packets_dropped_state = "capture-dropped-packets";

/// Emits the events of pcap and pcapng files as one trace, in time order, and notes their names and
/// start in the metadata. Others may emit events between its calls.
class PacketImport : public Immovable {
 public:
  /// `buffer` is the tracer's sink.
  static std::unique_ptr<PacketImport> open(std::span<InputStream> inputs,
                                            const PacketOptions& options, Tracer& tracer,
                                            EventBuffer& buffer, Metadata& metadata,
                                            ImportReport& report);

  /// That of the first packet. Nothing if its clock tells no date, as a simulator's does not.
  [[nodiscard]] virtual std::optional<Time> start_date() const = 0;
  /// Makes the root of the objects before any packet does. Events get their times from `origin`,
  /// or else from the first packet.
  virtual Subject begin(std::optional<Time> origin) = 0;
  /// Emits the packets that are older than `date`. False if no other is left.
  virtual bool read_before(Time date) = 0;
  /// Emits the rest, and fills in the report.
  virtual void finish() = 0;
};

}  // namespace fabscope
