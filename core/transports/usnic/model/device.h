#pragma once

#include <set>

#include "core/transports/usnic/model/negotiation.h"
#include "core/transports/usnic/model/nic.h"

namespace fabscope::usnic {

/// A `struct iovec`. Its block must hold the range.
struct Buffer {
  BlockPtr block;
  std::size_t offset = 0;
  std::size_t size = 0;

  static Buffer whole(const BlockPtr& memory) { return {memory, 0, memory->size()}; }
  [[nodiscard]] Buffer from(std::size_t skipped) const {
    return {block, offset + skipped, size - skipped};
  }
};

/// The result of a call that opens something: the object, or a negative error. Its user holds the
/// pointer during every call on it, `close` included.
template <class T>
struct Opened {
  std::shared_ptr<T> object;
  int error = 0;
};

/// Registered memory.
struct Region {
  Subject subject;
  Buffer range;
  BusAddress address = BusAddress::none;
};

/// Memory of the provider's own that the NIC can reach.
struct DmaArea {
  BlockPtr block;
  BusAddress address = BusAddress::none;

  /// Empty if a fault strikes.
  static DmaArea make(Node& node, Subject parent, std::string_view name, std::size_t size);
  void release(Node& node);
};

/// An entry of an address vector.
struct Destination {
  Subject subject;
  SocketAddress address;
  FrameHeader header;
};

/// Real bugs that can be switched on.
namespace defect {
inline constexpr std::string_view prefix_recv_overrun = "usnic.prefix-recv-overrun";
inline constexpr std::string_view padding_truncates = "usnic.padding-truncates";
inline constexpr std::string_view prefix_sent_as_payload = "usnic.prefix-sent-as-payload";
inline constexpr std::string_view iov_limit_ignored = "usnic.iov-limit-ignored";
inline constexpr std::string_view readfrom_inserts = "usnic.readfrom-inserts";
inline constexpr std::string_view no_credit_check = "usnic.no-credit-check";
inline constexpr std::string_view colour_sticks = "usnic.colour-sticks";
}  // namespace defect

/// A VIC with its provider: libfabric's fabric and domain in one. Here and in the classes that
/// build on it, a call is made by the tracer's current actor, and emits its own events.
class Device : Immovable {
 public:
  struct Options {
    std::uint32_t mtu = 1500;
    Release release = Release::v1;
    std::uint32_t age = 0;
  };

  Device(Machine& owner, Node& home, Switch& lan, std::string_view name, const Options& options);

  Machine& machine;
  Tracer& tracer;
  Node& node;
  Switch& network;
  const Subject provider;
  Nic nic;
  const DeviceFacts facts;
  const std::uint32_t age;  ///< How many entries each new ring has had.

  /// `hints` may be null.
  int getinfo(Version api, const Info* hints, Info& info);

  Opened<Region> register_memory(Subject parent, std::string_view name, std::span<const Buffer> iov,
                                 std::uint64_t flags = 0);
  void close(const Region& region);
  /// What a descriptor says for the buffer. If it is not registered, nothing is mapped there.
  [[nodiscard]] BusAddress address_of(const Buffer& buffer) const;

  // For the provider's other classes.

  /// Port 0 asks for any. Nothing if it is taken.
  std::optional<std::uint16_t> reserve_port(std::uint16_t port);
  void release_port(std::uint16_t port) { ports_.erase(port); }
  /// Upstream's handles are pointers, so an endpoint can use those of any vector of its device.
  std::map<FiAddr, Destination> destinations;
  /// Owns what is open, since the NIC may still write to it when its user has lost the handle.
  std::map<ObjectId, std::shared_ptr<Immovable>> open_objects;

 private:
  std::multimap<ObjectId, std::shared_ptr<Region>> regions_;  ///< By block.
  std::set<std::uint16_t> ports_;
};

}  // namespace fabscope::usnic
