#pragma once

// How the model's objects and calls appear in a trace, which is all that the rules know of it.

#include "core/trace/vocabulary.h"
#include "core/transports/usnic/wire/packet.h"

namespace fabscope::usnic {

/// The message operations that post something. The endpoint's mode selects plain or prefix.
enum class Verb : std::uint8_t { recv, recvv, recvmsg, send, sendv, sendmsg, inject };

inline constexpr std::array<std::string_view, 7> verb_names{
    "fi_recv", "fi_recvv", "fi_recvmsg", "fi_send", "fi_sendv", "fi_sendmsg", "fi_inject"};

[[nodiscard]] constexpr bool sends(Verb verb) { return verb >= Verb::send; }

namespace names {
// Calls.
inline constexpr std::string_view getinfo = "fi_getinfo";
inline constexpr std::string_view tx_size_left = "fi_tx_size_left";
inline constexpr std::string_view rx_size_left = "fi_rx_size_left";
inline constexpr std::string_view cq_read = "fi_cq_read";
inline constexpr std::string_view cq_readfrom = "fi_cq_readfrom";
inline constexpr std::string_view cq_readerr = "fi_cq_readerr";
inline constexpr std::string_view av_insert = "fi_av_insert";
inline constexpr std::string_view av_remove = "fi_av_remove";

// Rings and memory.
inline constexpr std::string_view wq = "wq";
inline constexpr std::string_view rq = "rq";
inline constexpr std::string_view cq = "cq";
inline constexpr std::string_view copy_slots = "copy-slots";
inline constexpr std::string_view header_slots = "header-slots";
inline constexpr std::string_view registration = "registration";
inline constexpr std::string_view posted_index = "posted_index";

// Messages.
inline constexpr std::string_view descriptor = "descriptor";
inline constexpr std::string_view cqe = "cqe";
inline constexpr std::string_view completion = "completion";
inline constexpr std::string_view info = "info";

// States of an endpoint; the last also of an address vector.
inline constexpr std::string_view opened = "opened";
inline constexpr std::string_view bound = "bound";
inline constexpr std::string_view enabled = "enabled";
inline constexpr std::string_view closed = "closed";

// Why a NIC drops a frame.
inline constexpr std::string_view unregistered = "unregistered";
inline constexpr std::string_view too_long = "too-long";
inline constexpr std::string_view no_route = "no-route";
inline constexpr std::string_view foreign = "foreign";
inline constexpr std::string_view no_endpoint = "no-endpoint";
inline constexpr std::string_view no_receive = "no-receive";
}  // namespace names

/// The CRC-32 of the payload as it lies in the caller's buffers.
using Checksum = field::Hex<"checksum">;
/// In place of a CRC-32, for bytes that the trace cannot look at.
inline constexpr std::uint64_t unknown_checksum = std::uint64_t{1} << 32U;

/// The call of a Verb. A receive has the first three values. Its bytes are an `iov` list.
struct PostCall : TypedValues {
  field::Number<"len"> length;
  field::Number<"context"> context;
  field::Hex<"flags"> flags;
  field::Address<"fi_addr"> fi_addr;
  Checksum checksum;
};

/// Software has decided how a request ends. It is about the endpoint, or for an entry that belongs
/// to no request, about the CQ. Only a receive has the last two values.
struct CompletionEvent : TypedValues {
  field::Number<"context"> context;
  field::Hex<"flags"> flags;
  field::Number<"len"> length;
  field::Number<"err"> error;
  Checksum checksum;
  field::Address<"fi_addr"> fi_addr;
};

/// `produced` and `consumed` on a WQ or RQ, with the credits afterwards.
struct CreditMove : TypedValues {
  field::Number<"from"> from;
  field::Number<"to"> to;
  field::Number<"credits"> credits;
};

struct GetinfoCall : TypedValues {
  field::Hex<"version", Version> version;
  field::Number<"mtu"> mtu;
};

struct RemoveCall : TypedValues {
  field::Address<"fi_addr"> fi_addr;
};

struct EventQueueEntry : TypedValues {
  field::Number<"data"> data;
  field::Number<"err"> error;
};

/// Each of a caller's buffers. The address is the one that a descriptor would have.
namespace iov {
inline constexpr std::string_view layout = "usnic-iov";
inline constexpr std::size_t size = 28;
inline constexpr BitField base{"iov.base", 0, 8, Format::address};
inline constexpr BitField length{"iov.len", 8, 8};
inline constexpr BitField offset{"iov.offset", 16, 8};
inline constexpr BitField block{"iov.block", 24, 4};
inline constexpr std::array fields{base, length, offset, block};
}  // namespace iov

/// What an endpoint's state events say of it. The last four are ids of objects.
namespace settings {
inline constexpr std::string_view layout = "usnic-endpoint";
inline constexpr std::size_t size = 48;
inline constexpr BitField mac = text_field("ep.mac", 0, 6, BitField::Text::mac);
inline constexpr BitField ip = text_field("ep.ip", 6, 4, BitField::Text::ip);
inline constexpr BitField port{"ep.port", 10, 2};
inline constexpr BitField mtu{"ep.mtu", 12, 2};
inline constexpr BitField prefix{"ep.prefix", 14};
inline constexpr BitField selective{"ep.selective", 15};
inline constexpr BitField tx_iov_limit{"ep.tx_iov_limit", 16, 4};
inline constexpr BitField rx_iov_limit{"ep.rx_iov_limit", 20, 4};
inline constexpr BitField op_flags{"ep.op_flags", 24, 8, Format::address};
inline constexpr BitField tx_cq{"ep.tx_cq", 32, 4};
inline constexpr BitField rx_cq{"ep.rx_cq", 36, 4};
inline constexpr BitField av{"ep.av", 40, 4};
inline constexpr BitField nic{"ep.nic", 44, 4};
inline constexpr std::array fields{mac,       ip,           port,         mtu,      prefix,
                                   selective, tx_iov_limit, rx_iov_limit, op_flags, tx_cq,
                                   rx_cq,     av,           nic};
}  // namespace settings

/// A `dropped` event named after a hint. Its bytes are two lines: the value and the limit.
namespace refusal {
inline constexpr std::string_view layout = "usnic-refusal";
inline constexpr BitField value{"hint.value", 0, 0, Format::text};
inline constexpr BitField limit{"hint.limit", 0, 0, Format::text};
inline constexpr std::array fields{value, limit};

[[nodiscard]] std::pair<std::string_view, std::string_view> lines(ByteView bytes);
}  // namespace refusal

[[nodiscard]] std::vector<Layout> event_layouts();

}  // namespace fabscope::usnic
