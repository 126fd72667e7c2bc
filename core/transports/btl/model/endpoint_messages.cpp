// Send, ACK and progress.

#include <algorithm>

#include "core/transports/btl/model/bridge.h"

namespace fabscope::btl {

Result Endpoint::send(Fragment& fragment, Tag tag) {
  if (!active() || adapter.node.power.dead) return Result::error;
  if (fragment.type == FragmentType::rdma || raw(tag) >= tag_count ||
      !fragments_.contains(fragment.subject.id))
    return Result::bad_param;
  if (fragment.busy) return Result::resource_busy;
  Pool& buffers = buffers_of(fragment.type);
  const std::optional<std::size_t> buffer = buffers.get();
  if (!buffer && !adapter.machine.has_defect(null_buffer_defect)) return Result::out_of_resource;
  if (send_fifo_.full()) {
    if (buffer) buffers.give_back(*buffer);
    return Result::resource_busy;
  }
  const std::uint64_t cookie = ++last_cookie_;
  in_flight_.emplace(cookie, fragments_.at(fragment.subject.id));
  fragment.sma_buffer = buffer;
  lend(fragment);

  Bytes bytes(header::size + fragment.payload.size());
  header::tag.set(bytes, raw(tag));
  header::length.set(bytes, fragment.payload.size());
  in_order(header::send_frag, adapter.order).set(bytes, cookie);
  copy_bytes(fragment.payload, MutableBytes(bytes).subspan(header::size));
  const std::size_t offset = buffer.value_or(0);
  adapter.write_fragment(fragment_base() + offset, bytes);

  std::uint64_t value = entry::type_send | offset;
  if (adapter.order != adapter.peer_order() || adapter.machine.has_defect(always_swaps_defect))
    value = std::byteswap(value);
  send_fifo_.set_msg(word_of(value, adapter.order), fragment.callback.id);
  host.message_sent();
  return Result::success;
}

bool Endpoint::has_work() const {
  return active() && !in_progress_ && !in_put_ &&
         (recv_fifo_.has_msg() || (!unwritten_acks_.empty() && !send_fifo_.full()));
}

Task<int> Endpoint::progress() {
  if (!has_work()) co_return 0;
  write_acks();
  const std::uint64_t value = recv_fifo_.get_msg();
  if (value == 0) co_return 0;
  adapter.machine.scheduler.note_progress();
  in_progress_ = true;
  if ((value & entry::type_mask) == entry::type_send)
    co_await handle_send(value & entry::data_mask);
  else
    co_await handle_ack(value);
  in_progress_ = false;
  host.work_possible();
  co_return 1;
}

std::optional<Flaw> Endpoint::read_fragment(std::uint64_t offset, Bytes& bytes) const {
  const Block& memory = *adapter.sma;
  const std::uint64_t start = fragment_base() + offset;
  if (offset % fragment_align != 0 || !memory.holds(start, header::size)) return Flaw::offset;
  bytes.resize(header::size);
  memory.load(start, bytes);
  const std::uint64_t size = header::size + header::length.get(bytes);
  const std::uint64_t cookie = in_order(header::send_frag, adapter.peer_order()).get(bytes);
  if (!memory.holds(start, size)) return Flaw::length;
  if (!receivers_.contains(static_cast<Tag>(header::tag.get(bytes)))) return Flaw::tag;
  // Copied back as an ACK, these would read as an empty slot or as a SEND.
  if (cookie == 0 || cookie > entry::data_mask) return Flaw::cookie;
  bytes.resize(size);
  memory.load(start, bytes);
  return std::nullopt;
}

Task<> Endpoint::handle_send(std::uint64_t offset) {
  Bytes bytes;
  if (const std::optional<Flaw> flaw = read_fragment(offset, bytes)) {
    refuse(*flaw);
    co_return;
  }
  const std::size_t start = fragment_base() + offset;
  const ByteView payload = ByteView(bytes).subspan(header::size);
  tracer_.emit(subject, fragment_message(Action::delivered, start, bytes, adapter.peer_order()));
  std::array<std::uint8_t, header::size> converted{};
  in_order(header::length, adapter.order).set(converted, payload.size());
  adapter.node.memory.write(*adapter.sma, start + header::length.offset,
                            header::length.view(converted));

  const auto tag = static_cast<Tag>(header::tag.get(bytes));
  // A copy, since the callback may register another in its place.
  const Registered registered = receivers_.at(tag);
  tracer_.enter_callback(registered.callback, names::receive, raw(tag), payload.size());
  if (registered.receiver) co_await registered.receiver(*this, tag, payload);
  tracer_.leave_callback(registered.callback, names::receive);
  if (!active()) co_return;
  std::ranges::copy(header::send_frag.view(bytes), unwritten_acks_.emplace_back().begin());
  write_acks();
}

void Endpoint::write_acks() {
  while (!unwritten_acks_.empty()) {
    if (send_fifo_.set_msg(unwritten_acks_.front()) != Result::success &&
        !adapter.machine.has_defect(ack_dropped_defect))
      return;
    send_fifo_.complete_msg();
    unwritten_acks_.pop_front();
    ++ack_count_;
  }
}

Task<> Endpoint::handle_ack(std::uint64_t cookie) {
  const auto found = in_flight_.find(cookie);
  if (found == in_flight_.end()) {
    refuse(Flaw::unknown_ack);
    co_return;
  }
  const FragmentPtr fragment = std::move(found->second);
  in_flight_.erase(found);
  if (const std::optional<std::size_t> buffer = std::exchange(fragment->sma_buffer, {}))
    buffers_of(fragment->type).give_back(*buffer);
  co_await complete(fragment);
  if (active()) send_fifo_.complete_msg();
}

void Endpoint::refuse(Flaw flaw) {
  tracer_.emit(recv_fifo_.subject(), {.action = Action::dropped, .name = names::entry},
               EntryRefusal{.flaw = flaw});
  host.bridge().lose_step();
}

Result Endpoint::forge_entry(std::uint64_t value) {
  const Result result = send_fifo_.set_msg(word_of(value, adapter.peer_order()));
  if (result == Result::success) send_fifo_.complete_msg();
  return result;
}

}  // namespace fabscope::btl
