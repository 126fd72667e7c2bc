// readfrom and writeto, with their temporary windows, bounce buffers and proxy.

#include "core/transports/scif/model/endpoint/transfers.h"

#include <algorithm>
#include <cerrno>

#include "core/transports/scif/model/endpoint/endpoint.h"
#include "core/transports/scif/model/fabric.h"

namespace fabscope::scif {
namespace {

constexpr std::uint32_t rma_flags = flag::use_cpu | flag::use_cache | flag::sync | flag::ordered;
constexpr BitField status_word = little_endian({"status", 0, 8});

std::uint64_t local_offset_of(const Transfers::Copy& request) {
  return request.memory ? request.memory->offset : request.local_offset;
}

/// Where the destination's last cache line starts, from the start of the transfer.
std::uint64_t tail_position(const Transfers::Copy& request) {
  const std::uint64_t start = request.writes ? request.remote.offset : local_offset_of(request);
  const std::uint64_t size = request.remote.size;
  return size - std::min(size, (start + size - 1) % cache_line + 1);
}

/// Pairs the pages of both sides. No piece crosses `split`, or the end of a bounce buffer.
std::vector<Piece> cut_pieces(std::vector<Run> local, std::vector<Run> remote,
                              std::uint64_t split) {
  std::vector<Piece> pieces;
  std::uint64_t position = 0;
  for (auto near = local.begin(), far = remote.begin(); near != local.end();) {
    std::uint64_t size =
        std::min({near->size, far->size, max_bounce_size - position % max_bounce_size});
    if (position < split) size = std::min(size, split - position);
    pieces.push_back(
        {.position = position, .size = size, .local = near->address, .remote = far->address});
    position += size;
    for (auto* side : {&near, &far}) {
      **side = {(*side)->address + size, (*side)->size - size};
      if ((*side)->size == 0) ++*side;
    }
  }
  return pieces;
}

std::optional<std::uint64_t> proxy_threshold(unsigned cpu_model) {
  if (cpu_model == 45) return 32U << 10U;
  if (cpu_model == 62) return 1U << 20U;
  return std::nullopt;
}

}  // namespace

Transfers::Transfers(Endpoint& endpoint)
    : channel(endpoint.driver, endpoint.path, endpoint.changed, [&endpoint] { endpoint.settle(); }),
      endpoint_(endpoint),
      driver_(endpoint.driver) {}

bool Transfers::on_host_loopback() const {
  return driver_.is_host() && endpoint_.remote->id == host_node;
}

Task<std::int64_t> Transfers::copy(Copy request) {
  co_return co_await endpoint_.while_connected(do_copy(std::move(request)));
}

Task<std::int64_t> Transfers::do_copy(Copy request) {
  const std::uint64_t size = request.remote.size;
  const std::uint64_t furthest = std::max(request.remote.offset, local_offset_of(request));
  if ((request.flags != 0 && (request.flags & rma_flags) == 0) || size == 0 ||
      furthest > INT64_MAX || size > INT64_MAX - furthest)
    co_return -EINVAL;
  const auto find_remote = [&] {
    return endpoint_.windows.find(Part::peer_window, request.remote,
                                  request.writes ? flag::prot_write : flag::prot_read);
  };
  if (can_proxy(request) && find_remote().error == 0) {
    const bool proxied = co_await proxy(request);
    if (proxied) co_return 0;
  }
  const int room =
      co_await channel.wait_until(endpoint_.subject, [this] { return !channel.full(); }, false);
  if (const int error = room == 0 ? endpoint_.verify() : room; error != 0) co_return error;
  if (const int error = start(request, find_remote()); error != 0) co_return error;

  if ((request.flags & flag::sync) == 0) co_return 0;
  co_return co_await channel.drain(endpoint_.subject);
}

int Transfers::pin_temporary(const Copy& request, Lookup& local, std::function<void(bool)>& unpin) {
  constexpr std::uint64_t max_cached_pages = 0x2'0000;
  const UserMemory memory = request.memory.value_or(UserMemory());
  const std::uint64_t size = request.remote.size;
  const bool caching =
      memory.block && (request.flags & flag::use_cache) != 0 && driver_.fabric.options.caching;
  std::uint64_t cached_pages = 0;
  for (const WindowPtr& window : cache_) {
    cached_pages += window->page_count;
    if (caching && window->memory.block == memory.block && window->offset <= memory.offset &&
        memory.offset + size <= window->offset + window->pinned_size) {
      local.extents = {{window, {memory.offset - window->offset, size}}};
      return 0;
    }
  }
  WindowPtr window;
  if (const int error = endpoint_.windows.make_temporary(memory, size, window); error != 0)
    return error;
  local.extents = {{window, {memory.offset % page_size, size}}};
  const bool keep = caching && cached_pages + window->page_count <= max_cached_pages;
  unpin = [this, window, keep](bool used) {
    if (keep && used && endpoint_.state == EndpointState::connected)
      cache_.push_back(window);
    else
      endpoint_.windows.destroy(*window);
  };
  return 0;
}

int Transfers::start(const Copy& request, const Lookup& remote) {
  if (remote.error != 0) return remote.error;
  const std::uint64_t size = request.remote.size;
  auto transfer = std::make_shared<Transfer>();
  Lookup local;
  if (request.memory)
    local.error = pin_temporary(request, local, transfer->on_end);
  else
    local = endpoint_.windows.find(Part::self_window, {request.local_offset, size},
                                   request.writes ? flag::prot_read : flag::prot_write);
  if (local.error != 0) return local.error;

  const bool by_cpu = (request.flags & flag::use_cpu) != 0 || on_host_loopback();
  const bool ordered = (request.flags & flag::ordered) != 0;
  const bool bounces =
      !by_cpu && (local_offset_of(request) - request.remote.offset) % cache_line != 0;
  for (std::uint64_t done = 0; bounces && done < size; done += max_bounce_size) {
    if (transfer->bounce_buffers.emplace_back(
            driver_.expose(endpoint_.subject, "bounce", std::min(size - done, max_bounce_size))))
      continue;
    for (Exposed& buffer : transfer->bounce_buffers) driver_.withdraw(buffer);
    if (transfer->on_end) transfer->on_end(false);
    return -ENOMEM;
  }

  const std::uint64_t mode = (request.writes ? TransferCreation::writes : 0) |
                             (request.memory ? TransferCreation::is_virtual : 0);
  transfer->writes = request.writes;
  transfer->subject =
      driver_.tracer.emit_new(endpoint_.subject, {.action = Action::created, .name = "transfer"},
                              TransferCreation{.size = size,
                                               .local_offset = local_offset_of(request),
                                               .remote_offset = request.remote.offset,
                                               .mode = mode,
                                               .ordered = ordered});
  std::vector<Piece> pieces =
      cut_pieces(local.runs(), remote.runs(), ordered ? tail_position(request) : 0);
  transfer->pieces_left = pieces.size();
  for (Piece& piece : pieces) {
    piece.transfer = transfer;
    if (by_cpu) channel.copy_now(piece);
    if (bounces)
      piece.bounce = transfer->bounce_buffers[piece.position / max_bounce_size].address +
                     piece.position % max_bounce_size;
  }
  if (!by_cpu) queue(request, std::move(pieces));
  return transfer->aborted ? -ENODEV : 0;
}

void Transfers::queue(const Copy& request, std::vector<Piece> pieces) {
  const bool ordered = (request.flags & flag::ordered) != 0;
  const std::uint64_t tail = tail_position(request);
  for (Piece& piece : pieces) {
    const bool alone = request.writes && raw(piece.remote) % page_size == 0;
    if (ordered && piece.position == tail &&
        !(alone && driver_.machine.has_defect(defect::ordered_tail)))
      channel.push([](bool /*reached*/) {});
    if (!request.is_last_piece_free || &piece != &pieces.back()) piece.hold = request.hold;
    if (request.writes && piece.bounce != BusAddress::none) channel.stage(piece);
    channel.push(std::move(piece));
  }
}

void Transfers::drop_cache() {
  for (const WindowPtr& window : std::exchange(cache_, {})) endpoint_.windows.release(window);
}

BusAddress Transfers::proxy_status() {
  const Card* card = driver_.fabric.card(raw(driver_.id));
  const Peer& other = *endpoint_.remote;
  if (!proxy_status_ && card != nullptr && card->options.proxy && card->options.numa_node &&
      other.id != host_node && other.id != card->id && other.numa_node == card->options.numa_node) {
    proxy_status_ = driver_.expose(endpoint_.subject, "proxy-status", status_word.size);
    if (proxy_status_) proxy_status_.block->store(0, field_bytes(status_word, raw(OpState::idle)));
    // A window that was granted without it has not told the peer where it is.
    proxy_broken_ |= !proxy_status_;
  }
  return proxy_status_.address;
}

bool Transfers::can_proxy(const Copy& request) const {
  const std::optional<std::uint64_t> threshold = proxy_threshold(driver_.fabric.options.cpu_model);
  return proxy_status_ && !proxy_broken_ && !request.writes && !request.memory &&
         (request.flags & flag::use_cpu) == 0 && threshold && request.remote.size >= *threshold &&
         endpoint_.windows
                 .find(Part::self_window, {request.local_offset, request.remote.size},
                       flag::prot_write)
                 .error == 0;
}

Task<bool> Transfers::proxy(Copy request) {
  Block& word = *proxy_status_.block;
  const auto is = [&](OpState state) {
    std::array<std::uint8_t, status_word.size> bytes{};
    word.load(0, bytes);
    return status_word.get(bytes) == raw(state);
  };
  if (!is(OpState::idle)) co_return false;
  driver_.node.memory.write(word, 0, field_bytes(status_word, raw(OpState::in_progress)));
  const Opcode uop =
      (request.flags & flag::ordered) != 0 ? Opcode::proxy_ordered_dma : Opcode::proxy_dma;
  const auto ended = [&] { return is(OpState::completed) || !endpoint_.peer_alive(); };
  if (co_await endpoint_.tell(endpoint_.request(uop, request.remote.offset, request.local_offset,
                                                request.remote.size)) == 0)
    co_await driver_.wait(driver_.changed, endpoint_.subject, "the proxy's status", ended,
                          driver_.within(driver_.timeout()));
  const bool completed = is(OpState::completed);
  proxy_broken_ = !completed;
  driver_.node.memory.write(word, 0, field_bytes(status_word, raw(OpState::idle)));
  co_return completed;
}

void Transfers::serve_proxy(const Message& message) {
  const Copy request{.writes = true,
                     .local_offset = message.payload[1],
                     .remote = {message.payload[2], message.payload[3]},
                     .flags = message.uop == Opcode::proxy_ordered_dma ? flag::ordered : 0};
  if (driver_.is_host() || endpoint_.state != EndpointState::connected ||
      request.remote.size == 0 ||
      start(request, endpoint_.windows.find(Part::peer_window, request.remote, flag::prot_write)) !=
          0)
    return;
  after_queue([this] {
    const Path& path = endpoint_.path;
    path.write_now(endpoint_.windows.remote_proxy_status,
                   field_bytes(status_word, raw(OpState::completed)));
    // The requester polls.
    path.far->changed.wake_all();
  });
}

}  // namespace fabscope::scif
