#include "core/transports/nvp2p/operations/handles.h"

namespace fabscope::nvp2p {
namespace {

struct ContextHandle final : Resource {
  ContextHandle(Provider& gpu, ContextPtr made) : provider(gpu), context(std::move(made)) {
    subject = context->subject;
  }
  Provider& provider;
  ContextPtr context;
};

ResourcePtr declare_gpu(Call& call) {
  return std::make_shared<GpuHandle>(
      *call.machine, call.node(0), call.name,
      Provider::Options{static_cast<Profile>(call.number(1)), static_cast<PageSize>(call.number(2)),
                        call.values[3], call.number(4) != 0,
                        static_cast<Provider::Order>(call.number(5))});
}

Task<std::int64_t> open_context(Call& call) {
  Provider& provider = call.handle<GpuHandle>(0).provider;
  ContextPtr context;
  const int result = co_await provider.create_context(
      process_of(call.caller), static_cast<Link>(call.number(1)), call.name, context);
  if (result != 0) co_return result;
  call.made = std::make_shared<ContextHandle>(provider, context);
  co_return static_cast<std::int64_t>(context->token);
}

Task<std::int64_t> close_context(Call& call) {
  const auto& handle = call.handle<ContextHandle>(0);
  if (at_exit(call.caller) && handle.context->process == process_of(call.caller)) {
    handle.provider.begin_exit(handle.context->process);
    co_await handle.provider.await_exit(handle.context);
  }
  co_return co_await handle.provider.destroy_context(handle.context);
}

std::int64_t add_va_space(Call& call) {
  return Provider::add_va_space(*call.handle<ContextHandle>(0).context);
}

Task<std::int64_t> allocate_memory(Call& call) {
  const auto& owner = call.handle<ContextHandle>(0);
  const auto memory = std::make_shared<MemoryHandle>(owner.provider);
  const Provider::MemoryRequest request{call.name, call.values[1], GpuAddress{call.values[2]},
                                        VaSpace{call.number(3)}};
  const int result = co_await owner.provider.allocate(owner.context, request, memory->target);
  if (result != 0) co_return result;
  memory->follow();
  call.made = memory;
  co_return 0;
}

Task<std::int64_t> free_memory(Call& call) {
  const auto& memory = call.handle<MemoryHandle>(0);
  co_return co_await memory.provider.free(memory.target);
}

std::int64_t lose_gpu(Call& call) {
  Provider& provider = call.handle<GpuHandle>(0).provider;
  call.machine->disturb([&provider] { provider.set_lost(false); });
  provider.set_lost(true);
  return 0;
}

constexpr auto small_bar1_sizes = std::to_array<std::uint64_t>(
    {Provider::bar1_reserved + 2 * arguments::unit, Provider::bar1_reserved + 6 * arguments::unit});
constexpr auto allocation_sizes =
    std::to_array<std::uint64_t>({arguments::unit, 4 * arguments::unit, 6 * arguments::unit});
constexpr auto chosen_addresses = std::to_array<std::uint64_t>({0, raw(Provider::first_address)});
constexpr auto chosen_spaces =
    std::to_array<std::uint64_t>({raw(Context::first_va_space), raw(Context::first_va_space) + 1});

}  // namespace

const Allocation& allocation_of(const Resource& handle) {
  return *static_cast<const MemoryHandle&>(handle).target;
}

std::vector<Operation> application_operations() {
  using arguments::word;
  const Argument context = arguments::handle("context", handle_types::context);
  return {
      {.name = "gpu",
       .summary = "A GPU with its driver, the provider of nv-p2p.h",
       .arguments = {{.name = "on",
                      .type = Argument::Type::handle,
                      .summary = "the host",
                      .words = handle_type::node},
                     word("profile", "the driver's generation", profile_words,
                          raw(Profile::current)),
                     word("page_size", "", page_size_words, raw(PageSize::kib64)),
                     {.name = "bar1",
                      .summary = "its size; pins never get the last 36 MiB",
                      .fallback = Provider::Options{}.bar1_size,
                      .min = Provider::bar1_reserved,
                      .max = std::uint64_t{128} << 30U,
                      .notable = small_bar1_sizes},
                     word("coherent", "whether it has a coherent link to the processor", "no yes"),
                     word("revokes", "which of an allocation's pins goes first", "oldest newest")},
       .makes = handle_types::gpu,
       .declare = declare_gpu,
       .actor_suffixes = ".driver"},
      {.name = "nvp2p.open",
       .summary = "Make a context with a P2P object for this process; gives its token",
       .arguments = {arguments::gpu, word("link", "the object's type", link_words)},
       .makes = handle_types::context,
       .run = open_context},
      {.name = "nvp2p.close",
       .summary = "Tear a context down: revoke its pins and free its memory",
       .arguments = {context},
       .consumes = true,
       .run = close_context},
      {.name = "nvp2p.add_va_space",
       .summary = "Give a context another address space; gives its number",
       .arguments = {context},
       .run_at_once = add_va_space},
      {.name = "nvp2p.alloc",
       .summary = "Allocate GPU memory",
       .arguments = {context,
                     {.name = "bytes", .max = UINT64_MAX, .notable = allocation_sizes},
                     {.name = "address",
                      .summary = "0 for the lowest that the process has free",
                      .fallback = 0,
                      .max = UINT64_MAX,
                      .notable = chosen_addresses,
                      .format = Format::address},
                     {.name = "va_space",
                      .fallback = raw(Context::first_va_space),
                      .notable = chosen_spaces,
                      .format = Format::hex}},
       .makes = handle_types::memory,
       .weight = 2,
       .run = allocate_memory},
      {.name = "nvp2p.free",
       .summary = "Free GPU memory, revoking its pins",
       .arguments = {arguments::memory},
       .weight = 3,
       .run = free_memory},
      {.name = "nvp2p.lose",
       .summary = "Have persistent gets find the GPU lost, until the machine heals",
       .arguments = {arguments::gpu},
       .conduct = Conduct::fault,
       .run_at_once = lose_gpu},
  };
}

}  // namespace fabscope::nvp2p
