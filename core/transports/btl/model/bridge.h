#pragma once

#include "core/transports/btl/model/component.h"
#include "core/transports/btl/model/endpoint.h"

namespace fabscope::btl {

class Bridge;

/// One end of a bridge: the adapter, and the MPI process that starts the BTL and polls it.
class Host final : Immovable {
 public:
  Host(Bridge& bridge, Machine& machine, const Adapter::Setup& setup, const Parameters& parameters);

  /// Component start-up, `add_procs` and endpoint init. An unreachable peer is no error, but
  /// leaves no endpoint.
  Result start(std::string_view name, std::uint32_t affinity);
  void finalize();
  /// Whether a loop calls progress whenever there is something to do.
  void set_polling(bool polling);

  /// Its lookups are traced on this side, whichever host they are made for.
  [[nodiscard]] Component component(std::string_view host);
  /// Null before `start`.
  [[nodiscard]] const std::shared_ptr<Endpoint>& endpoint() const { return endpoint_; }
  [[nodiscard]] bool active() const { return endpoint_ && endpoint_->active(); }
  [[nodiscard]] Host& peer() const;
  [[nodiscard]] Bridge& bridge() const { return bridge_; }

  /// A progress call may now find something to do.
  void work_possible();
  void message_sent();

  Adapter adapter;

 private:
  [[nodiscard]] Component::Processor processor() const;
  [[nodiscard]] Bytes published() const;
  /// The SENDs for which the peer has written no ACK.
  [[nodiscard]] std::uint64_t unanswered_count() const;
  Result refuse(Obstacle obstacle, Result result);
  void introduce(const Endpoint& other);
  void land(const Adapter::Landing& landing);
  Task<> poll();

  Bridge& bridge_;
  Parameters parameters_;
  std::uint32_t affinity_ = 1;
  std::shared_ptr<Endpoint> endpoint_;
  bool polling_ = true;
  Thread poller_;
};

/// Two hosts joined by an Axon bridge, and the configuration files that both read.
class Bridge final : public Resource {
 public:
  static constexpr std::string_view type_name = "btl.bridge";

  struct End {
    Node* node;
    std::endian order;
    Parameters parameters;
  };

  /// The files start with a record for CPU 0 of each host, and one for the bridge.
  Bridge(Machine& machine, std::string_view name, const End& near_end, const End& far_end);

  /// An entry was lost or refused. The BTL cannot recover, so both sides halt and owe nothing more.
  void lose_step();

  Host near;
  Host far;
  ConfigFiles files;
  std::uint32_t age = 0;  ///< The entries that each new FIFO has had.
  /// The actor that forged writes are due to, so that both BTLs stay under test.
  ObjectId rogue = ObjectId::none;

 private:
  bool in_step_ = true;
};

}  // namespace fabscope::btl
