// Whether the bytes of each transfer arrive, where they should and in time.

#include <algorithm>

#include "core/transports/scif/rules/facts.h"
#include "core/transports/scif/rules/rules.h"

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

class TransferRules final : public Judge {
 public:
  explicit TransferRules(const Court& court) : Judge(court) {
    on(own(Action::created), &Facts::made<TransferCreation>, &TransferRules::begin);
    on(own(Action::created), &Facts::made<MmapCreation>, &TransferRules::check_mapping);
    on(own(Action::dma_write), &TransferRules::note_write);
    on(own(Action::injected).named(names::hold_dma),
       [this](const Event& event) { held_.insert(event.object); });
    for (const std::string_view copy :
         {names::writeto, names::readfrom, names::vwriteto, names::vreadfrom})
      on(own(Action::called).named(copy), &TransferRules::note_call);
    on(own(Action::returned), &TransferRules::check_return);
    on(own(Action::delivered).named(names::piece), &TransferRules::transfer_at,
       &TransferRules::check_piece);
    on(own(Kind::message).named(names::nodemsg), &TransferRules::note_proxy);
    for (const std::string_view fence : {names::mark, names::signal}) {
      on(own(Action::sent).named(fence),
         [this](const Event& event) { fences_[fence_of(event)] = event.seq; });
      on(own(Action::delivered).named(fence), &TransferRules::check_fence);
      on(own(Action::dropped).named(fence),
         [this](const Event& event) { fences_.erase(fence_of(event)); });
    }
    on(own(Action::changed).named(names::aborted), &TransferRules::transfer_at,
       &TransferRules::note_abort);
    on(own(Action::destroyed), &TransferRules::end);
    on(machine_becomes(machine_state::idle), &Facts::all_awake, &TransferRules::check_all_landed);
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

  Transfer* transfer_at(const Event& event) { return entry_or_null(transfers_, event.object); }

  void check_mapping(const Event& event, const MmapCreation& made) const {
    std::ignore =
        resolve(event, made.endpoint, Part::peer_window, {made.offset, made.size}, made.protection);
  }

  void note_write(const Event& event) {
    const auto access = event.as<DmaAccess>();
    last_write_ = {access.address, access.size};
  }

  void check_all_landed(const Event& event, const Facts& /*facts*/) {
    for (const auto& [id, transfer] : std::exchange(transfers_, {}))
      report(data_lost, {event.seq, id}, transfer.driver, "{} of {} bytes never land",
             transfer.size - transfer.landed, transfer.size);
  }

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
    report(outside_window, event, "offset {:#x} is in no {} window that allows it",
           range.start + done, part == Part::self_window ? "local" : "remote");
    return {};
  }

  void begin(const Event& event, const TransferCreation& made) {
    const ObjectId endpoint = made.parent;
    const std::uint64_t size = made.size;
    const Span local{made.local_offset, size};
    const Span remote{made.remote_offset, size};
    const bool writes = (made.mode & TransferCreation::writes) != 0;
    Transfer transfer{endpoint, event.actor, size};
    transfer.target = resolve(event, endpoint, Part::peer_window, remote,
                              writes ? flag::prot_write : flag::prot_read);
    if ((made.mode & TransferCreation::is_virtual) == 0)
      transfer.source = resolve(event, endpoint, Part::self_window, local,
                                writes ? flag::prot_read : flag::prot_write);
    if (!writes) std::swap(transfer.source, transfer.target);
    const std::uint64_t start = writes ? remote.start : local.start;
    if (made.ordered)
      transfer.tail = std::max(start, (start + size - 1) / cache_line * cache_line) - start;
    transfers_[event.object] = std::move(transfer);
    if (Call* call = entry_or_null(calls_, event.thread); call != nullptr && call->remote == remote)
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
    const auto piece = event.as<PieceLanding>();
    const std::uint64_t position = piece.position;
    const std::uint64_t size = piece.size;
    const auto next = transfer.pieces.lower_bound(position);
    const bool again = (next != transfer.pieces.end() && next->first < position + size) ||
                       (next != transfer.pieces.begin() && std::prev(next)->second > position);
    std::string_view problem;
    if (again || position + size > transfer.size)
      problem = "land twice, or past the end";
    else if (last_write_.size != size || !lies_at(transfer.target, position, last_write_))
      problem = "land in the wrong place";
    else if (!lies_at(transfer.source, position, {piece.source, size}))
      problem = "come from the wrong place";
    else if (piece.source_crc != piece.landed_crc)
      problem = "have changed on their way";
    if (!problem.empty())
      report(data_lost, event, "the {} bytes at {} {}", size, position, problem);
    transfer.pieces[position] = position + size;
    transfer.landed += size;
    if (!transfer.tail) return;
    if (position + size <= *transfer.tail)
      transfer.landed_before_tail += size;
    else if (transfer.landed_before_tail < *transfer.tail)
      report(fence_early, event,
             "the last cache line of an ordered transfer lands ahead of {} bytes",
             *transfer.tail - transfer.landed_before_tail);
  }

  void note_proxy(const Event& event) {
    if (Call* call = entry_or_null(calls_, event.thread)) call->proxied = true;
  }

  static Fence fence_of(const Event& event) {
    return {event.object, event.name == names::signal, event.as<FenceNumber>().number};
  }

  void check_fence(const Event& event) {
    const std::uint64_t number = event.as<FenceNumber>().number;
    if (lossy_.contains(event.object))
      report(fence_early, event, "{} {} is reached although earlier bytes were given up",
             event.name, number);
    const auto queued = fences_.extract(fence_of(event));
    if (!queued) return;
    for (const auto& [id, transfer] : transfers_) {
      const Object* object = state_.find(id);
      if (transfer.endpoint == event.object && object != nullptr &&
          object->created < queued.mapped())
        report(fence_early, event, event.actor,
               fmt::format("{} {} is reached while {} earlier bytes have yet to land", event.name,
                           number, transfer.size - transfer.landed),
               {id});
    }
  }

  void note_call(const Event& event) {
    const auto copy = event.by_name<CopyArguments>();
    calls_[event.thread] = {{copy.remote_offset, copy.size},
                            (copy.flags & (flag::sync | flag::use_cpu)) != 0};
  }

  void check_return(const Event& event) {
    const auto entry = calls_.extract(event.thread);
    if (entry.empty() || event.as<CallReturn>().result != 0) return;
    const Call& call = entry.mapped();
    const bool missing = call.transfer == ObjectId::none && !call.proxied;
    const Facts::Endpoint* endpoint = entry_or_null(facts_.endpoints, event.object);
    if (endpoint != nullptr && (missing || (call.waits && transfers_.contains(call.transfer))))
      report(data_lost, {event.seq, event.object}, endpoint->driver, "{} succeeds {}", event.name,
             missing ? "without a transfer of its range" : "before its bytes have landed");
  }

  void note_abort(const Event& event, Transfer& transfer) {
    transfer.aborted = true;
    lossy_.insert(transfer.endpoint);
    const Facts::Endpoint* endpoint = entry_or_null(facts_.endpoints, transfer.endpoint);
    const bool needless =
        endpoint != nullptr && facts_.intact(endpoint->link) && !held_.contains(endpoint->driver);
    report(needless ? needless_abort : transfer_aborted, event, "{} of {} bytes will not land",
           transfer.size - transfer.landed, transfer.size);
  }

  void end(const Event& event) {
    if (facts_.endpoints.contains(event.object))
      fences_.erase(fences_.lower_bound({event.object, false, 0}),
                    fences_.upper_bound({event.object, true, UINT64_MAX}));
    lossy_.erase(event.object);
    const auto entry = transfers_.extract(event.object);
    if (!entry.empty() && !entry.mapped().aborted && entry.mapped().landed < entry.mapped().size)
      report(data_lost, event, "a transfer of {} bytes ends after {}", entry.mapped().size,
             entry.mapped().landed);
  }

  const Facts& facts_ = facts<Facts>();
  std::map<ObjectId, Transfer> transfers_;
  std::map<ObjectId, Call> calls_;
  std::map<Fence, Seq> fences_;
  std::set<ObjectId> held_;
  std::set<ObjectId> lossy_;  ///< Endpoints with an aborted transfer.
  Span last_write_;
};

}  // namespace

RuleSet transfer_rules() {
  return {{&outside_window, &data_lost, &fence_early, &transfer_aborted, &needless_abort},
          make_judge<TransferRules>,
          transport_name};
}

}  // namespace fabscope::scif
