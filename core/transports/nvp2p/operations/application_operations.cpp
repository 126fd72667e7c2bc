#include "core/transports/nvp2p/operations/handles.h"

namespace fabscope::nvp2p {
namespace {

struct ContextHandle final : Resource {
  static constexpr std::string_view type_name = "nvp2p.context";

  ContextHandle(Provider& gpu, ContextPtr made) : provider(gpu), context(std::move(made)) {
    subject = context->subject;
  }
  Provider& provider;
  ContextPtr context;
};

constexpr auto small_bar1_sizes = std::to_array<std::uint64_t>(
    {Provider::bar1_reserved + 2 * arguments::unit, Provider::bar1_reserved + 6 * arguments::unit});
constexpr auto allocation_sizes =
    std::to_array<std::uint64_t>({arguments::unit, 4 * arguments::unit, 6 * arguments::unit});
constexpr auto chosen_addresses = std::to_array<std::uint64_t>({0, raw(Provider::first_address)});
constexpr auto chosen_spaces =
    std::to_array<std::uint64_t>({raw(Context::first_va_space), raw(Context::first_va_space) + 1});

struct DeclareGpu : Arguments {
  Node* host = take({.name = "on", .summary = "the host"});
  Profile profile = take({.name = "profile",
                          .summary = "the driver's generation",
                          .fallback = raw(Profile::current),
                          .words = profile_words});
  PageSize page_size =
      take({.name = "page_size", .fallback = raw(PageSize::kib64), .words = page_size_words});
  std::uint64_t bar1 = take({.name = "bar1",
                             .summary = "its size; pins never get the last 36 MiB",
                             .fallback = Provider::Options{}.bar1_size,
                             .min = Provider::bar1_reserved,
                             .max = std::uint64_t{128} << 30U,
                             .notable = small_bar1_sizes});
  bool coherent = take({.name = "coherent",
                        .summary = "whether it has a coherent link to the processor",
                        .fallback = 0,
                        .words = "no yes"});
  Provider::Order revokes = take({.name = "revokes",
                                  .summary = "which of an allocation's pins goes first",
                                  .fallback = 0,
                                  .words = "oldest newest"});

  [[nodiscard]] ResourcePtr run() const {
    return std::make_shared<GpuHandle>(
        machine(), *host, name(), Provider::Options{profile, page_size, bar1, coherent, revokes});
  }
};

struct OpenContext : OnGpu {
  Link link =
      take({.name = "link", .summary = "the object's type", .fallback = 0, .words = link_words});

  Task<std::int64_t> run() const {
    ContextPtr context;
    if (const int error =
            co_await gpu->provider.create_context(process_of(caller()), link, name(), context))
      co_return error;
    give(std::make_shared<ContextHandle>(gpu->provider, context));
    co_return static_cast<std::int64_t>(context->token);
  }
};

struct OnContext : Arguments {
  ContextHandle* handle = take(arguments::local("context"));
};

struct CloseContext : OnContext {
  Task<std::int64_t> run() const {
    if (at_exit(caller()) && handle->context->process == process_of(caller())) {
      handle->provider.begin_exit(handle->context->process);
      co_await handle->provider.await_exit(handle->context);
    }
    co_return co_await handle->provider.destroy_context(handle->context);
  }
};

struct AddVaSpace : OnContext {
  [[nodiscard]] int run() const { return Provider::add_va_space(*handle->context); }
};

struct AllocateMemory : OnContext {
  std::uint64_t bytes = take({.name = "bytes", .max = UINT64_MAX, .notable = allocation_sizes});
  GpuAddress address = take({.name = "address",
                             .summary = "0 for the lowest that the process has free",
                             .fallback = 0,
                             .max = UINT64_MAX,
                             .notable = chosen_addresses,
                             .format = Format::address});
  VaSpace va_space = take({.name = "va_space",
                           .fallback = raw(Context::first_va_space),
                           .notable = chosen_spaces,
                           .format = Format::hex});

  Task<std::int64_t> run() const {
    const auto memory = std::make_shared<MemoryHandle>(handle->provider);
    if (const int error = co_await handle->provider.allocate(
            handle->context, {name(), bytes, address, va_space}, memory->target))
      co_return error;
    memory->follow();
    give(memory);
    co_return 0;
  }
};

struct FreeMemory : Arguments {
  MemoryHandle* memory = take(arguments::local("memory"));

  Task<std::int64_t> run() const { co_return co_await memory->provider.free(memory->target); }
};

struct LoseGpu : OnGpu {
  void run() const {
    machine().disturb([&provider = gpu->provider] { provider.set_lost(false); });
    gpu->provider.set_lost(true);
  }
};

}  // namespace

std::vector<Operation> application_operations() {
  return {
      operation<DeclareGpu>({.name = "gpu",
                             .summary = "A GPU with its driver, the provider of nv-p2p.h",
                             .makes = GpuHandle::type_name,
                             .actor_suffixes = ".driver"}),
      operation<OpenContext>(
          {.name = "nvp2p.open",
           .summary = "Make a context with a P2P object for this process; gives its token",
           .makes = ContextHandle::type_name}),
      operation<CloseContext>(
          {.name = "nvp2p.close",
           .summary = "Tear a context down: revoke its pins and free its memory",
           .consumes = true}),
      operation<AddVaSpace>({.name = "nvp2p.add_va_space",
                             .summary = "Give a context another address space; gives its number"}),
      operation<AllocateMemory>({.name = "nvp2p.alloc",
                                 .summary = "Allocate GPU memory",
                                 .makes = MemoryHandle::type_name,
                                 .weight = 2}),
      operation<FreeMemory>(
          {.name = "nvp2p.free", .summary = "Free GPU memory, revoking its pins", .weight = 3}),
      operation<LoseGpu>(
          {.name = "nvp2p.lose",
           .summary = "Have persistent gets find the GPU lost, until the machine heals",
           .conduct = Conduct::fault}),
  };
}

}  // namespace fabscope::nvp2p
