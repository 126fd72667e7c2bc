#pragma once

// Packet files made byte by byte, and what `check` would make of them.

#include "core/rules/verdict.h"
#include "replay/import/import.h"
#include "tests/support/traffic.h"

namespace fabscope::test {

/// A little-endian pcapng with Ethernet interfaces that count in microseconds.
class Pcapng {
 public:
  Pcapng();

  Pcapng& interface(std::uint32_t link_type = 1);
  /// `dropped_count` packets were missed before it.
  Pcapng& packet(std::uint32_t interface, Time time, ByteView frame,
                 std::uint32_t dropped_count = 0);
  Pcapng& packets(const Traffic& traffic, std::uint32_t interface = 0);
  Pcapng& statistics(std::uint32_t dropped_count);

  std::string bytes;
  std::vector<std::size_t> block_ends;

 private:
  Pcapng& block(std::uint32_t type, const std::string& body);
};

struct Imports {
  std::vector<std::string> rules;
  std::vector<std::string> examined;
  std::vector<std::string> unexamined;  ///< Or why the file is refused.
  Answer answer = Answer::pass;
};

[[nodiscard]] Imports import_file(const std::string& bytes, const PacketOptions& options = {});

}  // namespace fabscope::test
