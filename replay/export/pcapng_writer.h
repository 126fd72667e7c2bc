#pragma once

#include <map>
#include <ostream>
#include <set>

#include "core/rules/judge.h"
#include "core/trace/ethernet.h"

namespace fabscope {

/// Writes the packets among a trace's events as pcapng, with findings as their comments.
///
/// An imported packet is written as it was read. A simulated cable is seen from one of its ends,
/// as a capture on that host would see it: what the port sends, and what reaches it.
class PcapngWriter {
 public:
  struct Setup {
    Time start{};  ///< Of the trace's time 0, since 1970.
    /// The node or device at whose ports to capture. Without one, each cable is seen from the end
    /// that sends first.
    std::string tap;
  };

  /// `findings` are those of the whole trace, in any order.
  PcapngWriter(std::ostream& out, Setup setup, std::span<const Finding> findings);

  /// Takes every event of the trace, with the state after it, and writes those that are `wanted`.
  void add(const Event& event, const State& state, bool wanted = true);
  /// Records how long the capture went on. Throws InputError if there was no packet to write.
  void finish();

  [[nodiscard]] std::uint64_t packet_count() const { return packet_count_; }

 private:
  /// The latest packet, which may yet get comments.
  struct Held {
    std::uint32_t interface = 0;
    Time time{};
    std::uint64_t wire_length = 0;
    Bytes bytes;
  };

  bool is_seen(const Event& event, const State& state);
  std::uint32_t interface_for(std::uint32_t link_type, const std::string& name);
  void write_held();

  std::ostream& out_;
  Setup setup_;
  std::multimap<Seq, std::string> comments_;
  std::optional<Held> held_;
  std::vector<std::string> held_comments_;
  std::map<ObjectId, bool> is_tap_;
  std::set<MacAddress> tapped_addresses_;
  std::set<std::string> tap_names_;
  std::map<std::pair<std::uint32_t, std::string>, std::uint32_t> interfaces_;
  std::uint64_t packet_count_ = 0;
  Time end_{};
};

}  // namespace fabscope
