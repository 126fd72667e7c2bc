#pragma once

#include <map>

#include "core/transports/roce/sighting.h"

namespace fabscope::roce {

/// Follows the connection manager's requests to their answers.
class SetupWatch {
 public:
  SetupWatch(const Judge& judge, ObjectId network) : judge_(judge), network_(network) {}

  /// Takes any management datagram. `sender` is its host.
  void on_datagram(ObjectId sender, const Sighting& sighting);
  void finish();

 private:
  struct Request {
    Evidence evidence;
    Time time{};  ///< Of its latest copy.
    std::uint32_t count = 0;
    std::uint64_t service_id = 0;
    Qpn qpn{};
    bool answered = false;  ///< If only with a plea to wait.
    bool rejected = false;
  };
  /// The client, the server, and the client's communication id.
  using Key = std::tuple<Address, Address, std::uint32_t>;

  void on_request(const Key& key, const Sighting& sighting, ByteView message);
  void on_reject(ObjectId sender, const Sighting& sighting, ByteView message);
  void settle(const Key& key, const Request& request) const;
  [[nodiscard]] static std::string describe(const Key& key, const Request& request);

  const Judge& judge_;
  ObjectId network_;
  std::map<Key, Request> requests_;
};

}  // namespace fabscope::roce
