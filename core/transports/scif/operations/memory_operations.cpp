#include "core/scenario/core_operations.h"
#include "core/transports/scif/operations/operations.h"

namespace fabscope::scif {
namespace {

constexpr std::string_view mapping_type = "scif.mapping";

/// The buffer at `index`, from the offset that follows it.
UserMemory user_memory(const Endpoint& endpoint, const Call& call, std::size_t index) {
  if (!call.handles[index]) return {.offset = call.values[index + 1]};
  const auto& buffer = call.handle<BufferHandle>(index);
  return {buffer.block, call.values[index + 1], &buffer.node != &endpoint.driver.node};
}

Task<std::int64_t> register_window(Endpoint& endpoint, Call& call) {
  return endpoint.windows.register_memory({user_memory(endpoint, call, 5),
                                           {call.values[2], call.values[1]},
                                           call.number(3),
                                           call.number(4)});
}

Task<std::int64_t> unregister_range(Endpoint& endpoint, Call& call) {
  return endpoint.windows.unregister({call.values[2], call.values[1]});
}

Task<std::int64_t> map_range(Endpoint& endpoint, Call& call) {
  std::shared_ptr<Mapping> mapping;
  const Range range{call.values[2], call.values[1]};
  const std::int64_t result =
      co_await endpoint.windows.map(range, call.number(3), call.name, mapping);
  if (Process* process = call.caller.process; mapping && process != nullptr)
    mapping->on_revoke = [process, &tracer = call.machine->tracer] {
      process->exiting = true;
      tracer.set_state(process->subject, "killed");
      for (Thread* thread : process->threads) thread->signal(UINT64_MAX);
    };
  call.made = mapping;
  co_return result;
}

Task<std::int64_t> unmap_range(Call& call) {
  co_await call.handle<Mapping>(0).unmap();
  co_return 0;
}

std::int64_t store_mapped(Call& call) {
  return call.handle<Mapping>(0).store(call.values[2],
                                       pattern_bytes(call.number(1), call.machine->next_serial()));
}

std::int64_t load_mapped(Call& call) {
  Bytes bytes(call.number(1));
  return call.handle<Mapping>(0).load(call.values[2], bytes);
}

template <bool Writes>
Task<std::int64_t> copy_windows(Endpoint& endpoint, Call& call) {
  return endpoint.transfers.copy({.writes = Writes,
                                  .local_offset = call.values[4],
                                  .remote = {call.values[2], call.values[1]},
                                  .flags = call.number(3)});
}

template <bool Writes>
Task<std::int64_t> copy_virtual(Endpoint& endpoint, Call& call) {
  return endpoint.transfers.copy({.writes = Writes,
                                  .memory = user_memory(endpoint, call, 4),
                                  .remote = {call.values[2], call.values[1]},
                                  .flags = call.number(3)});
}

Task<std::int64_t> mark_fence(Endpoint& endpoint, Call& call) {
  return endpoint.transfers.fence_mark(call.number(1));
}

constexpr std::uint64_t latest_mark = UINT32_MAX;

Task<std::int64_t> wait_fence(Endpoint& endpoint, Call& call) {
  Transfers& transfers = endpoint.transfers;
  const std::optional<std::uint64_t> mark =
      call.values[1] == latest_mark ? transfers.latest_mark : call.values[1];
  if (mark) co_return co_await transfers.fence_wait(*mark);
  // With no mark it would wait for nothing, and seem to be a fence.
  co_return endpoint.verify() == 0 ? -EINVAL : endpoint.verify();
}

Task<std::int64_t> signal_fence(Endpoint& endpoint, Call& call) {
  return endpoint.transfers.fence_signal({call.values[2], call.values[3]},
                                         {call.values[4], call.values[5]}, call.number(1));
}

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

constexpr Argument offset_argument(std::string_view name, std::span<const std::uint64_t> notable) {
  return {.name = name,
          .summary = "by default, that of the first window",
          .fallback = first_window,
          .max = UINT64_MAX,
          .stress = UINT64_MAX,
          .notable = notable,
          .format = Format::address};
}

constexpr Argument window_size{
    .name = "bytes", .max = UINT64_MAX, .stress = 3 * page_size, .notable = window_sizes};
constexpr Argument protection_argument{.name = "prot",
                                       .type = Argument::Type::flags,
                                       .fallback = flag::prot_read | flag::prot_write,
                                       .usual_max = 3,
                                       .stress = 7,
                                       .words = "read write"};
constexpr Argument user_buffer{.name = "buffer",
                               .type = Argument::Type::handle,
                               .summary = "by default, memory with test data",
                               .fallback = 0,
                               .words = handle_type::buffer};

std::vector<Operation> window_operations() {
  using Type = Argument::Type;
  static constexpr std::array<std::uint64_t, 1> fixed{flag::map_fixed};
  const Argument offset = offset_argument("offset", page_offsets);
  const Argument mapping{.name = "mapping", .type = Type::handle, .words = mapping_type};
  const std::vector<Argument> access{
      mapping,
      {.name = "bytes", .fallback = 8, .max = 1U << 24U, .usual_max = 2 * page_size},
      {.name = "offset", .summary = "in the mapping", .fallback = 0, .usual_max = page_size}};
  return {
      {.name = "scif.register",
       .summary = "Open a window, and give its offset",
       .arguments = {endpoint_argument,
                     window_size,
                     offset,
                     protection_argument,
                     {.name = "flags",
                      .type = Type::flags,
                      .summary = "offset counts only if fixed",
                      .fallback = 0,
                      .stress = 0x3f,
                      .words = "- - - - fixed kernel",
                      .notable = fixed},
                     user_buffer,
                     {.name = "at",
                      .summary = "the offset in the buffer",
                      .fallback = 0,
                      .stress = page_size}},
       .weight = 4,
       .run = on_endpoint<register_window>},
      {.name = "scif.unregister",
       .summary = "Close the windows in a range",
       .arguments = {endpoint_argument, window_size, offset},
       .weight = 3,
       .run = on_endpoint<unregister_range>},
      {.name = "scif.mmap",
       .summary = "Map the peer's windows; for a kernel client, get their pages",
       .arguments = {endpoint_argument, window_size, offset, protection_argument},
       .makes = mapping_type,
       .weight = 2,
       .run = on_endpoint<map_range>},
      {.name = "scif.munmap",
       .summary = "Unmap them, or put them",
       .arguments = {mapping},
       .consumes = true,
       .run = unmap_range},
      {.name = "scif.store",
       .summary = "Write test data through a mapping",
       .arguments = access,
       .run_at_once = store_mapped},
      {.name = "scif.load",
       .summary = "Read through a mapping",
       .arguments = access,
       .run_at_once = load_mapped},
  };
}

}  // namespace

std::vector<Operation> memory_operations() {
  using Type = Argument::Type;
  static constexpr std::array<std::uint64_t, 4> marks{0, 1, remote_fence, host_loopback_mark};
  static constexpr std::array<std::uint64_t, 6> signal_kinds{0x11, 0x21, 0x31, 0x12, 0x22, 0x32};
  const Argument size{
      .name = "bytes", .max = UINT64_MAX, .usual_max = 2 * page_size, .notable = copy_sizes};
  const Argument local = offset_argument("loffset", byte_offsets);
  const Argument remote = offset_argument("roffset", byte_offsets);
  const Argument flags{.name = "flags",
                       .type = Type::flags,
                       .fallback = 0,
                       .usual_max = 15,
                       .stress = 31,
                       .words = "use_cpu use_cache sync ordered"};
  const std::vector<Argument> between_windows{endpoint_argument, size, remote, flags, local};
  const std::vector<Argument> with_memory{
      endpoint_argument,
      size,
      remote,
      flags,
      user_buffer,
      {.name = "at", .summary = "the offset in the buffer", .fallback = 0, .usual_max = page_size}};
  const auto value = [](std::string_view name) {
    return Argument{.name = name, .fallback = 1, .max = UINT64_MAX, .format = Format::address};
  };
  std::vector<Operation> all = window_operations();
  all.insert(all.end(),
             {{.name = "scif.writeto",
               .summary = "Copy from a window to the peer's",
               .arguments = between_windows,
               .weight = 3,
               .run = on_endpoint<copy_windows<true>>},
              {.name = "scif.readfrom",
               .summary = "Copy from the peer's window",
               .arguments = between_windows,
               .weight = 3,
               .run = on_endpoint<copy_windows<false>>},
              {.name = "scif.vwriteto",
               .summary = "Copy from any memory to the peer's window",
               .arguments = with_memory,
               .weight = 2,
               .run = on_endpoint<copy_virtual<true>>},
              {.name = "scif.vreadfrom",
               .summary = "Copy from the peer's window to any memory",
               .arguments = with_memory,
               .weight = 2,
               .run = on_endpoint<copy_virtual<false>>},
              {.name = "scif.fence_mark",
               .summary = "Mark the DMA that one side has queued, and give the mark",
               .arguments = {endpoint_argument,
                             {.name = "flags",
                              .type = Type::flags,
                              .usual_min = 1,
                              .usual_max = 2,
                              .stress = 15,
                              .words = "init_self init_peer"}},
               .weight = 2,
               .run = on_endpoint<mark_fence>},
              {.name = "scif.fence_wait",
               .summary = "Wait until the marked DMA has landed",
               .arguments = {endpoint_argument,
                             {.name = "mark",
                              .summary = "by default, the endpoint's latest",
                              .fallback = latest_mark,
                              .notable = marks,
                              .format = Format::hex}},
               .weight = 2,
               .run = on_endpoint<wait_fence>},
              {.name = "scif.fence_signal",
               .summary = "Write 8 bytes once the DMA that one side has queued has landed",
               .arguments = {endpoint_argument,
                             {.name = "flags",
                              .type = Type::flags,
                              .stress = 0x3f,
                              .words = "init_self init_peer - - local remote",
                              .notable = signal_kinds},
                             local,
                             value("lvalue"),
                             remote,
                             value("rvalue")},
               .weight = 2,
               .run = on_endpoint<signal_fence>}});
  return all;
}

}  // namespace fabscope::scif
