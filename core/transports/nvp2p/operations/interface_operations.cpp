// The functions of `nv-p2p.h` one by one, for a scenario that is its own client. Keeping to their
// rules takes a protocol that a random program does not have, so generated runs excuse their users.

#include <cerrno>

#include "core/transports/nvp2p/wire/descriptors.h"
#include "core/transports/nvp2p/operations/handles.h"

namespace fabscope::nvp2p {
namespace {

struct TableHandle final : PointerHandle<Pin> {
  using PointerHandle::PointerHandle;

  /// As if they had been copied from the table while it was sure to be there.
  [[nodiscard]] PinnedPages pages() const { return {provider, target, target->addresses}; }

  GpuAddress address{};
};

struct MappingHandle final : PointerHandle<DmaMapping> {
  using PointerHandle::PointerHandle;

  PinPtr table;
};

/// A CPU mapping that its maker never removes.
class DirectView final : public Aperture {
 public:
  DirectView(PinnedPages pages, std::uint64_t start, ObjectId maker)
      : pages_(std::move(pages)), start_(start), maker_(maker) {}

  bool load(std::size_t offset, MutableBytes into) override {
    return pages_.load(start_ + offset, into, maker_);
  }
  bool store(std::size_t offset, ByteView from) override {
    return pages_.store(start_ + offset, from, maker_);
  }
  bool attach() override { return true; }
  void detach() override {}

 private:
  PinnedPages pages_;
  std::uint64_t start_;
  ObjectId maker_;
};

/// Stands for a `data` that is never freed.
constexpr std::uint64_t static_data = 0xffff'ffff'c000'0000;

Task<> run_unless_empty(CallbackBody body, ResourcePtr self) {
  if (body) co_await body(std::move(self));
}

PciDevice device_for(std::uint64_t word) {
  constexpr std::uint64_t first_device = 0xffff'8880'fffe'0000;
  constexpr std::uint64_t remote = 3;
  return {word == 0 ? 0 : first_device + word * Block::page_size, word != remote};
}

Task<std::int64_t> call_init_mapping(Call& call) {
  auto& gpu = call.handle<GpuHandle>(0);
  std::array<std::uint8_t, params::size> parameters{};
  params::version.set(parameters, call.number(2));
  params::architecture.set(parameters, call.number(3));
  constexpr BusAddress device_registers{0xd000'0000};
  for (const BitField& field : mailbox::fields)
    field.set(MutableBytes(parameters)
                  .subspan(params::addresses_offset(params_address_index_third_party_device)),
              raw(device_registers + field.offset));
  Callback on_destroy{.data = static_data};
  if (const std::optional<CallbackBody> body = call.callback(4))
    on_destroy.function = [body = *body, &gpu] {
      return run_unless_empty(body, gpu.shared_from_this());
    };
  co_return co_await gpu.provider.init_mapping(Token{call.values[1]}, parameters, on_destroy);
}

Task<std::int64_t> call_destroy_mapping(Call& call) {
  co_return co_await call.handle<GpuHandle>(0).provider.destroy_mapping(Token{call.values[1]});
}

/// What both gets make of their first three arguments.
struct GetArguments {
  explicit GetArguments(const Call& call)
      : memory(call.handle<MemoryHandle>(0)),
        table(std::make_shared<TableHandle>(memory.provider)),
        requester{process_of(call.caller), memory.provider.node.subject, call.name},
        length(size_or_rest(call, 2, memory.target->block->size())) {
    table->address = GpuAddress{raw(memory.target->address()) + call.values[1]};
  }

  [[nodiscard]] std::int64_t conclude(Call& call, int result) const {
    if (result != 0) return result;
    table->follow();
    call.made = table;
    return 0;
  }

  const MemoryHandle& memory;
  std::shared_ptr<TableHandle> table;
  Requester requester;
  std::uint64_t length;
};

Task<std::int64_t> call_get_pages(Call& call) {
  const GetArguments get(call);
  Callback on_free{.data = call.number(7) != 0 ? 0 : static_data};
  if (call.handles[6]) {
    const Block& data = *call.handle<BufferHandle>(6).block;
    on_free = {.data = data.address(), .data_block = data.subject().id};
  }
  if (const std::optional<CallbackBody> body = call.callback(5))
    on_free.function = [body = *body, table = get.table] {
      table->follow();
      return run_unless_empty(body, table);
    };
  const int result = co_await get.memory.provider.get_pages(
      get.requester, Token{call.values[3]}, VaSpace{call.number(4)}, get.table->address, get.length,
      get.table->target, on_free);
  co_return get.conclude(call, result);
}

Task<std::int64_t> call_get_pages_persistent(Call& call) {
  const GetArguments get(call);
  const int result = co_await get.memory.provider.get_pages_persistent(
      get.requester, get.table->address, get.length, get.table->target, call.number(3));
  co_return get.conclude(call, result);
}

Task<std::int64_t> call_put_pages(Call& call) {
  const auto& table = call.handle<TableHandle>(0);
  co_return co_await table.provider.put_pages(process_of(call.caller), Token{call.values[1]},
                                              VaSpace{call.number(2)}, table.address, table.target);
}

Task<std::int64_t> call_put_pages_persistent(Call& call) {
  const auto& table = call.handle<TableHandle>(0);
  co_return co_await table.provider.put_pages_persistent(table.address, table.target,
                                                         call.number(1));
}

std::int64_t call_free_page_table(Call& call) {
  const auto& table = call.handle<TableHandle>(0);
  return table.provider.free_page_table(table.target);
}

Task<std::int64_t> call_dma_map_pages(Call& call) {
  const auto& table = call.handle<TableHandle>(0);
  const auto mapping = std::make_shared<MappingHandle>(table.provider);
  mapping->table = table.target;
  const PciDevice peer = device_for(call.values[1]);
  const int result = co_await table.provider.dma_map_pages(peer, table.target, mapping->target);
  if (result != 0) co_return result;
  mapping->follow();
  call.made = mapping;
  co_return 0;
}

Task<std::int64_t> call_dma_unmap_pages(Call& call) {
  const auto& mapping = call.handle<MappingHandle>(0);
  const PciDevice peer = device_for(call.values[1]);
  co_return co_await mapping.provider.dma_unmap_pages(peer, mapping.table, mapping.target);
}

std::int64_t call_free_dma_mapping(Call& call) {
  const auto& mapping = call.handle<MappingHandle>(0);
  return mapping.provider.free_dma_mapping(mapping.target);
}

std::int64_t count_entries(Call& call) {
  const auto& table = call.handle<TableHandle>(0);
  const std::optional<PinnedPages> pages =
      call.number(1) != 0 ? PinnedPages::read(table.provider, table.target)
                          : PinnedPages::read_unchecked(table.provider, table.target);
  return pages ? static_cast<std::int64_t>(pages->size() / table.provider.page_bytes()) : -enotsupp;
}

std::int64_t reach_pages(Call& call) {
  PinnedPages pages = call.handle<TableHandle>(0).pages();
  if (!pages.holds(call.values[1], call.values[2])) return -EINVAL;
  return pages.exercise(call.values[1], call.values[2], call.number(3) != 0, call.caller.thread.id)
             ? 0
             : -EFAULT;
}

std::int64_t map_for_processor(Call& call) {
  const auto& table = call.handle<TableHandle>(0);
  const PinnedPages pages = table.pages();
  BlockPtr block =
      pages.remap(call.name, call.values[1], size_or_rest(call, 2, pages.size()),
                  std::make_unique<DirectView>(pages, call.values[1], call.caller.thread.id));
  if (!block) return -EINVAL;
  call.made = std::make_shared<BufferHandle>(table.provider.node, std::move(block));
  return 0;
}

constexpr auto first_spaces = std::to_array<std::uint64_t>(
    {raw(Context::first_va_space), raw(Context::first_va_space), raw(Context::first_va_space) + 1});

constexpr Argument table_argument = arguments::handle("pin", handle_types::table);
constexpr Argument mapping_argument = arguments::handle("mapping", handle_types::mapping);
constexpr Argument token_argument{
    .name = "token", .fallback = 0, .max = UINT64_MAX, .usual_max = 2};
constexpr Argument va_space_argument{
    .name = "va_space", .fallback = 0, .notable = first_spaces, .format = Format::hex};
constexpr Argument flags_argument{.name = "flags",
                                  .type = Argument::Type::flags,
                                  .fallback = 0,
                                  .usual_max = 3,
                                  .words = "force_bar1"};
constexpr Argument peer_argument = arguments::word(
    "peer", "a PCI device; remote is one that cannot reach the GPU", "null first second remote", 1);

std::vector<Operation> mailbox_operations() {
  const Argument token{.name = "token", .max = UINT64_MAX, .usual_max = 3};
  return {
      {.name = "nvp2p.init_mapping",
       .summary = "Exchange mailbox addresses with a proprietary P2P object",
       .arguments = {arguments::gpu,
                     token,
                     {.name = "version",
                      .fallback = params_version,
                      .usual_min = params_version - 1,
                      .usual_max = params_version + 1,
                      .format = Format::hex},
                     {.name = "architecture", .fallback = architecture_current, .usual_max = 1},
                     {.name = "on_destroy",
                      .type = Argument::Type::callback,
                      .summary = "destroy_callback",
                      .fallback = 0,
                      .words = handle_types::gpu}},
       .run = call_init_mapping},
      {.name = "nvp2p.destroy_mapping",
       .summary = "Undo that, revoking the object's pins",
       .arguments = {arguments::gpu, token},
       .run = call_destroy_mapping},
  };
}

std::vector<Operation> pin_operations() {
  return {
      {.name = "nvp2p.get_pages",
       .summary = "Pin GPU memory until it is put or revoked",
       .arguments = {arguments::memory,
                     arguments::pin_offset,
                     arguments::pin_size,
                     token_argument,
                     va_space_argument,
                     {.name = "on_free",
                      .type = Argument::Type::callback,
                      .summary = "free_callback",
                      .fallback = 0,
                      .words = handle_types::table},
                     {.name = "data",
                      .type = Argument::Type::handle,
                      .summary = "the callback's context, if it is one that can be freed",
                      .fallback = 0,
                      .words = handle_type::buffer},
                     arguments::word("null_data", "whether data is otherwise NULL", "no yes")},
       .makes = handle_types::table,
       .weight = 3,
       .run = call_get_pages},
      {.name = "nvp2p.put_pages",
       .summary = "Release a pin and free its table",
       .arguments = {table_argument, token_argument, va_space_argument},
       .weight = 2,
       .run = call_put_pages},
      {.name = "nvp2p.free_page_table",
       .summary = "Free the table of a revoked pin",
       .arguments = {table_argument},
       .run_at_once = call_free_page_table},
      {.name = "nvp2p.get_pages_persistent",
       .summary = "Pin GPU memory until it is put, whatever becomes of it",
       .arguments = {arguments::memory, arguments::pin_offset, arguments::pin_size, flags_argument},
       .makes = handle_types::table,
       .run = call_get_pages_persistent},
      {.name = "nvp2p.put_pages_persistent",
       .summary = "Release such a pin",
       .arguments = {table_argument, flags_argument},
       .run = call_put_pages_persistent},
      {.name = "nvp2p.read_table",
       .summary = "Read a page table; gives its number of entries",
       .arguments = {table_argument, arguments::word("check_version", "", "no yes", 1)},
       .run_at_once = count_entries},
  };
}

std::vector<Operation> access_operations() {
  return {
      {.name = "nvp2p.dma_map_pages",
       .summary = "Get a device's addresses for pinned pages",
       .arguments = {table_argument, peer_argument},
       .makes = handle_types::mapping,
       .run = call_dma_map_pages},
      {.name = "nvp2p.dma_unmap_pages",
       .summary = "Release them",
       .arguments = {mapping_argument, peer_argument},
       .run = call_dma_unmap_pages},
      {.name = "nvp2p.free_dma_mapping",
       .summary = "Free the DMA mapping of a revoked pin",
       .arguments = {mapping_argument},
       .run_at_once = call_free_dma_mapping},
      {.name = "nvp2p.dma",
       .summary = "Have a device read or write at a pin's addresses, at once",
       .arguments = {table_argument, arguments::access_offset, arguments::access_size,
                     arguments::access},
       .run_at_once = reach_pages},
      {.name = "nvp2p.mmap",
       .summary = "Make a buffer of a pin's pages, which nothing takes away when the pin ends",
       .arguments = {table_argument, arguments::pin_offset, arguments::pin_size},
       .makes = handle_type::buffer,
       .run_at_once = map_for_processor},
  };
}

}  // namespace

std::vector<Operation> interface_operations() {
  std::vector<Operation> all = pin_operations();
  std::ranges::move(access_operations(), std::back_inserter(all));
  for (Operation& operation : all) operation.conduct = Conduct::misuse;
  std::ranges::move(mailbox_operations(), std::back_inserter(all));
  return all;
}

}  // namespace fabscope::nvp2p
