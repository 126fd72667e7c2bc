// Follows each message from its SMA buffer to its completion.

#include <algorithm>
#include <deque>
#include <set>

#include "core/transports/btl/rules/facts.h"
#include "core/transports/btl/rules/rules.h"

namespace fabscope::btl {
namespace {

constexpr Rule bad_buffer{
    "btl.bad-buffer", Severity::error, "A fragment is not written to a buffer taken for it",
    "Header and payload have to start an SMA buffer that the sender took from its pool, and fit in "
    "it. Anywhere else they may destroy another message."};
constexpr Rule buffer_reused{
    "btl.buffer-reused", Severity::error, "A posted SMA buffer is written or given back",
    "The receiver reads it in place, at any time until the sender has processed its ACK."};
constexpr Rule bad_send{"btl.bad-send", Severity::error,
                        "A SEND entry does not point to a newly filled buffer",
                        "The receiver would deliver stale or arbitrary bytes. Check the entry's "
                        "byte order: it has to be the reader's."};
constexpr Rule entry_before_data{
    "btl.entry-before-data", Severity::error, "A SEND entry lands before its fragment",
    "The receiver may read the old header. A write barrier belongs between the two."};
constexpr Rule wrong_payload{
    "btl.wrong-payload", Severity::error,
    "A receiver gets another tag or other bytes than were sent",
    "Look for a second write to the buffer, and at the byte order of the length."};
constexpr Rule unknown_tag{"btl.unknown-tag", Severity::error,
                           "A message has a tag that the receiver did not register",
                           "Upstream calls a null pointer. The reference delivers nothing and "
                           "writes no ACK, so the send never completes."};
constexpr Rule entry_refused{"btl.entry-refused", Severity::warning,
                             "An entry is consumed and not acted on",
                             "Its offset, length, tag or cookie cannot be right. Upstream trusts "
                             "all four. The reference runs no callback and writes no ACK.",
                             Premise::honest_peers};
constexpr Rule bad_ack{
    "btl.bad-ack", Severity::error, "An ACK is not the one that is owed next",
    "Each delivered SEND gets one ACK, in order, after its callback has returned. Any other lets "
    "the sender reuse a buffer too early. A SEND entry in the wrong byte order also reads as one."};
constexpr Rule ack_missing{"btl.ack-missing", Severity::error,
                           "A message gets no ACK although one could be written",
                           "Its sender keeps a fragment, a buffer and a credit for ever. An ACK "
                           "that a full FIFO refuses has to be kept, and tried again."};
constexpr Rule wrong_completion{
    "btl.wrong-completion", Severity::error, "A send completes without its ACK",
    "A completion follows the ACK that carries that fragment's cookie, and no other event."};
constexpr Rule credit_deadlock{"btl.credit-deadlock", Severity::error,
                               "Neither side has a credit left for an ACK",
                               "An ACK needs a credit, and only an ACK gives one back, so no send "
                               "will complete again. See btl.short-fifo."};
constexpr Rule closed_in_flight{"btl.closed-in-flight", Severity::error,
                                "A module is finalized with messages under way",
                                "Finalize neither drains nor tells the peer. Those sends never "
                                "complete, and the peer may still write to the closed FIFO."};

constexpr auto flaw_texts = std::to_array<std::string_view>(
    {"its offset is not that of a header in the fragment area",
     "its payload would end outside the SMA", "its tag has no callback",
     "its cookie would not read as an ACK", "it is an ACK for no fragment in flight"});

struct MessageNotes {
  struct Buffer {
    std::uint64_t size = 0;
    Bytes bytes;
    bool landed = false;
    bool posted = false;
  };
  struct Message {
    std::uint64_t offset = 0;
    ObjectId completion = ObjectId::none;
    ObjectId sender = ObjectId::none;
  };

  // As a sender.
  std::map<ObjectId, std::uint64_t> buffer_sizes;  ///< By pool.
  std::map<std::uint64_t, Buffer> buffers;         ///< Those that are taken, by offset.
  std::map<std::uint64_t, Message> messages;       ///< Until their ACK is read, by cookie.
  std::uint64_t unanswered_count = 0;
  ObjectId acknowledged = ObjectId::none;  ///< The completion whose ACK was just read.

  // As a receiver.
  std::set<std::uint64_t> tags;
  std::uint64_t last_entry = 0;
  Bytes delivering;
  std::deque<std::uint64_t> owed_acks;
  ObjectId acknowledger = ObjectId::none;  ///< The thread on which a receive callback just ended.
};

class MessageRules final : public Judge {
 public:
  explicit MessageRules(const Court& court) : Judge(court) {
    const auto follow = [this](const Interest& interest, auto handler) {
      on(interest, &MessageRules::side_in_step, handler);
    };
    on(own(Action::dropped).named(names::entry), &Facts::side_of, &MessageRules::check_refusal);
    for (const auto name : {names::eager_buffers, names::max_buffers})
      follow(own(Action::created).named(name), &MessageRules::add_pool);
    follow(own(Action::changed).named(names::closed), &MessageRules::check_close);
    follow(own(Action::changed).named(names::taken), &MessageRules::note_take);
    follow(own(Action::changed).named(names::given_back), &MessageRules::check_return);
    follow(own(Action::sent).named(names::fragment), &MessageRules::check_fill);
    follow(own(Action::delivered).named(names::fragment), &MessageRules::check_fragment_delivery);
    follow(own(Action::sent).named(names::entry), &MessageRules::check_entry_write);
    follow(own(Action::delivered).named(names::entry), &MessageRules::check_entry_delivery);
    follow(own(Action::registered).named(names::receive), &MessageRules::add_tag);
    follow(own(Action::entered).named(names::receive), &MessageRules::check_receive);
    // A callback that is replaced while it runs may be forgotten before it returns.
    on(own(Action::entered).named(names::receive),
       [this](const Event& event) { receivers_[event.thread].push_back(facts_.side_of(event)); });
    on(own(Action::left).named(names::receive), &MessageRules::end_receive);
    follow(own(Action::entered).named(names::complete), &MessageRules::check_completion);
    follow(own(Action::returned), &MessageRules::check_answered);
  }

 private:
  using Buffer = MessageNotes::Buffer;

  [[nodiscard]] const Side* side_in_step(const Event& event) const {
    const Side* side = facts_.side_of(event);
    return side != nullptr && facts_.in_step(*side) ? side : nullptr;
  }

  Buffer* find_buffer(const Side& sender, std::uint64_t offset) {
    std::map<std::uint64_t, Buffer>& buffers = notes_[&sender].buffers;
    return entry_or_null(buffers, offset);
  }

  static std::uint64_t offset_in_area(const Event& event, const Side& side) {
    return event.as<FragmentPlace>().sma_offset - sma::fragment_base(side.slots);
  }

  static std::uint64_t cookie_in(ByteView fragment, const Side& sender) {
    return value_of(header::send_frag.view(fragment), sender.order);
  }

  void add_pool(const Event& event, const Side& side) {
    notes_[&side].buffer_sizes[event.object] = event.as<PoolCreation>().element_size;
  }

  void check_close(const Event& event, const Side& side) {
    const std::size_t sent = notes_[&side].messages.size();
    const std::uint64_t unanswered = notes_[side.peer].unanswered_count;
    if (event.object == side.endpoint && side.was_open && sent + unanswered != 0)
      report(closed_in_flight, event, facts_.caller_of(event),
             "{} closes with {} of its own sends in flight, and {} of its peer's unanswered",
             state_.name(side.endpoint), sent, unanswered);
  }

  void note_take(const Event& event, const Side& side) {
    MessageNotes& notes = notes_[&side];
    if (const auto pool = notes.buffer_sizes.find(event.object); pool != notes.buffer_sizes.end())
      notes.buffers[event.as<PoolChange>().element] = {pool->second};
  }

  void check_return(const Event& event, const Side& side) {
    MessageNotes& notes = notes_[&side];
    if (!notes.buffer_sizes.contains(event.object)) return;
    const auto buffer = notes.buffers.extract(event.as<PoolChange>().element);
    if (!buffer.empty() && buffer.mapped().posted)
      report(buffer_reused, event, "the buffer at {:#x} is given back before its ACK",
             buffer.key());
  }

  /// It lands at the side's port, and its endpoint reads it.
  void check_fragment_delivery(const Event& event, const Side& side) {
    if (event.bytes.size() < header::size) return;
    const bool reads = event.object == side.endpoint;
    const std::uint64_t offset = offset_in_area(event, reads ? side : *side.peer);
    Buffer* buffer = find_buffer(*side.peer, offset);
    if (reads) {
      MessageNotes& notes = notes_[&side];
      notes.delivering.assign(event.bytes.begin(), event.bytes.end());
      if (buffer == nullptr || buffer->bytes != notes.delivering ||
          notes.last_entry != (entry::type_send | offset))
        report(wrong_payload, event, "the fragment read at {:#x} is not the one that was sent",
               offset);
    } else if (buffer != nullptr) {
      buffer->landed = true;
    }
  }

  void check_fill(const Event& event, const Side& side) {
    if (event.bytes.size() < header::size) return;
    const std::uint64_t offset = offset_in_area(event, side);
    Buffer* buffer = find_buffer(side, offset);
    if (buffer == nullptr) {
      report(bad_buffer, event, "a fragment is written at {:#x}, where no buffer was taken",
             offset);
      return;
    }
    const std::uint64_t size = header::size + header::length.get(event.bytes);
    if (buffer->posted)
      report(buffer_reused, event, "the buffer at {:#x} is written again before its ACK", offset);
    else if (size > buffer->size)
      report(bad_buffer, event, "a fragment of {} bytes is written to a buffer of {}", size,
             buffer->size);
    buffer->bytes.assign(event.bytes.begin(), event.bytes.end());
    buffer->landed = false;
  }

  void check_entry_write(const Event& event, const Side& side) {
    if (event.bytes.size() != sma::word_size) return;
    const std::uint64_t value = value_of(event.bytes, side.peer->order);
    if ((value & entry::type_mask) != 0)
      check_send(event, side, value & entry::data_mask);
    else
      check_ack(event, side, value);
  }

  /// It lands at the side's port, and is read from its FIFO.
  void check_entry_delivery(const Event& event, const Side& side) {
    if (event.bytes.size() != sma::word_size) return;
    const std::uint64_t value = value_of(event.bytes, side.order);
    const bool is_send = (value & entry::type_mask) != 0;
    const std::uint64_t data = value & entry::data_mask;
    if (event.object == side.recv_fifo) {
      check_owed(event, side);
      notes_[&side].last_entry = value;
      if (!is_send) note_acknowledgement(side, data);
    } else if (const Buffer* buffer = is_send ? find_buffer(*side.peer, data) : nullptr;
               buffer != nullptr && !buffer->landed) {
      report(entry_before_data, event, "the entry for the buffer at {:#x} lands before its bytes",
             data);
    }
  }

  void check_send(const Event& event, const Side& side, std::uint64_t offset) {
    MessageNotes& notes = notes_[&side];
    const Side& peer = *side.peer;
    Buffer* buffer = find_buffer(side, offset);
    if (buffer == nullptr || buffer->bytes.empty() || buffer->posted) {
      report(bad_send, event, "a SEND points to {:#x}, which is not a newly filled buffer", offset);
      return;
    }
    buffer->posted = true;
    notes.messages[cookie_in(buffer->bytes, side)] = {offset, event.as<RingEntry>().request,
                                                      facts_.caller_of(event)};
    if (++notes.unanswered_count == side.slots && peer.open &&
        notes_[&peer].unanswered_count == peer.slots)
      report(credit_deadlock, event, side.sizer_or(event.actor),
             "{} and {} have all {} credits taken by SENDs", state_.name(side.endpoint),
             state_.name(peer.endpoint), side.slots);
  }

  void check_ack(const Event& event, const Side& side, std::uint64_t cookie) {
    MessageNotes& notes = notes_[&side];
    if (notes.owed_acks.empty() || notes.owed_acks.front() != cookie) {
      report(bad_ack, event, "the entry {} reads as an ACK for {:#x}, but {}", to_hex(event.bytes),
             cookie,
             notes.owed_acks.empty()
                 ? "none is owed"
                 : fmt::format("the next owed is {:#x}", notes.owed_acks.front()));
      return;
    }
    notes.owed_acks.pop_front();
    if (std::uint64_t& count = notes_[side.peer].unanswered_count; count != 0) --count;
  }

  void note_acknowledgement(const Side& side, std::uint64_t cookie) {
    MessageNotes& notes = notes_[&side];
    const auto message = notes.messages.find(cookie);
    if (message == notes.messages.end()) return;
    if (Buffer* buffer = find_buffer(side, message->second.offset)) buffer->posted = false;
    notes.acknowledged = message->second.completion;
    notes.messages.erase(message);
  }

  /// Progress tries the ACKs that it owes before it reads an entry, and again after a callback.
  void check_owed(const Event& event, const Side& side) {
    MessageNotes& notes = notes_[&side];
    if (!side.open || notes.owed_acks.empty() || facts_.credits_taken(side) == side.slots) return;
    report(ack_missing, event, side.device, "{} has a credit, but writes no ACK for {:#x}",
           state_.name(side.endpoint), notes.owed_acks.front());
    notes.owed_acks.clear();
  }

  void check_answered(const Event& event, const Side& side) {
    if (std::exchange(notes_[&side].acknowledger, ObjectId::none) == event.thread)
      check_owed(event, side);
  }

  void check_completion(const Event& event, const Side& side) {
    if (std::exchange(notes_[&side].acknowledged, ObjectId::none) != event.object)
      report(wrong_completion, event,
             "a send of {} completes, but the ACK that was read is not its own",
             state_.name(side.endpoint));
  }

  void add_tag(const Event& event, const Side& side) {
    notes_[&side].tags.insert(event.as<TagRegistration>().tag);
  }

  void check_receive(const Event& event, const Side& side) {
    const auto given = event.as<CallbackEntry>();
    const Bytes& fragment = notes_[&side].delivering;
    if (fragment.empty() || given.status != header::tag.get(fragment) ||
        given.size != header::length.get(fragment))
      report(wrong_payload, event,
             "a callback gets tag {:#x} and {} bytes, which the header does not say", *given.status,
             *given.size);
  }

  void end_receive(const Event& event) {
    std::vector<const Side*>& sides = receivers_[event.thread];
    if (sides.empty()) return;
    const Side* side = sides.back();
    sides.pop_back();
    if (side != nullptr && facts_.in_step(*side)) owe_ack(event, *side);
  }

  void owe_ack(const Event& event, const Side& side) {
    MessageNotes& notes = notes_[&side];
    if (notes.delivering.empty()) return;
    notes.owed_acks.push_back(cookie_in(notes.delivering, *side.peer));
    notes.acknowledger = event.thread;
    notes.delivering.clear();
  }

  void check_refusal(const Event& event, const Side& side) {
    const MessageNotes& notes = notes_[&side];
    const Side& peer = *side.peer;
    const std::uint64_t flaw =
        std::min<std::uint64_t>(event.as<EntryRefusal>().flaw.bits, flaw_texts.size() - 1);
    const std::string text =
        fmt::format("{} refuses an entry: {}", state_.name(side.endpoint), flaw_texts[flaw]);
    report(entry_refused, event, peer.device, text);
    if (!facts_.in_step(side)) return;
    const bool is_send = (notes.last_entry & entry::type_mask) != 0;
    const Buffer* buffer =
        is_send ? find_buffer(peer, notes.last_entry & entry::data_mask) : nullptr;
    if (buffer == nullptr || !buffer->posted) {
      if (notes.acknowledged != ObjectId::none) report(ack_missing, event, text);
      return;
    }
    const std::uint64_t tag = header::tag.get(buffer->bytes);
    if (notes.tags.contains(tag))
      report(ack_missing, event, text);
    else
      report(unknown_tag, event, notes_[&peer].messages[cookie_in(buffer->bytes, peer)].sender,
             "{} has no callback for tag {:#x}", state_.name(side.endpoint), tag);
  }

  const Facts& facts_ = facts<Facts>();
  std::map<const Side*, MessageNotes> notes_;
  std::map<ObjectId, std::vector<const Side*>> receivers_;  ///< By thread, the innermost last.
};

}  // namespace

RuleSet message_rules() {
  return {{&bad_buffer, &buffer_reused, &bad_send, &entry_before_data, &wrong_payload, &unknown_tag,
           &entry_refused, &bad_ack, &ack_missing, &wrong_completion, &credit_deadlock,
           &closed_in_flight},
          make_judge<MessageRules>,
          transport_name};
}

}  // namespace fabscope::btl
