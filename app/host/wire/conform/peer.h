#pragma once

// The stack under test, and the three ways to get a connection to it.

#include <set>

#include "app/host/wire/conform/agent.h"

namespace fabscope::conform {

/// What the user says of their stack.
struct Settings {
  struct Numbers {
    roce::Qpn qpn{};
    roce::Qpn own_qpn{};
    roce::Psn psn;  ///< The next that it expects.
  };

  std::set<Op> ops;
  std::uint32_t mtu = 1024;
  std::uint32_t timeout_code = 17;
  Time patience = std::chrono::seconds(1);  ///< For an answer that is due.
  std::optional<roce::Target> region;
  // One of these.
  std::string command;
  std::optional<std::uint16_t> port;
  std::optional<Numbers> numbers;
  /// There is only one trial, so that it may use up a connection that cannot be made again.
  bool is_one_trial = false;

  /// In which a packet that is not due would have come.
  [[nodiscard]] Time quiet_time() const { return patience / 20; }
};

struct Connection {
  static constexpr std::uint32_t rnr_timer_code = 14;

  roce::Qpn qpn{};  ///< The peer's.
  roce::Qpn own_qpn{};
  roce::Psn first_psn;  ///< Of the requests, whichever end sends them.
  std::uint32_t timeout_code = 0;
  roce::Target region;
  std::optional<roce::Key> read_only_key;
  bool is_fresh = true;
};

class Peer {
 public:
  Peer(Link& wire_link, Settings given);

  /// Throws NotSupported, Breach, or InputError if there is no connection to be had.
  [[nodiscard]] Connection connect(const Trial& trial);
  /// `next_psn` is what the stack expects next, if that is known.
  void disconnect(std::optional<roce::Psn> next_psn);
  /// Null if the user has given no command.
  [[nodiscard]] Agent* agent() const { return agent_.get(); }

  Link& link;
  const Settings settings;

 private:
  void require_support(const Trial& trial) const;
  void connect_by_agent(const Trial& trial, Connection& connection);
  void connect_by_manager(Connection& connection);

  std::unique_ptr<Agent> agent_;
  std::uint32_t connection_count_ = 0;
  std::optional<roce::Psn> fixed_psn_;
  std::function<void()> hang_up_;
};

}  // namespace fabscope::conform
