// send, recv and poll.

#include <algorithm>
#include <cerrno>

#include "core/transports/scif/model/endpoint/endpoint.h"

namespace fabscope::scif {
namespace {

/// What a call gives when `done` bytes have moved and the last step gave `last`.
std::int64_t outcome(std::size_t done, std::int64_t last) {
  return done > 0 || last >= 0 ? static_cast<std::int64_t>(done) : last;
}

}  // namespace

Task<int> Endpoint::rouse_peer(bool block) {
  if (remote->state != DeviceState::sleeping) co_return 0;
  if (client.kernel && !block) co_return -ENODEV;
  const int error = co_await driver.take_reference(*remote);
  --remote->references;
  co_return error;
}

Task<int> Endpoint::await_ring(Index index, std::size_t remaining) {
  const bool reads = index == Index::read;
  const std::size_t wanted = std::min<std::size_t>(remaining, endpoint_qp_size - 1);
  const auto ready = [&] {
    if (state != EndpointState::connected || closing_) return true;
    if (reads) return queue_pair->inbound.count(wanted) >= wanted;
    // A receiver sleeps until all that it wants is there, or the ring is full. So a sender has to
    // use any room, or both could sleep on a ring that is partly full.
    const std::size_t space = queue_pair->outbound.space();
    return space != 0 &&
           (space >= wanted || !driver.machine.has_defect(defect::partial_ring_deadlock));
  };
  const Wake wake = co_await driver.wait(changed, subject, reads ? names::data : names::space,
                                         ready, {.interruptible = true});
  co_return wake == Wake::woken && !closing_ ? 0 : -EINTR;
}

Task<std::int64_t> Endpoint::in_turn(Index index, bool block, Task<std::int64_t> call) {
  if (client.kernel && !block) co_return co_await call;
  bool& taken = index == Index::read ? receiving_ : sending_;
  if (taken) {
    if (!block) co_return 0;
    const std::string_view what = index == Index::read ? "another recv" : "another send";
    const Wake wake = co_await driver.wait(turn_ended_, subject, what, [&] { return !taken; },
                                           {.interruptible = true});
    if (wake != Wake::woken || closing_) co_return -EINTR;
  }
  taken = true;
  const std::int64_t result = co_await call;
  taken = false;
  turn_ended_.wake_all();
  co_return result;
}

Task<std::int64_t> Endpoint::send(ByteView bytes, std::uint32_t flags) {
  if (bytes.empty()) co_return 0;
  const bool block = (flags & flag::block) != 0;
  const bool may_blast = client.kernel && !driver.is_host();
  if (flags != 0 && !block && (!may_blast || flags != flag::blast)) co_return -EINVAL;
  if (may_blast && block && (flags & flag::blast) != 0) co_return -EINVAL;
  co_return co_await in_turn(Index::write, block, send_pieces(bytes, flags));
}

Task<std::int64_t> Endpoint::send_pieces(ByteView bytes, std::uint32_t flags) {
  const bool block = (flags & flag::block) != 0;
  std::size_t done = 0;
  std::int64_t last = 0;
  while (done < bytes.size() && last >= 0) {
    last = verify();
    if (last == 0) last = co_await rouse_peer(block);
    if (last == 0) last = verify();
    if (last != 0) break;
    const std::size_t run = run_left(done, bytes.size());
    const std::size_t size = std::min<std::size_t>(queue_pair->outbound.space(), run);
    if (size == 0 && !block) break;
    if (size == 0)
      last = co_await await_ring(Index::write, run);
    else
      last = co_await send_piece(bytes.subspan(done, size), flags == flag::blast);
    if (last == 0) done += size;
  }
  co_return outcome(done, last);
}

std::size_t Endpoint::run_left(std::size_t done, std::size_t size) const {
  return client.kernel ? size - done : std::min(size - done, user_run_size - done % user_run_size);
}

Task<int> Endpoint::send_piece(ByteView bytes, bool blast) {
  driver.tracer.emit(queue_pair->subject(),
                     {.action = Action::sent, .name = names::data, .bytes = bytes});
  queue_pair->outbound.write(bytes);
  queue_pair->outbound.commit();
  if (!blast || remote->id != host_node) co_return co_await tell(request(Opcode::client_sent));
  const Link& link = *remote->link;
  driver.tracer.emit(subject, {.action = Action::sent, .name = names::blast});
  link.queue_pair.set_remote(qp::blast, 1);
  link.queue_pair.path().ring(link.remote_doorbell);
  co_return 0;
}

Task<std::int64_t> Endpoint::recv(MutableBytes bytes, std::uint32_t flags) {
  if (bytes.empty()) co_return 0;
  const bool block = (flags & flag::block) != 0;
  if (flags != 0 && !block) co_return -EINVAL;
  co_return co_await in_turn(Index::read, block, recv_pieces(bytes, block));
}

Task<std::int64_t> Endpoint::recv_pieces(MutableBytes bytes, bool block) {
  if (state != EndpointState::connected && state != EndpointState::disconnected)
    co_return -ENOTCONN;
  std::size_t done = 0;
  std::int64_t last = 0;
  while (done < bytes.size() && last >= 0) {
    if (state == EndpointState::connected) last = co_await rouse_peer(block);
    if (last != 0) break;
    const std::size_t run = run_left(done, bytes.size());
    const std::size_t size = std::min<std::size_t>(queue_pair->inbound.count(run), run);
    if (size != 0)
      last = co_await recv_piece(bytes.subspan(done, size));
    else if (state == EndpointState::disconnected)
      last = -ECONNRESET;
    else if (block)
      last = co_await await_ring(Index::read, run);
    else
      break;
    if (last == 0) done += size;
  }
  co_return outcome(done, last);
}

Task<int> Endpoint::recv_piece(MutableBytes bytes) {
  queue_pair->inbound.get_next(bytes);
  driver.tracer.emit(queue_pair->subject(),
                     {.action = Action::delivered, .name = names::data, .bytes = bytes});
  if (state != EndpointState::connected) co_return 0;
  queue_pair->inbound.update_read_ptr();
  co_return co_await tell(request(Opcode::client_rcvd));
}

std::uint32_t Endpoint::peek(std::uint32_t events) const {
  const bool in = (events & flag::poll_in) != 0;
  const bool out = (events & flag::poll_out) != 0;
  if (out && (connecting_later_ || later_result_)) return later_result_ ? flag::poll_out : 0;
  if (state == EndpointState::listening && in && !outlived())
    return requests_.empty() ? 0 : flag::poll_in;
  const bool ended = state == EndpointState::disconnected;
  if (state != EndpointState::connected && !ended) return flag::poll_error;
  return (in && queue_pair->inbound.has_bytes() ? flag::poll_in : 0) |
         (out && !ended && queue_pair->outbound.has_space() ? flag::poll_out : 0) |
         (ended ? flag::poll_hangup : 0);
}

std::uint32_t Endpoint::events_now(std::uint32_t events) {
  const bool out = (events & flag::poll_out) != 0;
  const bool streams =
      (state == EndpointState::connected || state == EndpointState::disconnected) &&
      !(out && (connecting_later_ || later_result_));
  if (streams && (events & flag::poll_in) != 0) queue_pair->inbound.count(1);
  if (streams && out && state == EndpointState::connected) queue_pair->outbound.space();
  return peek(events);
}

Task<std::int64_t> Endpoint::poll(std::uint32_t events, Time timeout) {
  const auto ready = [&] { return closing_ || events_now(events) != 0; };
  Wake wake = Wake::woken;
  if (timeout > Time())
    wake = co_await driver.wait(changed, subject, "poll", ready, driver.within(timeout, true));
  if (wake == Wake::interrupted || closing_) co_return -EINTR;
  co_return events_now(events);
}

}  // namespace fabscope::scif
