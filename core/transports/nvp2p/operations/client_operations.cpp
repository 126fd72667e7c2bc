#include <cerrno>

#include "core/transports/nvp2p/operations/handles.h"

namespace fabscope::nvp2p {
namespace {

struct ClientHandle final : Resource {
  ClientHandle(Provider& provider, std::string_view name, const Client::Options& options)
      : client(provider, name, options) {
    subject = client.subject;
    implementer = subject.id;
  }
  Client client;
};

struct RegionHandle final : Resource {
  RegionHandle(Client& owner, RegionPtr made) : client(owner), region(std::move(made)) {
    subject = region->subject;
    implementer = client.subject.id;
  }
  Client& client;
  RegionPtr region;
};

ResourcePtr declare_client(Call& call) {
  return std::make_shared<ClientHandle>(call.handle<GpuHandle>(0).provider, call.name,
                                        Client::Options{call.number(1) != 0});
}

Task<std::int64_t> pin_region(Call& call) {
  Client& client = call.handle<ClientHandle>(0).client;
  const auto& memory = call.handle<MemoryHandle>(1);
  if (&memory.provider != &client.provider) co_return -EINVAL;
  const Client::Request request{process_of(call.caller), call.name,
                                GpuAddress{raw(memory.target->address()) + call.values[2]},
                                size_or_rest(call, 3, memory.target->block->size()),
                                call.number(4) != 0};
  RegionPtr region;
  const int result = co_await client.pin(request, region);
  if (result == 0) call.made = std::make_shared<RegionHandle>(client, std::move(region));
  co_return result;
}

Task<std::int64_t> unpin_region(Call& call) {
  const auto& handle = call.handle<RegionHandle>(0);
  // A process's files are closed in no promised order.
  if (at_exit(call.caller)) handle.client.provider.begin_exit(process_of(call.caller));
  co_return co_await handle.client.unpin(handle.region, process_of(call.caller));
}

std::int64_t start_transfer(Call& call) {
  const auto& handle = call.handle<RegionHandle>(0);
  return handle.client.start(
      handle.region, {call.values[1], call.values[2], call.number(3) != 0, call.duration(4)});
}

std::int64_t lend_region(Call& call) {
  const auto& handle = call.handle<RegionHandle>(0);
  BlockPtr block = handle.client.lend(handle.region, call.name, call.caller.thread.id);
  if (!block) return -EFAULT;
  call.made = std::make_shared<BufferHandle>(handle.client.provider.node, std::move(block));
  return 0;
}

constexpr std::array<std::uint64_t, 1> only_waiting{1};

}  // namespace

std::vector<Operation> client_operations() {
  const Argument region = arguments::handle("region", handle_types::region);
  Argument waits =
      arguments::word("waits", "whether its callback waits for DMA in flight", "no yes", 1);
  waits.notable = only_waiting;
  return {
      {.name = "p2p_client",
       .summary = "A correct client of a GPU: a driver, and its device's DMA engine",
       .arguments = {arguments::handle("on", handle_types::gpu), waits},
       .makes = handle_types::client,
       .declare = declare_client,
       .actor_suffixes = ".driver,.dma"},
      {.name = "nvp2p.pin",
       .summary = "Have the client pin GPU memory, which need not be aligned",
       .arguments = {arguments::handle("client", handle_types::client), arguments::memory,
                     arguments::pin_offset, arguments::pin_size,
                     arguments::word("persistent", "", "no yes")},
       .makes = handle_types::region,
       .weight = 5,
       .run = pin_region},
      {.name = "nvp2p.unpin",
       .summary = "Have it stop the region's DMA and release it, revoked or not",
       .arguments = {region},
       .consumes = true,
       .weight = 3,
       .run = unpin_region},
      {.name = "nvp2p.transfer",
       .summary = "Queue a DMA on its device",
       .arguments = {region,
                     arguments::access_offset,
                     arguments::access_size,
                     arguments::access,
                     {.name = "takes",
                      .type = Argument::Type::duration,
                      .fallback = 2'000,
                      .max = 1'000'000'000,
                      .usual_max = 10'000}},
       .weight = 2,
       .run_at_once = start_transfer},
      {.name = "nvp2p.lend",
       .summary = "Make a buffer of the region, for other transports and for read and write",
       .arguments = {region},
       .makes = handle_type::buffer,
       .conduct = Conduct::misuse,
       .run_at_once = lend_region},
  };
}

}  // namespace fabscope::nvp2p
