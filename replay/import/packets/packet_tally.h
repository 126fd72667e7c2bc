#pragma once

#include <set>

#include "replay/import/import_report.h"
#include "replay/import/packets/damaged_answers.h"
#include "replay/import/packets/packet_file.h"

namespace fabscope {

/// Counts what becomes of each packet of an import, and says which of that can hide a failure.
class PacketTally {
 public:
  enum class Fate : std::uint8_t {
    followed,
    datagram,       ///< Nothing acknowledges it, so it cannot fail on the wire.
    watched_usnic,  ///< Two capture points would show its loss.
    excluded,
    other_traffic,
    // These can hide a failure.
    unknown_link,
    unread,
    cut_early,  ///< Before it shows whether it is RoCE.
    headless,
    unfollowed,
    usnic,
  };

  explicit PacketTally(std::span<const InputStream> inputs)
      : inputs_(inputs), files_(inputs.size()) {}

  void count(std::size_t input, std::uint64_t frame, Fate fate);
  void count_unknown_link(std::size_t input, const PacketFile::Record& record);
  /// One that is neither RoCE nor usNIC, as far as the dissector can tell.
  void count_foreign(std::size_t input, const roce::CapturedPacket& captured,
                     const roce::Packet& packet);
  void count_roce(std::size_t input, const roce::CapturedPacket& captured,
                  const roce::Packet& packet);

  struct Asked {
    bool lossless = false;
    bool usnic = false;
  };
  /// If no packet can be judged, it says why in the report's `errors`.
  void write(std::span<const PacketFile::Summary> summaries, Asked asked,
             ImportReport& report) const;

 private:
  static constexpr std::size_t fate_count = raw(Fate::usnic) + 1;

  struct Count {
    std::uint64_t size = 0;
    std::uint64_t first_frame = 0;
  };
  struct File {
    std::array<Count, fate_count> fates;
    std::uint64_t unchecked_count = 0;  ///< Cut before the ICRC.
    std::set<std::uint32_t> unknown_link_types;
  };

  [[nodiscard]] Fate fate_of(const roce::CapturedPacket& captured,
                             const roce::Packet& packet) const;
  [[nodiscard]] std::uint64_t total(Fate fate) const;
  [[nodiscard]] std::vector<std::string> gaps_of(std::size_t input,
                                                 const PacketFile::Summary& summary,
                                                 Asked asked) const;
  void write_file(std::size_t input, const PacketFile::Summary& summary, Asked asked,
                  ImportReport& report) const;

  std::span<const InputStream> inputs_;
  std::vector<File> files_;
  DamagedAnswers answers_;
  std::uint64_t blind_count_ = 0;  ///< Of the packets that end before their PSN.
};

}  // namespace fabscope
