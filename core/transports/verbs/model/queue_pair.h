#pragma once

#include "core/sim/hold.h"
#include "core/transports/roce/model/queue_pair.h"
#include "core/transports/verbs/model/completion_queue.h"

namespace fabscope::verbs {

/// A queue pair as the verbs interface has it: states, work queues and completions around RoCE's
/// protocol engine. queue_pair.cpp has the caller's side, and queue_pair_work.cpp the engine's.
class QueuePair final : public VerbsObject, public roce::WorkQueues, roce::RemoteMemory {
 public:
  static constexpr std::string_view type_name = "verbs.qp";

  struct Setup {
    QpType type = QpType::rc;
    std::shared_ptr<ProtectionDomain> domain;
    std::shared_ptr<CompletionQueue> send_cq;
    std::shared_ptr<CompletionQueue> receive_cq;
    std::shared_ptr<SharedReceiveQueue> srq;
    QueueLimits send;
    QueueLimits receive;
    bool signals_all = false;
  };
  struct Post {
    SendRequest request;
    std::vector<Sge> sges;
    Bytes inline_data;
    std::optional<Checksums> checksums;  ///< Of its buffers, as they were when it was posted.
    std::uint64_t landing_count = 0;     ///< The adapter's, at some time before those were taken.
    Hold start_hold;                     ///< The adapter does not look at it, nor at any after it.
    Hold completion_hold;                ///< Its completion waits, and so do those after it.
  };

  static Made<QueuePair> create(Subject parent, const Setup& setup);
  QueuePair(Subject parent, Setup wanted);

  int modify(const QpAttributes& change, const AddressVector& vector);
  /// It is refused unless there is room for `batch_size` requests. The adapter may not notice it
  /// before the doorbell.
  int post_send(Post post, std::uint64_t batch_size = 1);
  void ring_doorbell();
  /// After a hold has been released.
  void resume();
  /// The peer answers the next message that needs a receive with an RNR NAK.
  void make_peer_unready() const;
  int post_receive(ReceiveRequest request);
  /// Puts it into error for a fault of the adapter's, with an event.
  void abort();

  [[nodiscard]] QpState state() const { return attributes_.state; }
  [[nodiscard]] const QpAttributes& attributes() const { return attributes_; }
  [[nodiscard]] const AddressVector& address_vector() const { return vector_; }
  [[nodiscard]] const QueueLimits& send_limits() const { return send_ring_->limits(); }
  [[nodiscard]] QueueLimits receive_limits() const;
  /// The `wr_id` of an outstanding send that has that lkey.
  [[nodiscard]] std::optional<std::uint64_t> request_with(Key key) const;

  void abandon() override;

  const Setup setup;
  const Qpn number;

 private:
  struct Send : Post {
    roce::Destination destination;
    std::optional<Status> failure;

    [[nodiscard]] bool is_signalled() const { return request.has_flag(send_flag::signaled); }
  };

  void make_rings();
  void destroy_rings();
  void reset();
  void enter_state();
  void note_drained();
  [[nodiscard]] ReceiveQueue& receives() { return setup.srq ? setup.srq->queue : own_receives_; }
  void dismantle() override;

  [[nodiscard]] std::optional<Violation> check_length(const Send& send) const;
  void check_unchanged(const Send& send, ByteView payload);
  bool gather(const Send& send, Bytes& payload);
  bool scatter(const ProtectionDomain& domain, std::uint64_t id, std::span<const Sge> sges,
               std::size_t offset, ByteView bytes);
  /// Emits why not, if the request may not use that range.
  bool may_use(const ProtectionDomain& domain, std::uint64_t id, const Sge& range,
               std::uint32_t rights);
  /// Passes on those that are not held, or all.
  void deliver_completions(bool ignores_holds);
  void complete_receive(Completion completion, bool is_solicited);
  void note_traffic();
  /// The one that it is connected to, if that exists.
  [[nodiscard]] QueuePair* peer() const;
  bool waits_for_receiver(const Send& send);

  Fetch fetch_send(Bytes& payload) override;
  [[nodiscard]] roce::WorkRequest fetched_request() const override;
  bool store_response(std::size_t offset, ByteView bytes) override;
  void send_done(Status status) override;
  Receive fetch_receive() override;
  bool store(std::size_t offset, ByteView bytes) override;
  void receive_done(Status status, std::size_t size) override;
  void arrived(const roce::Arrival& message) override;
  void refused(std::uint8_t syndrome) override;
  void failed() override;
  [[nodiscard]] bool takes_send_with_immediate() const override { return true; }
  roce::RemoteMemory* remote_memory() override { return this; }
  std::optional<BusAddress> admit(const roce::Target& target, std::uint32_t right) override;
  [[nodiscard]] std::uint32_t max_read_size() const override { return limit::message_size; }

  std::unique_ptr<roce::QueuePair> engine_;
  QpAttributes attributes_;
  AddressVector vector_;
  bool has_had_traffic_ = false;

  std::shared_ptr<WorkRing> send_ring_;
  std::deque<Send> sends_;         ///< Those that have not completed.
  std::size_t fetched_count_ = 0;  ///< Of those.
  std::size_t reading_count_ = 0;  ///< Of the fetched ones that are READs or atomics.
  /// Of the sends that have completed with no completion, since the last that had one.
  std::uint32_t silent_count_ = 0;
  std::size_t receive_user_count_ = 0;  ///< Of the fetched ones that use up a receive.
  std::deque<std::pair<Completion, Hold>> completions_;  ///< Of sends, on their way to the queue.
  bool is_unready_ = false;
  bool is_doorbell_pending_ = false;
  std::unique_ptr<Timer> patience_;  ///< Runs while a send waits for its receiver.
  bool is_out_of_patience_ = false;

  ReceiveQueue own_receives_;
  std::optional<ReceiveRequest> receive_;  ///< The one that a message is using.
};

}  // namespace fabscope::verbs
