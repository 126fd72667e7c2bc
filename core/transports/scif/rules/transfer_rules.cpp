// Whether the bytes of each transfer arrive, where they should and in time.

#include <algorithm>

#include "core/transports/scif/rules/watch.h"

namespace fabscope::scif {
namespace {

constexpr Rule outside_window{
    "scif.outside-window", Severity::error, "A transfer or mapping reaches past its windows",
    "Every byte must lie in a listed window that has the protection needed: WRITE where bytes "
    "land, READ where they come from."};
constexpr Rule data_lost{
    "scif.data-lost", Severity::error, "The bytes of a transfer do not arrive as they were read",
    "Each byte must land once, at the address that its offset stands for, with the value that was "
    "read at the source. A call with SYNC or USECPU must not return before that."};
constexpr Rule fence_early{
    "scif.fence-early", Severity::error, "A fence, signal or last cache line overtakes data",
    "A reader takes each of them to mean that all earlier bytes are in place. Look for a missing "
    "barrier among the DMA descriptors."};
constexpr Rule transfer_aborted{
    "scif.transfer-aborted", Severity::warning, "A transfer is given up with bytes yet to land",
    "Its call has already returned. The peer's node was removed, or the DMA engine made no "
    "progress for five seconds while a window was waiting to be released."};
constexpr Rule needless_abort{
    "scif.needless-abort", Severity::error, "A transfer is given up for no reason",
    "Both nodes are up and the DMA engine was never held, so the bytes could have landed.",
    Premise::honest_peers};

class TransferRules final : public Watch {
 public:
  using Watch::Watch;

  void see(const Event& event) override {
    const std::optional<Part> part = created_part(event);
    if (part == Part::transfer) begin(event);
    if (part == Part::mmap)
      std::ignore =
          resolve(event, event.object_at(mmap_creation::endpoint), Part::peer_window,
                  {event.values[mmap_creation::offset], event.values[mmap_creation::size]},
                  event.values[mmap_creation::protection]);
    switch (event.action) {
      case Action::dma_write:
        last_write_ = {event.values[mapping_use::address], event.values[mapping_use::size]};
        break;
      case Action::injected:
        if (event.name == names::hold_dma) held_.insert(event.object);
        break;
      case Action::called: note_call(event); break;
      case Action::returned: check_return(event); break;
      case Action::sent:
      case Action::dropped:
      case Action::delivered: track_message(event); break;
      case Action::changed: note_abort(event); break;
      case Action::destroyed: end(event); break;
      default: break;
    }
  }

  void on_idle(const Event& event) override {
    for (const auto& [id, transfer] : std::exchange(transfers_, {}))
      charge(
          data_lost, event, id, transfer.driver,
          fmt::format("{} of {} bytes never land", transfer.size - transfer.landed, transfer.size));
  }

 private:
  struct Span {
    std::uint64_t start = 0;
    std::uint64_t size = 0;

    bool operator==(const Span&) const = default;
  };
  /// Bus addresses, by their position in the transfer.
  using Spans = std::map<std::uint64_t, Span>;

  struct Transfer {
    ObjectId endpoint = ObjectId::none;
    ObjectId driver = ObjectId::none;
    std::uint64_t size = 0;
    Spans source;
    Spans target;
    std::optional<std::uint64_t> tail;  ///< Where an ordered one's last cache line starts.
    std::map<std::uint64_t, std::uint64_t> pieces;
    std::uint64_t landed = 0;
    std::uint64_t landed_before_tail = 0;
    bool aborted = false;
  };
  struct Call {
    Span remote;
    bool waits = false;
    bool proxied = false;
    ObjectId transfer = ObjectId::none;
  };
  /// An endpoint, whether it is a signal, and its number.
  using Fence = std::tuple<ObjectId, bool, std::uint64_t>;

  [[nodiscard]] Spans resolve(const Event& event, ObjectId endpoint, Part part, Span range,
                              std::uint64_t protection) const {
    Spans spans;
    std::uint64_t done = 0;
    for (const auto& [id, window] : facts_.listed(endpoint, part, range.start, range.size)) {
      const std::uint64_t skipped = range.start + done - window->offset;
      if (skipped >= window->size() || (window->protection & protection) != protection) break;
      const std::uint64_t size = std::min(range.size - done, window->size() - skipped);
      spans[done] = {window->address + skipped, size};
      done += size;
    }
    if (done == range.size) return spans;
    judge_.report(outside_window, event,
                  fmt::format("offset {:#x} is in no {} window that allows it", range.start + done,
                              part == Part::self_window ? "local" : "remote"));
    return {};
  }

  void begin(const Event& event) {
    const ObjectId endpoint = event.object_at(creation::parent);
    const std::uint64_t size = event.values[transfer_creation::size];
    const Span local{event.values[transfer_creation::local_offset], size};
    const Span remote{event.values[transfer_creation::remote_offset], size};
    const bool writes = (event.values[transfer_creation::mode] & transfer_creation::writes) != 0;
    Transfer transfer{endpoint, event.actor, size};
    transfer.target = resolve(event, endpoint, Part::peer_window, remote,
                              writes ? flag::prot_write : flag::prot_read);
    if ((event.values[transfer_creation::mode] & transfer_creation::is_virtual) == 0)
      transfer.source = resolve(event, endpoint, Part::self_window, local,
                                writes ? flag::prot_read : flag::prot_write);
    if (!writes) std::swap(transfer.source, transfer.target);
    const std::uint64_t start = writes ? remote.start : local.start;
    if (event.values[transfer_creation::ordered] != 0)
      transfer.tail = std::max(start, (start + size - 1) / cache_line * cache_line) - start;
    transfers_[event.object] = std::move(transfer);
    if (Call* call = entry_of(calls_, event.thread); call != nullptr && call->remote == remote)
      call->transfer = event.object;
  }

  /// Whether the piece is at its place. No spans stand for a caller's own memory.
  static bool lies_at(const Spans& spans, std::uint64_t position, Span piece) {
    const auto after = spans.upper_bound(position);
    if (after == spans.begin()) return spans.empty();
    const auto& [first, span] = *std::prev(after);
    return piece.start == span.start + (position - first) &&
           position - first + piece.size <= span.size;
  }

  void check_piece(const Event& event, Transfer& transfer) const {
    const std::uint64_t position = event.values[piece::position];
    const std::uint64_t size = event.values[piece::size];
    const auto next = transfer.pieces.lower_bound(position);
    const bool again = (next != transfer.pieces.end() && next->first < position + size) ||
                       (next != transfer.pieces.begin() && std::prev(next)->second > position);
    std::string_view problem;
    if (again || position + size > transfer.size)
      problem = "land twice, or past the end";
    else if (last_write_.size != size || !lies_at(transfer.target, position, last_write_))
      problem = "land in the wrong place";
    else if (!lies_at(transfer.source, position, {event.values[piece::source], size}))
      problem = "come from the wrong place";
    else if (event.values[piece::source_crc] != event.values[piece::landed_crc])
      problem = "have changed on their way";
    if (!problem.empty())
      judge_.report(data_lost, event,
                    fmt::format("the {} bytes at {} {}", size, position, problem));
    transfer.pieces[position] = position + size;
    transfer.landed += size;
    if (!transfer.tail) return;
    if (position + size <= *transfer.tail)
      transfer.landed_before_tail += size;
    else if (transfer.landed_before_tail < *transfer.tail)
      judge_.report(
          fence_early, event,
          fmt::format("the last cache line of an ordered transfer lands ahead of {} bytes",
                      *transfer.tail - transfer.landed_before_tail));
  }

  void track_message(const Event& event) {
    if (Transfer* transfer = entry_of(transfers_, event.object)) check_piece(event, *transfer);
    if (Call* call = entry_of(calls_, event.thread);
        call != nullptr && event.name == names::nodemsg)
      call->proxied = true;
    if (event.name != names::mark && event.name != names::signal) return;
    const Fence fence{event.object, event.name == names::signal, event.values[0]};
    if (event.action == Action::sent) {
      fences_[fence] = event.seq;
      return;
    }
    if (event.action == Action::delivered && lossy_.contains(event.object))
      judge_.report(fence_early, event,
                    fmt::format("{} {} is reached although earlier bytes were given up", event.name,
                                event.values[0]));
    const Seq* queued = entry_of(fences_, fence);
    if (queued == nullptr) return;
    for (const auto& [id, transfer] : transfers_) {
      const Object* object = state_.find(id);
      if (event.action == Action::delivered && transfer.endpoint == event.object &&
          object != nullptr && object->created < *queued)
        judge_.report(fence_early, Evidence::of(event), event.actor,
                      fmt::format("{} {} is reached while {} earlier bytes have yet to land",
                                  event.name, event.values[0], transfer.size - transfer.landed),
                      {id});
    }
    fences_.erase(fence);
  }

  void note_call(const Event& event) {
    const std::optional<std::uint64_t> offset = event.value("roffset");
    const std::optional<std::uint64_t> size = event.value("bytes");
    if (offset && size)
      calls_[event.thread] = {
          {*offset, *size}, (event.value("flags").value_or(0) & (flag::sync | flag::use_cpu)) != 0};
  }

  void check_return(const Event& event) {
    const auto entry = calls_.extract(event.thread);
    if (entry.empty() || event.values[call_return::result] != 0) return;
    const Call& call = entry.mapped();
    const bool missing = call.transfer == ObjectId::none && !call.proxied;
    const Facts::Endpoint* endpoint = entry_of(facts_.endpoints, event.object);
    if (endpoint != nullptr && (missing || (call.waits && transfers_.contains(call.transfer))))
      charge(data_lost, event, event.object, endpoint->driver,
             fmt::format(
                 "{} succeeds {}", event.name,
                 missing ? "without a transfer of its range" : "before its bytes have landed"));
  }

  void note_abort(const Event& event) {
    Transfer* transfer = entry_of(transfers_, event.object);
    if (transfer == nullptr || event.name != names::aborted) return;
    transfer->aborted = true;
    lossy_.insert(transfer->endpoint);
    const Facts::Endpoint* endpoint = entry_of(facts_.endpoints, transfer->endpoint);
    const bool needless =
        endpoint != nullptr && facts_.intact(endpoint->link) && !held_.contains(endpoint->driver);
    judge_.report(needless ? needless_abort : transfer_aborted, event,
                  fmt::format("{} of {} bytes will not land", transfer->size - transfer->landed,
                              transfer->size));
  }

  void end(const Event& event) {
    if (facts_.endpoints.contains(event.object))
      fences_.erase(fences_.lower_bound({event.object, false, 0}),
                    fences_.upper_bound({event.object, true, UINT64_MAX}));
    lossy_.erase(event.object);
    const auto entry = transfers_.extract(event.object);
    if (!entry.empty() && !entry.mapped().aborted && entry.mapped().landed < entry.mapped().size)
      judge_.report(data_lost, event,
                    fmt::format("a transfer of {} bytes ends after {}", entry.mapped().size,
                                entry.mapped().landed));
  }

  std::map<ObjectId, Transfer> transfers_;
  std::map<ObjectId, Call> calls_;
  std::map<Fence, Seq> fences_;
  std::set<ObjectId> held_;
  std::set<ObjectId> lossy_;  ///< Endpoints with an aborted transfer.
  Span last_write_;
};

}  // namespace

WatchSet transfer_rules() {
  return {{&outside_window, &data_lost, &fence_early, &transfer_aborted, &needless_abort},
          make_watch<TransferRules>};
}

}  // namespace fabscope::scif
