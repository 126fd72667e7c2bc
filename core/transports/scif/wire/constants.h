#pragma once

// The numbers of MPSS 3 on Knights Corner.

#include "core/trace/event.h"

namespace fabscope::scif {

inline constexpr std::string_view transport_name = "scif";

enum class NodeId : std::uint16_t {};
enum class Port : std::uint16_t {};
/// What stands for an endpoint, a window or a request on the wire. Upstream sends pointers.
enum class Handle : std::uint64_t {};

struct PortId {
  NodeId node{};
  Port port{};

  bool operator==(const PortId&) const = default;
};

inline constexpr NodeId host_node{0};
inline constexpr std::uint64_t max_node_id = 256;
inline constexpr std::size_t max_cards = 8;

inline constexpr Port any_port{0};
inline constexpr Port admin_port_end{1024};
inline constexpr Port first_automatic_port{1088};

inline constexpr std::uint64_t magic = 0x5c1f'0000'0000'5c1f;
inline constexpr std::uint16_t version = 1;
inline constexpr std::uint32_t qp_offline = 0xdead;
inline constexpr std::uint32_t qp_online = 0xc0de;
inline constexpr std::uint64_t init_reply = 0xdead'beef;
inline constexpr std::uint32_t node_qp_size = 0x1'0000;
inline constexpr std::uint32_t endpoint_qp_size = 0x1000;

inline constexpr std::uint64_t page_size = 4096;
inline constexpr std::uint64_t cache_line = 64;
inline constexpr std::uint64_t first_automatic_offset = 0x4000'0000'0000'0000;
inline constexpr std::uint64_t max_bounce_size = 1U << 20U;
inline constexpr std::uint64_t remote_fence = 1U << 30U;
inline constexpr std::uint64_t host_loopback_mark = 0xdead;

/// Offsets of registers in a card's SBOX.
enum class Doorbell : std::uint64_t {};
inline constexpr Doorbell host_doorbell{0xcc90};
inline constexpr std::uint64_t first_card_doorbell = 0xb180;
inline constexpr std::uint64_t smpt_entries = 32;

inline constexpr Time default_alive_timeout = std::chrono::seconds(30);
inline constexpr Time ring_full_timeout = std::chrono::seconds(3);
inline constexpr Time ring_full_step = std::chrono::milliseconds(1);
inline constexpr Time online_poll_interval = std::chrono::milliseconds(100);
inline constexpr unsigned online_poll_retries = 100;
inline constexpr Time channel_timeout = std::chrono::seconds(30);
inline constexpr Time marker_timeout = std::chrono::seconds(5);
/// The timeouts after which a wait is given up: one more than the watchdog takes to find a card.
inline constexpr int max_wait_rounds = 4;

enum class DeviceState : std::uint8_t { notpresent, init, running, sleeping, stopping, stopped };
inline constexpr auto device_state_names = std::to_array<std::string_view>(
    {"NOTPRESENT", "INIT", "RUNNING", "SLEEPING", "STOPPING", "STOPPED"});

enum class EndpointState : std::uint8_t {
  closed,
  unbound,
  bound,
  listening,
  connected,
  connecting,
  mapping,
  closing,
  cllisten,
  disconnected,
  zombie
};
inline constexpr auto endpoint_state_names = std::to_array<std::string_view>(
    {"CLOSED", "UNBOUND", "BOUND", "LISTENING", "CONNECTED", "CONNECTING", "MAPPING", "CLOSING",
     "CLLISTEN", "DISCONNECTED", "ZOMBIE"});

enum class OpState : std::uint8_t { idle = 1, in_progress, completed, failed };
enum class DisconnectType : std::uint8_t { power, lost_node, maintenance };
enum class NodeEvent : std::uint8_t { added = 1, removed };

/// The flags of the user API.
namespace flag {
inline constexpr std::uint32_t block = 1;
inline constexpr std::uint32_t blast = 2;
inline constexpr std::uint32_t prot_read = 1;
inline constexpr std::uint32_t prot_write = 2;
inline constexpr std::uint32_t map_fixed = 0x10;
inline constexpr std::uint32_t map_kernel = 0x20;
inline constexpr std::uint32_t use_cpu = 1;
inline constexpr std::uint32_t use_cache = 2;
inline constexpr std::uint32_t sync = 4;
inline constexpr std::uint32_t ordered = 8;
inline constexpr std::uint32_t init_self = 1;
inline constexpr std::uint32_t init_peer = 2;
inline constexpr std::uint32_t signal_local = 0x10;
inline constexpr std::uint32_t signal_remote = 0x20;
inline constexpr std::uint32_t poll_in = 1;
inline constexpr std::uint32_t poll_out = 4;
inline constexpr std::uint32_t poll_error = 8;
inline constexpr std::uint32_t poll_hangup = 0x10;
}  // namespace flag

namespace defect {
inline constexpr std::string_view port_exhaustion = "scif.port-exhaustion";
inline constexpr std::string_view grant_without_table = "scif.grant-without-table";
inline constexpr std::string_view range_wraps = "scif.range-wraps";
inline constexpr std::string_view disconnect_one_handle = "scif.disconnect-one-handle";
inline constexpr std::string_view stale_after_removal = "scif.stale-after-removal";
inline constexpr std::string_view ordered_tail = "scif.ordered-tail";
inline constexpr std::string_view removal_skips_nodes = "scif.removal-skips-nodes";
inline constexpr std::string_view partial_ring_deadlock = "scif.partial-ring-deadlock";
inline constexpr std::string_view double_unlock = "scif.double-unlock";
inline constexpr std::string_view boot_generation = "scif.boot-generation";
}  // namespace defect

}  // namespace fabscope::scif
