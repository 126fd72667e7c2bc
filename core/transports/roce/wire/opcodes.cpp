#include "core/transports/roce/wire/opcodes.h"

#include <algorithm>
#include <array>

namespace fabscope::roce {
namespace {

template <class... Extensions>
constexpr std::uint32_t with(Extensions... extensions) {
  return ((1U << static_cast<unsigned>(extensions)) | ...);
}

struct BaseOpcode {
  std::string_view name;
  OpcodeInfo info;
};

/// By the low five bits of the opcode.
constexpr std::array<BaseOpcode, 32> base_opcodes = [] {
  using enum Extension;
  using enum Position;
  using enum Verb;
  return std::array<BaseOpcode, 32>{{
      {"send_first", {send, first}},
      {"send_middle", {send, middle}},
      {"send_last", {send, last}},
      {"send_last_imm", {send, last, with(immdt)}},
      {"send_only", {send, only}},
      {"send_only_imm", {send, only, with(immdt)}},
      {"write_first", {write, first, with(reth)}},
      {"write_middle", {write, middle}},
      {"write_last", {write, last}},
      {"write_last_imm", {write, last, with(immdt)}},
      {"write_only", {write, only, with(reth)}},
      {"write_only_imm", {write, only, with(reth, immdt)}},
      {"read_request", {read, only, with(reth)}},
      {"read_response_first", {read_response, first, with(aeth)}},
      {"read_response_middle", {read_response, middle}},
      {"read_response_last", {read_response, last, with(aeth)}},
      {"read_response_only", {read_response, only, with(aeth)}},
      {"acknowledge", {acknowledge, only, with(aeth)}},
      {"atomic_acknowledge", {atomic_acknowledge, only, with(aeth, atomic_ack_eth)}},
      {"compare_swap", {atomic, only, with(atomic_eth)}},
      {"fetch_add", {atomic, only, with(atomic_eth)}},
      {},
      {"send_last_invalidate", {send, last, with(ieth)}},
      {"send_only_invalidate", {send, only, with(ieth)}},
      {},
      {},
      {},
      {},
      {"flush", {flush, only, with(feth, reth)}},
      {"atomic_write", {write, only, with(reth)}},
  }};
}();

constexpr BaseOpcode derive(std::uint8_t opcode) {
  const unsigned low = opcode & 0x1fU;
  BaseOpcode entry = base_opcodes[low];
  const bool request = entry.info.is_request();
  switch (service_of(opcode)) {
    case Service::rc: return entry;
    case Service::uc: return low <= 0x0b ? entry : BaseOpcode{};
    case Service::rd:
      if (low > 0x15) return {};
      if (low == 0x15)
        return {"resync", {Verb::flush, Position::only, with(Extension::rdeth, Extension::deth)}};
      entry.info.extensions |= with(Extension::rdeth) | (request ? with(Extension::deth) : 0);
      return entry;
    case Service::ud:
      entry.info.extensions |= with(Extension::deth);
      return low == 0x04 || low == 0x05 ? entry : BaseOpcode{};
    case Service::cnp: return low <= 1 ? BaseOpcode{"cnp", {Verb::congestion}} : BaseOpcode{};
    case Service::xrc:
      entry.info.extensions |= request ? with(Extension::xrceth) : 0;
      return low <= 0x17 ? entry : BaseOpcode{};
    default: return {};
  }
}

struct OpcodeEntry {
  OpcodeInfo info;
  std::array<char, 28> name{};
};

constexpr auto opcode_table = [] {
  constexpr std::array<std::string_view, 8> prefixes{"", "uc_", "rd_", "ud_", "", "xrc_"};
  std::array<OpcodeEntry, 256> table{};
  for (std::size_t code = 0; code < table.size(); ++code) {
    const BaseOpcode entry = derive(static_cast<std::uint8_t>(code));
    if (entry.name.empty()) continue;
    table[code].info = entry.info;
    std::ranges::copy(entry.name,
                      std::ranges::copy(prefixes[code >> 5U], table[code].name.begin()).out);
  }
  return table;
}();

}  // namespace

const OpcodeInfo& opcode_info(std::uint8_t opcode) { return opcode_table[opcode].info; }

std::string_view opcode_name(std::uint64_t opcode) {
  return opcode < opcode_table.size() ? opcode_table[opcode].name.data() : "";
}

}  // namespace fabscope::roce
