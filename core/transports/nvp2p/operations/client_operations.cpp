#include <cerrno>

#include "core/transports/nvp2p/operations/handles.h"

namespace fabscope::nvp2p {
namespace {

struct ClientHandle final : Resource {
  static constexpr std::string_view type_name = "nvp2p.client";

  ClientHandle(Provider& provider, std::string_view name, const Client::Options& options)
      : client(provider, name, options) {
    subject = client.subject;
    implementer = subject.id;
  }
  Client client;
};

struct RegionHandle final : Resource {
  static constexpr std::string_view type_name = "nvp2p.region";

  RegionHandle(Client& owner, RegionPtr made) : client(owner), region(std::move(made)) {
    subject = region->subject;
    implementer = client.subject.id;
  }
  Client& client;
  RegionPtr region;
};

constexpr std::array<std::uint64_t, 1> only_waiting{1};

struct DeclareClient : Arguments {
  GpuHandle* gpu = take(arguments::local("on"));
  bool waits = take({.name = "waits",
                     .summary = "whether its callback waits for DMA in flight",
                     .fallback = 1,
                     .words = "no yes",
                     .notable = only_waiting});

  [[nodiscard]] ResourcePtr run() const {
    return std::make_shared<ClientHandle>(gpu->provider, name(), Client::Options{waits});
  }
};

struct PinRegion : Arguments {
  ClientHandle* handle = take(arguments::local("client"));
  MemoryHandle* memory = take(arguments::local("memory"));
  std::uint64_t offset = take(arguments::pin_offset);
  std::uint64_t bytes = take(arguments::pin_size);
  bool persistent = take({.name = "persistent", .fallback = 0, .words = "no yes"});

  Task<std::int64_t> run() const {
    Client& client = handle->client;
    if (&memory->provider != &client.provider) co_return -EINVAL;
    RegionPtr region;
    const int result =
        co_await client.pin({process_of(caller()), name(), memory->address_at(offset),
                             size_or_rest(bytes, offset, memory->size()), persistent},
                            region);
    if (result == 0) give(std::make_shared<RegionHandle>(client, std::move(region)));
    co_return result;
  }
};

struct OnRegion : Arguments {
  RegionHandle* handle = take(arguments::local("region"));
};

struct UnpinRegion : OnRegion {
  Task<std::int64_t> run() const {
    // A process's files are closed in no promised order.
    if (at_exit(caller())) handle->client.provider.begin_exit(process_of(caller()));
    co_return co_await handle->client.unpin(handle->region, process_of(caller()));
  }
};

struct StartTransfer : OnRegion {
  std::uint64_t offset = take(arguments::access_offset);
  std::uint64_t bytes = take(arguments::access_size);
  bool writes = take(arguments::access);
  Time takes =
      take({.name = "takes", .fallback = 2'000, .max = 1'000'000'000, .usual_max = 10'000});

  [[nodiscard]] int run() const {
    return handle->client.start(handle->region, {offset, bytes, writes, takes});
  }
};

struct LendRegion : OnRegion {
  [[nodiscard]] int run() const {
    BlockPtr block = handle->client.lend(handle->region, name(), caller().thread.id);
    if (!block) return -EFAULT;
    give(std::make_shared<BufferHandle>(handle->client.provider.node, std::move(block)));
    return 0;
  }
};

}  // namespace

std::vector<Operation> client_operations() {
  return {
      operation<DeclareClient>(
          {.name = "p2p_client",
           .summary = "A correct client of a GPU: a driver, and its device's DMA engine",
           .makes = ClientHandle::type_name,
           .actor_suffixes = ".driver,.dma"}),
      operation<PinRegion>({.name = "nvp2p.pin",
                            .summary = "Have the client pin GPU memory, which need not be aligned",
                            .makes = RegionHandle::type_name,
                            .weight = 5}),
      operation<UnpinRegion>(
          {.name = "nvp2p.unpin",
           .summary = "Have it stop the region's DMA and release it, revoked or not",
           .consumes = true,
           .weight = 3}),
      operation<StartTransfer>(
          {.name = "nvp2p.transfer", .summary = "Queue a DMA on its device", .weight = 2}),
      operation<LendRegion>(
          {.name = "nvp2p.lend",
           .summary = "Make a buffer of the region, for other transports and for read and write",
           .makes = handle_type::buffer,
           .conduct = Conduct::misuse}),
  };
}

}  // namespace fabscope::nvp2p
