#pragma once

#include <deque>

#include "core/transports/btl/model/fifo.h"
#include "core/transports/btl/model/fragment.h"
#include "core/transports/btl/model/pool.h"
#include "core/transports/btl/wire/events.h"

namespace fabscope::btl {

inline constexpr std::string_view ack_dropped_defect = "btl.ack-dropped";
inline constexpr std::string_view null_buffer_defect = "btl.null-buffer";
inline constexpr std::string_view always_swaps_defect = "btl.always-swaps";
inline constexpr std::string_view shared_status_defect = "btl.shared-status";

class Host;

/// A module and its one endpoint.
class Endpoint final : public Resource {
 public:
  static constexpr std::string_view type_name = "btl.endpoint";
  enum class State : std::uint8_t { created, active, closed };
  using Receiver = std::function<Task<>(Endpoint&, Tag, ByteView payload)>;

  /// How long a put waits for its status word.
  static constexpr Time put_timeout = std::chrono::seconds(1);

  struct Setup {
    std::string_view name;
    Parameters parameters;
    std::string local_device;
    std::string remote_device;
  };

  Endpoint(Host& starter, Setup setup);

  /// If it fails, the endpoint is closed and `obstacle` says why.
  Result init();
  /// Does nothing, as upstream.
  static Result fini() { return Result::success; }
  /// The module's finalize. It destroys the pools, and neither drains nor tells the peer.
  void finalize();

  Result register_receiver(Tag tag, Receiver receiver);

  // Each gives null if it fails. `name` is for the trace.
  FragmentPtr alloc(std::size_t size, std::string_view name);
  FragmentPtr prepare_src(const UserData& data, std::size_t reserve, std::string_view name);
  FragmentPtr prepare_dst(const UserData& data, std::string_view name);
  Result free(Fragment& fragment);

  Result send(Fragment& fragment, Tag tag);
  /// Handles at most one entry, and gives how many. It does nothing during a put or another call.
  Task<int> progress();
  [[nodiscard]] bool has_work() const;

  [[nodiscard]] RemoteSegment segment_of(const Fragment& target) const;
  Task<Result> put(Fragment& source, RemoteSegment target);
  static Result get() { return Result::not_implemented; }

  void observe(const Adapter::Landing& landing);
  /// Writes any entry, taking no credit for it, as a faulty BTL might.
  Result forge_entry(std::uint64_t value);

  [[nodiscard]] State state() const { return state_; }
  [[nodiscard]] bool active() const { return state_ == State::active; }
  [[nodiscard]] Obstacle obstacle() const { return obstacle_; }
  [[nodiscard]] std::size_t fragment_base() const {
    return sma::fragment_base(parameters.recv_queue_len);
  }
  [[nodiscard]] std::size_t eager_limit() const {
    return parameters.first_frag_size - header::size;
  }
  [[nodiscard]] std::size_t max_payload() const { return parameters.max_send_size - header::size; }
  [[nodiscard]] const SendFifo& send_fifo() const { return send_fifo_; }
  [[nodiscard]] const ReceiveFifo& recv_fifo() const { return recv_fifo_; }
  [[nodiscard]] std::uint64_t send_count() const { return last_cookie_; }
  [[nodiscard]] std::uint64_t ack_count() const { return ack_count_; }

  /// The simulation around it. Nothing that it tells the host reaches the peer's BTL.
  Host& host;
  Adapter& adapter;
  const Parameters parameters;
  const std::string local_device;
  const std::string remote_device;

 private:
  struct Registered {
    Subject callback;
    Receiver receiver;
  };

  std::optional<Obstacle> set_up();
  bool create_pools();
  Pool& pool_of(FragmentType type);
  Pool& buffers_of(FragmentType type);
  FragmentPtr take(FragmentType type, std::size_t size, std::string_view name);
  void discard(Fragment& fragment);
  void lend(Fragment& fragment);
  Task<> complete(FragmentPtr fragment);

  [[nodiscard]] std::optional<Flaw> read_fragment(std::uint64_t offset, Bytes& bytes) const;
  Task<> handle_send(std::uint64_t offset);
  Task<> handle_ack(std::uint64_t cookie);
  void refuse(Flaw flaw);
  void write_acks();

  [[nodiscard]] DmaRequest describe_put(const Fragment& source, const RemoteSegment& target) const;
  Task<bool> run_put(const DmaRequest& request);

  Tracer& tracer_ = adapter.machine.tracer;
  State state_ = State::created;
  Obstacle obstacle_ = Obstacle::open_failed;
  SendFifo send_fifo_{adapter};
  ReceiveFifo recv_fifo_{adapter};
  FragmentArea area_;
  Pool eager_buffers_{tracer_, adapter.node.memory};
  Pool max_buffers_{tracer_, adapter.node.memory};
  Pool eager_fragments_{tracer_, adapter.node.memory};
  Pool max_fragments_{tracer_, adapter.node.memory};
  Pool dma_fragments_{tracer_, adapter.node.memory};
  std::map<Tag, Registered> receivers_;
  std::map<ObjectId, FragmentPtr> fragments_;
  std::map<std::uint64_t, FragmentPtr> in_flight_;  ///< By cookie.
  std::deque<Word> unwritten_acks_;
  std::uint64_t last_cookie_ = 0;
  std::uint64_t ack_count_ = 0;
  bool in_progress_ = false;
  bool in_put_ = false;
  WaitQueue put_waiters_;
};

}  // namespace fabscope::btl
