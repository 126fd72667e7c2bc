#pragma once

#include "app/cli/command.h"
#include "replay/import/packets/packet_import.h"

namespace fabscope::cli {

/// The options of a command that reads packet captures.
struct PacketFlags {
  std::string filter;
  std::string from;
  std::string to;
  std::vector<std::string> usnic_ports;
  bool lossless = false;
  std::uint32_t link_gbps = 0;

  void declare(Command& command);
  /// Only those that say what the capture holds, for a command with a filter of its own.
  void declare_knowledge(Command& command);
  /// Throws InputError.
  [[nodiscard]] PacketOptions parse(const Registry& registry) const;
};

/// "2024-05-17 09:30:00.250000 UTC".
[[nodiscard]] std::string format_utc(Time since_1970);

}  // namespace fabscope::cli
