// Follows each message from its SMA buffer to its completion.

#include <fmt/core.h>

#include <algorithm>
#include <deque>
#include <set>

#include "core/transports/btl/rules/rules.h"
#include "core/transports/btl/rules/side_judge.h"

namespace fabscope::btl {
namespace {

constexpr Rule bad_buffer{
    "btl.bad-buffer", Severity::error, "A fragment is not written to a buffer taken for it",
    "Header and payload have to start an SMA buffer that the sender took from its pool, and fit in "
    "it. Anywhere else they may destroy another message."};
constexpr Rule buffer_reused{
    "btl.buffer-reused", Severity::error, "A posted SMA buffer is written or given back",
    "The receiver reads it in place, at any time until the sender has processed its ACK."};
constexpr Rule bad_send{
    "btl.bad-send", Severity::error, "A SEND entry does not point to a newly filled buffer",
    "The receiver would deliver stale or arbitrary bytes. Check the entry's byte order: it has to "
    "be the reader's."};
constexpr Rule entry_before_data{
    "btl.entry-before-data", Severity::error, "A SEND entry lands before its fragment",
    "The receiver may read the old header. A write barrier belongs between the two."};
constexpr Rule wrong_payload{
    "btl.wrong-payload", Severity::error,
    "A receiver gets another tag or other bytes than were sent",
    "Look for a second write to the buffer, and at the byte order of the length."};
constexpr Rule unknown_tag{
    "btl.unknown-tag", Severity::error, "A message has a tag that the receiver did not register",
    "Upstream calls a null pointer. The reference delivers nothing and writes no ACK, so the send "
    "never completes."};
constexpr Rule entry_refused{
    "btl.entry-refused", Severity::warning, "An entry is consumed and not acted on",
    "Its offset, length, tag or cookie cannot be right. Upstream trusts all four. The reference "
    "runs no callback and writes no ACK.",
    Premise::honest_peers};
constexpr Rule bad_ack{
    "btl.bad-ack", Severity::error, "An ACK is not the one that is owed next",
    "Each delivered SEND gets one ACK, in order, after its callback has returned. Any other lets "
    "the sender reuse a buffer too early. A SEND entry in the wrong byte order also reads as one."};
constexpr Rule ack_missing{
    "btl.ack-missing", Severity::error, "A message gets no ACK although one could be written",
    "Its sender keeps a fragment, a buffer and a credit for ever. An ACK that a full FIFO refuses "
    "has to be kept, and tried again."};
constexpr Rule wrong_completion{
    "btl.wrong-completion", Severity::error, "A send completes without its ACK",
    "A completion follows the ACK that carries that fragment's cookie, and no other event."};
constexpr Rule credit_deadlock{
    "btl.credit-deadlock", Severity::error, "Neither side has a credit left for an ACK",
    "An ACK needs a credit, and only an ACK gives one back, so no send will complete again. See "
    "btl.short-fifo."};
constexpr Rule closed_in_flight{
    "btl.closed-in-flight", Severity::error, "A module is finalized with messages under way",
    "Finalize neither drains nor tells the peer. Those sends never complete, and the peer may "
    "still write to the closed FIFO."};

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

class MessageRules final : public SideJudge<MessageNotes> {
 public:
  explicit MessageRules(const Court& court)
      : SideJudge(court,
                  {Kind::object, Kind::state, Kind::message, Kind::callback, Kind::return_}) {}

 private:
  using Buffer = MessageNotes::Buffer;

  void judge_side(const Event& event, Side& side, Side& peer) override {
    if (event.action == Action::dropped && event.name == names::entry)
      check_refusal(event, side, peer);
    if (!in_step(side)) return;
    if (event.action == Action::created && event.name.starts_with(names::buffer_pool))
      side.buffer_sizes[event.object] = event.values[pool_creation::element_size];
    if (event.action == Action::changed) follow_state(event, side, peer);
    if (event.kind() == Kind::callback) follow_callback(event, side, peer);
    if (event.action == Action::returned &&
        std::exchange(side.acknowledger, ObjectId::none) == event.thread)
      check_owed(event, side);
    if (is_entry(event)) follow_entry(event, side, peer);
    if (event.name == names::fragment && event.bytes.size() >= header::size)
      follow_fragment(event, side, peer);
  }

  static Buffer* find_buffer(Side& sender, std::uint64_t offset) {
    const auto found = sender.buffers.find(offset);
    return found == sender.buffers.end() ? nullptr : &found->second;
  }

  static std::uint64_t cookie_in(ByteView fragment, const Side& sender) {
    return value_of(header::send_frag.view(fragment), sender.order);
  }

  void follow_state(const Event& event, Side& side, const Side& peer) {
    if (event.object == side.endpoint && event.name == names::closed && side.was_open &&
        side.messages.size() + peer.unanswered_count != 0)
      report(closed_in_flight, Evidence::of(event), caller_of(event),
             fmt::format("{} closes with {} of its own sends in flight, and {} of its peer's "
                         "unanswered",
                         state_.name(side.endpoint), side.messages.size(), peer.unanswered_count));
    const auto pool = side.buffer_sizes.find(event.object);
    if (pool == side.buffer_sizes.end()) return;
    const std::uint64_t offset = event.values[pool_change::element];
    if (event.name == names::taken) side.buffers[offset] = {pool->second};
    if (event.name != names::given_back) return;
    if (const Buffer* buffer = find_buffer(side, offset); buffer != nullptr && buffer->posted)
      report(buffer_reused, event,
             fmt::format("the buffer at {:#x} is given back before its ACK", offset));
    side.buffers.erase(offset);
  }

  void follow_fragment(const Event& event, Side& side, Side& peer) {
    Side& sender = event.action == Action::sent ? side : peer;
    const bool reads = event.object == side.endpoint;
    const std::uint64_t offset = event.values[fragment_event::sma_offset] -
                                 sma::fragment_base(reads ? side.slots : sender.slots);
    Buffer* buffer = find_buffer(sender, offset);
    if (event.action == Action::sent) {
      check_fill(event, offset, buffer);
    } else if (reads) {
      side.delivering.assign(event.bytes.begin(), event.bytes.end());
      if (buffer == nullptr || buffer->bytes != side.delivering ||
          side.last_entry != (entry::type_send | offset))
        report(wrong_payload, event,
               fmt::format("the fragment read at {:#x} is not the one that was sent", offset));
    } else if (buffer != nullptr) {
      buffer->landed = true;
    }
  }

  void check_fill(const Event& event, std::uint64_t offset, Buffer* buffer) {
    if (buffer == nullptr) {
      report(bad_buffer, event,
             fmt::format("a fragment is written at {:#x}, where no buffer was taken", offset));
      return;
    }
    const std::uint64_t size = header::size + header::length.get(event.bytes);
    if (buffer->posted)
      report(buffer_reused, event,
             fmt::format("the buffer at {:#x} is written again before its ACK", offset));
    else if (size > buffer->size)
      report(
          bad_buffer, event,
          fmt::format("a fragment of {} bytes is written to a buffer of {}", size, buffer->size));
    buffer->bytes.assign(event.bytes.begin(), event.bytes.end());
    buffer->landed = false;
  }

  void follow_entry(const Event& event, Side& side, Side& peer) {
    const bool writes = event.action == Action::sent;
    const std::uint64_t value = value_of(event.bytes, writes ? peer.order : side.order);
    const bool is_send = (value & entry::type_mask) != 0;
    const std::uint64_t data = value & entry::data_mask;
    if (writes && is_send) {
      check_send(event, side, peer, data);
    } else if (writes) {
      check_ack(event, side, peer, data);
    } else if (event.object == side.recv_fifo) {
      check_owed(event, side);
      side.last_entry = value;
      if (!is_send) note_acknowledgement(side, data);
    } else if (const Buffer* buffer = is_send ? find_buffer(peer, data) : nullptr;
               buffer != nullptr && !buffer->landed) {
      report(entry_before_data, event,
             fmt::format("the entry for the buffer at {:#x} lands before its bytes", data));
    }
  }

  void check_send(const Event& event, Side& side, const Side& peer, std::uint64_t offset) {
    Buffer* buffer = find_buffer(side, offset);
    if (buffer == nullptr || buffer->bytes.empty() || buffer->posted) {
      report(bad_send, event,
             fmt::format("a SEND points to {:#x}, which is not a newly filled buffer", offset));
      return;
    }
    buffer->posted = true;
    side.messages[cookie_in(buffer->bytes, side)] = {offset, event.object_at(ring_entry::request),
                                                     caller_of(event)};
    if (++side.unanswered_count == side.slots && peer.open && peer.unanswered_count == peer.slots)
      report(credit_deadlock, Evidence::of(event), sizer_or(side, event.actor),
             fmt::format("{} and {} have all {} credits taken by SENDs", state_.name(side.endpoint),
                         state_.name(peer.endpoint), side.slots));
  }

  void check_ack(const Event& event, Side& side, Side& peer, std::uint64_t cookie) {
    if (side.owed_acks.empty() || side.owed_acks.front() != cookie) {
      report(
          bad_ack, event,
          fmt::format("the entry {} reads as an ACK for {:#x}, but {}", to_hex(event.bytes), cookie,
                      side.owed_acks.empty()
                          ? "none is owed"
                          : fmt::format("the next owed is {:#x}", side.owed_acks.front())));
      return;
    }
    side.owed_acks.pop_front();
    if (peer.unanswered_count != 0) --peer.unanswered_count;
  }

  static void note_acknowledgement(Side& side, std::uint64_t cookie) {
    const auto message = side.messages.find(cookie);
    if (message == side.messages.end()) return;
    if (Buffer* buffer = find_buffer(side, message->second.offset)) buffer->posted = false;
    side.acknowledged = message->second.completion;
    side.messages.erase(message);
  }

  /// Progress tries the ACKs that it owes before it reads an entry, and again after a callback.
  void check_owed(const Event& event, Side& side) {
    if (!side.open || side.owed_acks.empty() || used(side.send_fifo) == side.slots) return;
    report(ack_missing, Evidence::of(event), side.device,
           fmt::format("{} has a credit, but writes no ACK for {:#x}", state_.name(side.endpoint),
                       side.owed_acks.front()));
    side.owed_acks.clear();
  }

  void follow_callback(const Event& event, Side& side, const Side& peer) {
    if (event.action == Action::entered && event.name == names::complete &&
        std::exchange(side.acknowledged, ObjectId::none) != event.object)
      report(wrong_completion, event,
             fmt::format("a send of {} completes, but the ACK that was read is not its own",
                         state_.name(side.endpoint)));
    if (event.name != names::receive) return;
    if (event.action == Action::registered) side.tags.insert(event.values[tag_registration::tag]);
    const Bytes& fragment = side.delivering;
    if (event.action == Action::entered &&
        (fragment.empty() || event.values[callback_entry::status] != header::tag.get(fragment) ||
         event.values[callback_entry::size] != header::length.get(fragment)))
      report(wrong_payload, event,
             fmt::format("a callback gets tag {:#x} and {} bytes, which the header does not say",
                         event.values[callback_entry::status], event.values[callback_entry::size]));
    if (event.action != Action::left || fragment.empty()) return;
    side.owed_acks.push_back(cookie_in(fragment, peer));
    side.acknowledger = event.thread;
    side.delivering.clear();
  }

  void check_refusal(const Event& event, const Side& side, Side& peer) {
    const std::uint64_t flaw =
        std::min<std::uint64_t>(event.values[entry_refusal::flaw], flaw_texts.size() - 1);
    const std::string text =
        fmt::format("{} refuses an entry: {}", state_.name(side.endpoint), flaw_texts[flaw]);
    report(entry_refused, Evidence::of(event), peer.device, text);
    if (!in_step(side)) return;
    const bool is_send = (side.last_entry & entry::type_mask) != 0;
    const Buffer* buffer =
        is_send ? find_buffer(peer, side.last_entry & entry::data_mask) : nullptr;
    if (buffer == nullptr || !buffer->posted) {
      if (side.acknowledged != ObjectId::none) report(ack_missing, event, text);
      return;
    }
    const std::uint64_t tag = header::tag.get(buffer->bytes);
    if (side.tags.contains(tag))
      report(ack_missing, event, text);
    else
      report(unknown_tag, Evidence::of(event), peer.messages[cookie_in(buffer->bytes, peer)].sender,
             fmt::format("{} has no callback for tag {:#x}", state_.name(side.endpoint), tag));
  }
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
