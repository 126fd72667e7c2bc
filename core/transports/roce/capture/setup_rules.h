#pragma once

#include <map>

#include "core/transports/roce/capture/capture_context.h"

namespace fabscope::roce {

namespace rule {
inline constexpr Rule connect_failed{
    "roce.connect-failed", Severity::error, "A connection could not be set up",
    "The connection manager's request was rejected, or was repeated and never answered. Check that "
    "the server listens on that port, and that both ends agree on the GID, VLAN, P_Key and MTU. A "
    "rejection that only sends the client to try again is a warning."};
}  // namespace rule

/// Follows the connection manager's requests to their answers.
class SetupRules {
 public:
  explicit SetupRules(CaptureContext& context) : context_(context) {}

  /// Takes any management datagram. `sender` is its host.
  void on_datagram(ObjectId sender, const ObservedPacket& seen);
  /// The capture has reached `now`.
  void finish(Time now);

 private:
  struct Request {
    Evidence evidence;
    Time time{};  ///< Of its latest copy.
    std::uint32_t count = 0;
    std::uint64_t service_id = 0;
    Qpn qpn{};
    std::uint32_t reply_count = 0;
    Time reply_time{};
    bool put_off = false;  ///< By an MRA.
    bool answered = false;
    bool confirmed = false;  ///< The client has had its REP.
    bool rejected = false;
    bool may_try_again = false;  ///< The rejection only sends the client to do that.
  };
  /// The client, the server, and the client's communication id.
  using Key = std::tuple<Address, Address, std::uint32_t>;

  void on_request(const Key& key, const ObservedPacket& seen, ByteView message);
  static void on_reply(Request& request, const ObservedPacket& seen);
  void on_reject(ObjectId sender, const ObservedPacket& seen, ByteView message);
  void settle(const Key& key, const Request& request, Time now) const;
  [[nodiscard]] static std::string describe(const Key& key, const Request& request);

  CaptureContext& context_;
  std::map<Key, Request> requests_;
  std::map<Address, Time> latest_requests_;  ///< Of each client.
};

}  // namespace fabscope::roce
