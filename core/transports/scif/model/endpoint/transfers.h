#pragma once

#include "core/transports/scif/model/endpoint/windows.h"
#include "core/transports/scif/model/link/dma.h"

namespace fabscope::scif {

/// An endpoint's remote memory access: copies, fences and signals.
class Transfers : Immovable {
 public:
  struct Copy {
    bool writes = false;
    std::optional<UserMemory> memory;  ///< For the `v` forms, in place of `local_offset`.
    std::uint64_t local_offset = 0;
    Range remote;
    std::uint32_t flags = 0;
    Hold hold;                        ///< Of its DMA.
    bool is_last_piece_free = false;  ///< The hold spares that one.
  };
  struct Signal {
    std::uint64_t offset = 0;
    std::uint64_t value = 0;
  };

  explicit Transfers(Endpoint& endpoint);

  /// `scif_readfrom`, `scif_writeto` and their `v` forms.
  Task<std::int64_t> copy(Copy request);
  /// Gives the mark, or a negative errno.
  Task<std::int64_t> fence_mark(std::uint32_t flags);
  Task<std::int64_t> fence_wait(std::uint64_t mark);
  Task<std::int64_t> fence_signal(Signal local, Signal remote, std::uint32_t flags);
  static Task<> handle(Driver& driver, Peer& from, Message message);

  /// The word that the peer sets when a proxy DMA has ended, if this connection can have one.
  BusAddress proxy_status();
  void drop_cache();
  void free_proxy_status() { driver_.withdraw(proxy_status_); }

  DmaChannel channel;
  std::optional<std::uint64_t> latest_mark;
  unsigned queued_waits = 0;  ///< The peer's WAITs that are not yet answered.

 private:
  static constexpr std::size_t mark_slots = 128;

  [[nodiscard]] bool on_host_loopback() const;
  Task<std::int64_t> do_copy(Copy request);
  /// Queues the copy, or makes it at once by the processor.
  int start(const Copy& request, const Lookup& remote);
  int pin_temporary(const Copy& request, Lookup& local, std::function<void(bool)>& unpin);
  void queue(const Copy& request, std::vector<Piece> pieces);
  [[nodiscard]] bool can_proxy(const Copy& request) const;
  /// False if the caller has to read by itself after all.
  Task<bool> proxy(Copy request);
  void serve_proxy(const Message& message);

  std::int64_t put_mark();
  Task<int> await_mark(std::uint64_t mark, bool interruptible);
  int put_signal(Part part, Signal signal);
  /// Calls `write` once what is queued now has landed.
  void after_queue(std::function<void()> write);
  Task<std::int64_t> do_mark(std::uint32_t flags);
  Task<std::int64_t> do_wait(std::uint64_t mark);
  Task<std::int64_t> do_signal(Signal local, Signal remote, std::uint32_t flags);
  Task<int> ask_for_signal(Opcode uop, Signal signal);
  static Task<> serve_wait(std::shared_ptr<Endpoint> endpoint, Message message, BlockPtr record);
  /// Nothing if the reply comes later, or never.
  std::optional<Message> serve(const Message& message);

  Endpoint& endpoint_;
  Driver& driver_;
  std::set<std::uint64_t> pending_marks_;
  std::uint64_t mark_count_ = 0;
  std::uint64_t signal_count_ = 0;
  std::vector<WindowPtr> cache_;
  Exposed proxy_status_;
  bool proxy_broken_ = false;  ///< After a timeout, a late status could end another wait.
};

}  // namespace fabscope::scif
