#include "core/transports/scif/operations/operations.h"

namespace fabscope::scif {
namespace {

constexpr std::uint64_t first_window = first_automatic_offset;
constexpr std::array<std::uint64_t, 6> page_offsets{0,
                                                    page_size,
                                                    first_window - page_size,
                                                    first_window + page_size,
                                                    first_window + 2 * page_size,
                                                    INT64_MAX / page_size* page_size};
constexpr std::array<std::uint64_t, 8> byte_offsets{0,
                                                    first_window + 1,
                                                    first_window + 8,
                                                    first_window + cache_line,
                                                    first_window + page_size - 4,
                                                    first_window + page_size,
                                                    first_window + 2 * page_size,
                                                    INT64_MAX};
constexpr std::array<std::uint64_t, 4> window_sizes{page_size, 2 * page_size, 2 * page_size,
                                                    8 * page_size};
constexpr std::array<std::uint64_t, 6> copy_sizes{
    cache_line, page_size, page_size + 1, page_size + cache_line, 2 * page_size, 8 * page_size};
// They need a second table of pages, or a second bounce buffer.
constexpr std::array<std::uint64_t, 2> large_sizes{(chunk::per_page + 1) * page_size,
                                                   max_bounce_size + page_size};

constexpr Argument offset_argument(std::string_view name, std::span<const std::uint64_t> notable) {
  return {.name = name,
          .summary = "by default, that of the first window",
          .fallback = first_window,
          .max = UINT64_MAX,
          .stress = UINT64_MAX,
          .notable = notable,
          .format = Format::address};
}

constexpr Argument protection_argument{.name = "prot",
                                       .type = Argument::Type::flags,
                                       .fallback = flag::prot_read | flag::prot_write,
                                       .usual_max = 3,
                                       .stress = 7,
                                       .words = "read write"};
constexpr Argument user_buffer{
    .name = "buffer", .summary = "by default, memory with test data", .fallback = 0};

UserMemory user_memory(const Endpoint& endpoint, const BufferHandle* buffer, std::uint64_t offset) {
  if (buffer == nullptr) return {.offset = offset};
  return {buffer->block, offset, &buffer->node != &endpoint.driver.node};
}

struct OnWindows : OnEndpoint {
  std::uint64_t size = take({.name = "bytes",
                             .max = UINT64_MAX,
                             .stress = 3 * page_size,
                             .notable = window_sizes,
                             .seldom = large_sizes});
  std::uint64_t offset = take(offset_argument("offset", page_offsets));
};

struct Register : OnWindows {
  static constexpr std::array<std::uint64_t, 1> fixed{flag::map_fixed};

  std::uint32_t protection = take(protection_argument);
  std::uint32_t flags = take({.name = "flags",
                              .type = Argument::Type::flags,
                              .summary = "offset counts only if fixed",
                              .fallback = 0,
                              .stress = 0x3f,
                              .words = "- - - - fixed kernel",
                              .notable = fixed});
  BufferHandle* buffer = take(user_buffer);
  std::uint64_t at = take(
      {.name = "at", .summary = "the offset in the buffer", .fallback = 0, .stress = page_size});

  Task<std::int64_t> perform() const {
    return endpoint->windows.register_memory({.memory = user_memory(*endpoint, buffer, at),
                                              .range = {offset, size},
                                              .protection = protection,
                                              .flags = flags});
  }
};

struct Unregister : OnWindows {
  Task<std::int64_t> perform() const { return endpoint->windows.unregister({offset, size}); }
};

struct Map : OnWindows {
  std::uint32_t protection = take(protection_argument);

  Task<std::int64_t> perform() const {
    std::shared_ptr<Mapping> mapping;
    const std::int64_t result =
        co_await endpoint->windows.map({offset, size}, protection, name(), mapping);
    if (Process* process = caller().process; mapping && process != nullptr)
      mapping->on_revoke = [process, &tracer = machine().tracer] {
        process->end(tracer, "killed");
      };
    give(mapping);
    co_return result;
  }
};

struct Unmap : Arguments {
  Mapping* mapping = take({.name = "mapping"});

  Task<> run() const { return mapping->unmap(); }
};

struct MappedAccess : Arguments {
  Mapping* mapping = take({.name = "mapping"});
  std::size_t size =
      take({.name = "bytes", .fallback = 8, .max = 1U << 24U, .usual_max = 2 * page_size});
  std::uint64_t offset =
      take({.name = "offset", .summary = "in the mapping", .fallback = 0, .usual_max = page_size});
};

struct Store : MappedAccess {
  [[nodiscard]] std::int64_t run() const {
    return mapping->store(offset, pattern_bytes(size, machine().next_serial()));
  }
};

struct Load : MappedAccess {
  [[nodiscard]] std::int64_t run() const {
    Bytes bytes(size);
    return mapping->load(offset, bytes);
  }
};

struct RemoteCopy : OnEndpoint {
  std::uint64_t size = take({.name = "bytes",
                             .max = UINT64_MAX,
                             .usual_max = 2 * page_size,
                             .notable = copy_sizes,
                             .seldom = large_sizes});
  std::uint64_t remote_offset = take(offset_argument("roffset", byte_offsets));
  std::uint32_t flags = take({.name = "flags",
                              .type = Argument::Type::flags,
                              .fallback = 0,
                              .usual_max = 15,
                              .stress = 31,
                              .words = "use_cpu use_cache sync ordered"});
};

template <bool Writes>
struct CopyWindows : RemoteCopy {
  std::uint64_t local_offset = take(offset_argument("loffset", byte_offsets));

  Task<std::int64_t> perform() const {
    return endpoint->transfers.copy({.writes = Writes,
                                     .local_offset = local_offset,
                                     .remote = {remote_offset, size},
                                     .flags = flags});
  }
};

template <bool Writes>
struct CopyVirtual : RemoteCopy {
  BufferHandle* buffer = take(user_buffer);
  std::uint64_t at = take(
      {.name = "at", .summary = "the offset in the buffer", .fallback = 0, .usual_max = page_size});

  Task<std::int64_t> perform() const {
    return endpoint->transfers.copy({.writes = Writes,
                                     .memory = user_memory(*endpoint, buffer, at),
                                     .remote = {remote_offset, size},
                                     .flags = flags});
  }
};

struct FenceMark : OnEndpoint {
  std::uint32_t flags = take({.name = "flags",
                              .type = Argument::Type::flags,
                              .usual_min = 1,
                              .usual_max = 2,
                              .stress = 15,
                              .words = "init_self init_peer"});

  Task<std::int64_t> perform() const { return endpoint->transfers.fence_mark(flags); }
};

struct FenceWait : OnEndpoint {
  static constexpr std::uint64_t latest = UINT32_MAX;
  static constexpr std::array<std::uint64_t, 4> marks{0, 1, remote_fence, host_loopback_mark};

  std::uint64_t mark = take({.name = "mark",
                             .summary = "by default, the endpoint's latest",
                             .fallback = latest,
                             .notable = marks,
                             .format = Format::hex});

  Task<std::int64_t> perform() const {
    Transfers& transfers = endpoint->transfers;
    if (const std::optional<std::uint64_t> meant = mark == latest ? transfers.latest_mark : mark)
      co_return co_await transfers.fence_wait(*meant);
    // With no mark it would wait for nothing, and seem to be a fence.
    co_return endpoint->verify() == 0 ? -EINVAL : endpoint->verify();
  }
};

struct FenceSignal : OnEndpoint {
  static constexpr std::array<std::uint64_t, 6> kinds{0x11, 0x21, 0x31, 0x12, 0x22, 0x32};
  static constexpr Argument value(std::string_view name) {
    return {.name = name, .fallback = 1, .max = UINT64_MAX, .format = Format::address};
  }

  std::uint32_t flags = take({.name = "flags",
                              .type = Argument::Type::flags,
                              .stress = 0x3f,
                              .words = "init_self init_peer - - local remote",
                              .notable = kinds});
  Transfers::Signal local{take(offset_argument("loffset", byte_offsets)), take(value("lvalue"))};
  Transfers::Signal remote{take(offset_argument("roffset", byte_offsets)), take(value("rvalue"))};

  Task<std::int64_t> perform() const {
    return endpoint->transfers.fence_signal(local, remote, flags);
  }
};

}  // namespace

std::vector<Operation> memory_operations() {
  return {
      operation<Register>(
          {.name = "scif.register", .summary = "Open a window, and give its offset", .weight = 4}),
      operation<Unregister>(
          {.name = "scif.unregister", .summary = "Close the windows in a range", .weight = 3}),
      operation<Map>({.name = "scif.mmap",
                      .summary = "Map the peer's windows; for a kernel client, get their pages",
                      .makes = Mapping::type_name,
                      .weight = 2}),
      operation<Unmap>(
          {.name = "scif.munmap", .summary = "Unmap them, or put them", .consumes = true}),
      operation<Store>({.name = "scif.store", .summary = "Write test data through a mapping"}),
      operation<Load>({.name = "scif.load", .summary = "Read through a mapping"}),
      operation<CopyWindows<true>>(
          {.name = "scif.writeto", .summary = "Copy from a window to the peer's", .weight = 3}),
      operation<CopyWindows<false>>(
          {.name = "scif.readfrom", .summary = "Copy from the peer's window", .weight = 3}),
      operation<CopyVirtual<true>>({.name = "scif.vwriteto",
                                    .summary = "Copy from any memory to the peer's window",
                                    .weight = 2}),
      operation<CopyVirtual<false>>({.name = "scif.vreadfrom",
                                     .summary = "Copy from the peer's window to any memory",
                                     .weight = 2}),
      operation<FenceMark>({.name = "scif.fence_mark",
                            .summary = "Mark the DMA that one side has queued, and give the mark",
                            .weight = 2}),
      operation<FenceWait>({.name = "scif.fence_wait",
                            .summary = "Wait until the marked DMA has landed",
                            .weight = 2}),
      operation<FenceSignal>(
          {.name = "scif.fence_signal",
           .summary = "Write 8 bytes once the DMA that one side has queued has landed",
           .weight = 2}),
  };
}

}  // namespace fabscope::scif
