#pragma once

#include <set>

#include "core/transports/usnic/model/device.h"

namespace fabscope::usnic {

/// Where an address vector opened with FI_EVENT reports.
class EventQueue {
 public:
  struct Entry {
    std::uint64_t context = 0;
    std::uint64_t data =
        0;  ///< For an error the address's index; for FI_AV_COMPLETE the successes.
    int error = 0;
  };

  explicit EventQueue(const Tracer& tracer) : tracer_(&tracer) {}

  /// 1, -EAGAIN, or -FI_EAVAIL if the next entry is an error.
  int read(Entry& entry);
  /// 1 or -EAGAIN.
  int readerr(Entry& entry);
  /// When the next entry can be read. Nothing if none is on its way.
  [[nodiscard]] std::optional<Time> next_due() const {
    return entries_.empty() ? std::nullopt : std::optional(entries_.begin()->first);
  }
  void add(Time due, const Entry& entry) { entries_.emplace(due, entry); }

 private:
  int take(Entry& entry, bool error);

  const Tracer* tracer_;
  std::multimap<Time, Entry> entries_;
};

class AddressVector : public Immovable {
 public:
  struct Attributes {
    std::uint64_t type = 0;
    std::uint64_t flags = 0;
    int rx_ctx_bits = 0;
    bool shared = false;  ///< It has a name or a `map_addr`.
    Version api = version(1, 5);
  };
  struct Inserted {
    int result = 0;
    std::vector<FiAddr> handles;
    std::vector<int> errors;  ///< With FI_SYNC_ERR: 0 or a positive code for each address.
  };

  static Opened<AddressVector> open(Device& device, std::string_view name,
                                    const Attributes& attributes);
  AddressVector(Device& owner, std::string_view name, const Attributes& attributes);

  Device& device;
  const Subject subject;

  int bind(std::shared_ptr<EventQueue> queue);
  /// Without FI_EVENT, it blocks for 10 s if an address does not answer.
  Task<Inserted> insert(std::vector<SocketAddress> addresses, std::uint64_t flags,
                        std::uint64_t context = 0);
  Task<Inserted> insertsvc(std::string node, std::string service, std::uint64_t flags,
                           std::uint64_t context = 0);
  int remove(std::span<FiAddr> handles);
  /// Copies as much of a `sockaddr_in` as fits.
  int lookup(FiAddr handle, MutableBytes address, std::size_t& length) const;
  int close();

  // For the provider's other classes.

  /// The newest entry with that address, or `addr_notavail`.
  [[nodiscard]] FiAddr find(const SocketAddress& address) const;
  /// `addr_notavail` if nobody answers for the address.
  FiAddr add(const SocketAddress& address);
  std::size_t bind_count = 0;

 private:
  [[nodiscard]] int check_insert(std::uint64_t flags) const;
  void erase(FiAddr handle);

  Attributes attributes_;
  std::shared_ptr<EventQueue> events_;
  std::set<FiAddr> entries_;  ///< A newer one is greater.
  std::set<std::tuple<std::uint32_t, std::uint16_t, FiAddr>> by_address_;  ///< IP address and port.
  bool closed_ = false;
};

}  // namespace fabscope::usnic
