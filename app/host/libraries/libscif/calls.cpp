// SCIF's user API. Each call goes to the machine with its descriptor.

#include <fcntl.h>
#include <sys/mman.h>

#include <algorithm>

#include "app/host/libraries/client/client.h"
#include "app/host/libraries/libscif/own_memory.h"
#include "app/host/libraries/libscif/scif.h"

using namespace fabscope::client;
using fabscope::wire::Message;
namespace calls = fabscope::scif::calls;

namespace {

/// Beyond this the driver refuses a window, so its pages are not touched.
constexpr std::size_t max_window_size = std::size_t{1} << 30U;

int fail(int error) {
  errno = error;
  return -1;
}

template <class T = int>
T result_of(const Message& answer) {
  return answer.result < 0 ? fail(static_cast<int>(-answer.result)) : static_cast<T>(answer.result);
}

template <class Call>
Answer<Call> call_on(scif_epd_t epd, const Call& values) {
  if (epd < 0) return {{.result = -EBADF}};
  return call(values, {}, epd);
}

unsigned bits(int flags) { return static_cast<unsigned>(flags); }

/// The descriptor of an answer. As a device's would, it survives `exec`.
scif_epd_t adopt(Message& answer) {
  if (answer.result < 0) return result_of(answer);
  if (!answer.file) return fail(EMFILE);
  fcntl(answer.file.get(), F_SETFD, 0);
  return answer.file.release();
}

template <class Call>
int move_stream(scif_epd_t epd, void* msg, int len, int flags, bool written) {
  if (len < 0) return fail(EINVAL);
  // A call that does not block moves little, however large its buffer is.
  if (!is_usable(msg, number(flags == 0 ? std::min(len, 1 << 16) : len), written))
    return fail(EFAULT);
  const int count = result_of(
      call_on(epd, Call{.size = number(len), .flags = bits(flags), .address = number(msg)}));
  // Another thread may have unmapped the buffer while this one was blocked.
  return count > 0 && flags != 0 && !is_usable(msg, number(count), written) ? fail(EFAULT) : count;
}

template <class Call>
int copy_windows(scif_epd_t epd, off_t loffset, size_t len, off_t roffset, int flags) {
  return result_of(call_on(epd, Call{.size = len,
                                     .remote_offset = number(roffset),
                                     .flags = bits(flags),
                                     .local_offset = number(loffset)}));
}

template <class Call>
int copy_virtual(scif_epd_t epd, void* addr, size_t len, off_t offset, int flags, bool written) {
  const bool usable = len <= max_window_size && is_usable(addr, len, written);
  return result_of(call_on(epd, Call{.size = len,
                                     .remote_offset = number(offset),
                                     .flags = bits(flags),
                                     .address = number(addr),
                                     .access = usable ? Access::usable : Access::faults}));
}

/// Puts the owner's pages at `start`, extent after extent.
bool map_extents(const Answer<calls::Mmap>& answer, char* start, int protection) {
  for (const calls::MappedExtent& extent : answer.entries()) {
    const std::size_t size = extent.size;
    if (mmap(start, size, protection, MAP_SHARED | MAP_FIXED, answer.file.get(),
             static_cast<off_t>(*extent.address)) == MAP_FAILED)
      return false;
    withhold_from_children(start, size);
    start += size;
  }
  return true;
}

}  // namespace

scif_epd_t scif_open() {
  explain_absence();
  auto answer = call(calls::Open{.administrator = geteuid() == 0});
  return adopt(answer);
}

int scif_close(scif_epd_t epd) {
  const Message known =
      is_from_host(epd) ? exchange({fabscope::wire::closing}, epd) : Message{.result = -1};
  const int result = close(epd);
  // The endpoint goes with its last descriptor, and the caller waits for that.
  if (known.result >= 0) static_cast<void>(call(calls::Close{.descriptor = number(known.result)}));
  return result;
}

int scif_get_fd(scif_epd_t epd) { return epd; }

int scif_get_nodeIDs(uint16_t* nodes, int len, uint16_t* self) {
  explain_absence();
  const auto answer = call(calls::GetNodeIds{});
  if (answer.result < 0) return result_of(answer);
  const std::size_t count = number(std::clamp<std::int64_t>(len, 0, answer.result));
  if (!is_usable(nodes, count * sizeof *nodes, true) || !is_usable(self, sizeof *self, true))
    return fail(EFAULT);
  std::size_t listed = 0;
  for (uint16_t node = 0; listed < count; ++node)
    if ((answer.reply().mask >> node & 1U) != 0) nodes[listed++] = node;
  *self = answer.reply().self;
  return result_of(answer);
}

int scif_bind(scif_epd_t epd, uint16_t pn) {
  return result_of(call_on(epd, calls::Bind{.port = pn}));
}

int scif_listen(scif_epd_t epd, int backlog) {
  return result_of(call_on(epd, calls::Listen{.backlog = std::max(backlog, 0)}));
}

int scif_connect(scif_epd_t epd, scif_portID* dst) {
  if (dst == nullptr) return fail(EINVAL);
  if (!is_usable(dst, sizeof *dst, false)) return fail(EFAULT);
  const bool nonblocking = (fcntl(epd, F_GETFL) & O_NONBLOCK) != 0;
  return result_of(call_on(
      epd, calls::Connect{.node = dst->node, .port = dst->port, .nonblocking = nonblocking}));
}

int scif_accept(scif_epd_t epd, scif_portID* peer, scif_epd_t* newepd, int flags) {
  if (peer == nullptr || newepd == nullptr) return fail(EINVAL);
  if (!is_usable(peer, sizeof *peer, true) || !is_usable(newepd, sizeof *newepd, true))
    return fail(EFAULT);
  auto answer = call_on(epd, calls::Accept{.flags = bits(flags)});
  const scif_epd_t accepted = adopt(answer);
  if (accepted < 0) return -1;
  *peer = {answer.reply().node, answer.reply().port};
  *newepd = accepted;
  return 0;
}

int scif_send(scif_epd_t epd, void* msg, int len, int flags) {
  return move_stream<calls::Send>(epd, msg, len, flags, false);
}

int scif_recv(scif_epd_t epd, void* msg, int len, int flags) {
  return move_stream<calls::Recv>(epd, msg, len, flags, true);
}

off_t scif_register(scif_epd_t epd, void* addr, size_t len, off_t offset, int prot_flags,
                    int map_flags) {
  const bool possible = (number(addr) | len) % scif_page_size == 0 && len <= max_window_size;
  // Programs are known to return errno as their exit status.
  const int callers_errno = errno;
  const Access access =
      possible ? share_pages(addr, len, (prot_flags & SCIF_PROT_WRITE) != 0) : Access::faults;
  errno = callers_errno;
  return result_of<off_t>(call_on(epd, calls::Register{.size = len,
                                                       .offset = number(offset),
                                                       .protection = bits(prot_flags),
                                                       .flags = bits(map_flags),
                                                       .address = number(addr),
                                                       .access = access}));
}

int scif_unregister(scif_epd_t epd, off_t offset, size_t len) {
  return result_of(call_on(epd, calls::Unregister{.size = len, .offset = number(offset)}));
}

void* scif_mmap(void* addr, size_t len, int prot_flags, int map_flags, scif_epd_t epd,
                off_t offset) {
  const int fixed = map_flags & MAP_FIXED;
  if (fixed != 0) note_replacement(addr, len);
  void* start = mmap(addr, len, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | fixed, -1, 0);
  if (start == MAP_FAILED) return start;
  if (fixed != 0) static_cast<void>(call(calls::Munmap{.address = number(start), .size = len}));
  const auto answer = call_on(epd, calls::Mmap{.size = len,
                                               .offset = number(offset),
                                               .protection = bits(prot_flags),
                                               .address = number(start)});
  if (answer.result == 0 && map_extents(answer, static_cast<char*>(start), prot_flags))
    return start;
  scif_munmap(start, len);
  fail(answer.result == 0 ? ENOMEM : static_cast<int>(-answer.result));
  return MAP_FAILED;
}

int scif_munmap(void* addr, size_t len) {
  if (number(addr) % scif_page_size != 0 || len == 0) return fail(EINVAL);
  // Afterwards another thread could have mapped something else there.
  static_cast<void>(call(calls::Munmap{.address = number(addr), .size = len}));
  return unmap_pages(addr, len);
}

int scif_readfrom(scif_epd_t epd, off_t loffset, size_t len, off_t roffset, int rma_flags) {
  return copy_windows<calls::ReadFrom>(epd, loffset, len, roffset, rma_flags);
}

int scif_writeto(scif_epd_t epd, off_t loffset, size_t len, off_t roffset, int rma_flags) {
  return copy_windows<calls::WriteTo>(epd, loffset, len, roffset, rma_flags);
}

int scif_vreadfrom(scif_epd_t epd, void* addr, size_t len, off_t offset, int rma_flags) {
  return copy_virtual<calls::VReadFrom>(epd, addr, len, offset, rma_flags, true);
}

int scif_vwriteto(scif_epd_t epd, void* addr, size_t len, off_t offset, int rma_flags) {
  return copy_virtual<calls::VWriteTo>(epd, addr, len, offset, rma_flags, false);
}

int scif_fence_mark(scif_epd_t epd, int flags, int* mark) {
  const int result = result_of(call_on(epd, calls::FenceMark{.flags = bits(flags)}));
  if (result < 0) return -1;
  if (!is_usable(mark, sizeof *mark, true)) return fail(EFAULT);
  *mark = result;
  return 0;
}

int scif_fence_wait(scif_epd_t epd, int mark) {
  return result_of(call_on(epd, calls::FenceWait{.mark = bits(mark)}));
}

int scif_fence_signal(scif_epd_t epd, off_t loff, uint64_t lval, off_t roff, uint64_t rval,
                      int flags) {
  return result_of(call_on(epd, calls::FenceSignal{.flags = bits(flags),
                                                   .local_offset = number(loff),
                                                   .local_value = lval,
                                                   .remote_offset = number(roff),
                                                   .remote_value = rval}));
}
