// The functions of `nv-p2p.h` one by one, for a scenario that is its own client. Keeping to their
// rules takes a protocol that a random program does not have, so generated runs excuse their users.

#include <cerrno>

#include "core/transports/nvp2p/operations/handles.h"
#include "core/transports/nvp2p/wire/descriptors.h"

namespace fabscope::nvp2p {
namespace {

struct TableHandle final : PointerHandle<Pin> {
  static constexpr std::string_view type_name = "nvp2p.table";
  using PointerHandle::PointerHandle;

  /// As if they had been copied from the table while it was sure to be there.
  [[nodiscard]] PinnedPages pages() const { return {provider, target, target->addresses}; }

  GpuAddress address{};
};

struct MappingHandle final : PointerHandle<DmaMapping> {
  static constexpr std::string_view type_name = "nvp2p.mapping";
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

enum class Peer : std::uint8_t { null, first, second, remote };

PciDevice device_for(Peer peer) {
  constexpr std::uint64_t first_device = 0xffff'8880'fffe'0000;
  return {peer == Peer::null ? 0 : first_device + raw(peer) * Block::page_size,
          peer != Peer::remote};
}

constexpr auto first_spaces = std::to_array<std::uint64_t>(
    {raw(Context::first_va_space), raw(Context::first_va_space), raw(Context::first_va_space) + 1});

constexpr Argument token_argument{
    .name = "token", .fallback = 0, .max = UINT64_MAX, .usual_max = 2};
constexpr Argument va_space_argument{
    .name = "va_space", .fallback = 0, .notable = first_spaces, .format = Format::hex};
constexpr Argument flags_argument{.name = "flags",
                                  .type = Argument::Type::flags,
                                  .fallback = 0,
                                  .usual_max = 3,
                                  .words = "force_bar1"};
constexpr Argument peer_argument{.name = "peer",
                                 .summary = "a PCI device; remote is one that cannot reach the GPU",
                                 .fallback = 1,
                                 .words = "null first second remote"};

struct OnMailboxes : OnGpu {
  Token token = take({.name = "token", .max = UINT64_MAX, .usual_max = 3});
};

struct InitMapping : OnMailboxes {
  std::uint32_t version = take({.name = "version",
                                .fallback = params_version,
                                .usual_min = params_version - 1,
                                .usual_max = params_version + 1,
                                .format = Format::hex});
  std::uint32_t architecture =
      take({.name = "architecture", .fallback = architecture_current, .usual_max = 1});
  std::optional<CallbackBody> on_destroy = take({.name = "on_destroy",
                                                 .summary = "destroy_callback",
                                                 .fallback = 0,
                                                 .words = GpuHandle::type_name});

  Task<std::int64_t> run() const {
    std::array<std::uint8_t, params::size> parameters{};
    params::version.set(parameters, version);
    params::architecture.set(parameters, architecture);
    constexpr BusAddress device_registers{0xd000'0000};
    for (const BitField& field : mailbox::fields)
      field.set(MutableBytes(parameters)
                    .subspan(params::addresses_offset(params_address_index_third_party_device)),
                raw(device_registers + field.offset));
    Callback callback{.data = static_data};
    if (on_destroy)
      callback.function = [body = *on_destroy, self = gpu] {
        return run_unless_empty(body, self->shared_from_this());
      };
    co_return co_await gpu->provider.init_mapping(token, parameters, callback);
  }
};

struct DestroyMapping : OnMailboxes {
  Task<std::int64_t> run() const { co_return co_await gpu->provider.destroy_mapping(token); }
};

/// What both gets begin with.
struct OnPages : Arguments {
  MemoryHandle* memory = take(arguments::local("memory"));
  std::uint64_t offset = take(arguments::pin_offset);
  std::uint64_t bytes = take(arguments::pin_size);

  [[nodiscard]] Requester requester() const {
    return {process_of(caller()), memory->provider.node.subject, name()};
  }
  [[nodiscard]] std::uint64_t length() const { return size_or_rest(bytes, offset, memory->size()); }

  [[nodiscard]] std::shared_ptr<TableHandle> new_table() const {
    auto table = std::make_shared<TableHandle>(memory->provider);
    table->address = memory->address_at(offset);
    return table;
  }

  [[nodiscard]] int conclude(const std::shared_ptr<TableHandle>& table, int result) const {
    if (result != 0) return result;
    table->follow();
    give(table);
    return 0;
  }
};

struct GetPages : OnPages {
  Token token = take(token_argument);
  VaSpace va_space = take(va_space_argument);
  std::optional<CallbackBody> on_free = take({.name = "on_free",
                                              .summary = "free_callback",
                                              .fallback = 0,
                                              .words = TableHandle::type_name});
  BufferHandle* data = take({.name = "data",
                             .summary = "the callback's context, if it is one that can be freed",
                             .fallback = 0});
  bool null_data = take({.name = "null_data",
                         .summary = "whether data is otherwise NULL",
                         .fallback = 0,
                         .words = "no yes"});

  Task<std::int64_t> run() const {
    const auto table = new_table();
    Callback callback{.data = null_data ? 0 : static_data};
    if (data != nullptr)
      callback = {.data = data->block->address(), .data_block = data->block->subject().id};
    if (on_free)
      callback.function = [body = *on_free, table] {
        table->follow();
        return run_unless_empty(body, table);
      };
    co_return conclude(
        table, co_await memory->provider.get_pages(requester(), token, va_space, table->address,
                                                   length(), table->target, callback));
  }
};

struct GetPagesPersistent : OnPages {
  std::uint32_t flags = take(flags_argument);

  Task<std::int64_t> run() const {
    const auto table = new_table();
    co_return conclude(table, co_await memory->provider.get_pages_persistent(
                                  requester(), table->address, length(), table->target, flags));
  }
};

struct OnTable : Arguments {
  TableHandle* table = take(arguments::local("pin"));
};

struct PutPages : OnTable {
  Token token = take(token_argument);
  VaSpace va_space = take(va_space_argument);

  Task<std::int64_t> run() const {
    co_return co_await table->provider.put_pages(process_of(caller()), token, va_space,
                                                 table->address, table->target);
  }
};

struct PutPagesPersistent : OnTable {
  std::uint32_t flags = take(flags_argument);

  Task<std::int64_t> run() const {
    co_return co_await table->provider.put_pages_persistent(table->address, table->target, flags);
  }
};

struct FreePageTable : OnTable {
  [[nodiscard]] int run() const { return table->provider.free_page_table(table->target); }
};

struct ReadTable : OnTable {
  bool checks_version = take({.name = "check_version", .fallback = 1, .words = "no yes"});

  [[nodiscard]] std::int64_t run() const {
    Provider& provider = table->provider;
    const std::optional<PinnedPages> pages =
        checks_version ? PinnedPages::read(provider, table->target)
                       : PinnedPages::read_unchecked(provider, table->target);
    return pages ? static_cast<std::int64_t>(pages->size() / provider.page_bytes()) : -enotsupp;
  }
};

struct DmaMapPages : OnTable {
  Peer peer = take(peer_argument);

  Task<std::int64_t> run() const {
    const auto mapping = std::make_shared<MappingHandle>(table->provider);
    mapping->table = table->target;
    if (const int error = co_await table->provider.dma_map_pages(device_for(peer), table->target,
                                                                 mapping->target))
      co_return error;
    mapping->follow();
    give(mapping);
    co_return 0;
  }
};

struct OnMapping : Arguments {
  MappingHandle* mapping = take(arguments::local("mapping"));
};

struct DmaUnmapPages : OnMapping {
  Peer peer = take(peer_argument);

  Task<std::int64_t> run() const {
    co_return co_await mapping->provider.dma_unmap_pages(device_for(peer), mapping->table,
                                                         mapping->target);
  }
};

struct FreeDmaMapping : OnMapping {
  [[nodiscard]] int run() const { return mapping->provider.free_dma_mapping(mapping->target); }
};

struct ReachPages : OnTable {
  std::uint64_t offset = take(arguments::access_offset);
  std::uint64_t bytes = take(arguments::access_size);
  bool writes = take(arguments::access);

  [[nodiscard]] int run() const {
    PinnedPages pages = table->pages();
    if (!pages.holds(offset, bytes)) return -EINVAL;
    return pages.exercise(offset, bytes, writes, caller().thread.id) ? 0 : -EFAULT;
  }
};

struct MapForProcessor : OnTable {
  std::uint64_t offset = take(arguments::pin_offset);
  std::uint64_t bytes = take(arguments::pin_size);

  [[nodiscard]] int run() const {
    const PinnedPages pages = table->pages();
    BlockPtr block = pages.remap(name(), offset, size_or_rest(bytes, offset, pages.size()),
                                 std::make_unique<DirectView>(pages, offset, caller().thread.id));
    if (!block) return -EINVAL;
    give(std::make_shared<BufferHandle>(table->provider.node, std::move(block)));
    return 0;
  }
};

}  // namespace

std::vector<Operation> interface_operations() {
  std::vector<Operation> all{
      operation<GetPages>({.name = "nvp2p.get_pages",
                           .summary = "Pin GPU memory until it is put or revoked",
                           .makes = TableHandle::type_name,
                           .weight = 3}),
      operation<PutPages>(
          {.name = "nvp2p.put_pages", .summary = "Release a pin and free its table", .weight = 2}),
      operation<FreePageTable>(
          {.name = "nvp2p.free_page_table", .summary = "Free the table of a revoked pin"}),
      operation<GetPagesPersistent>(
          {.name = "nvp2p.get_pages_persistent",
           .summary = "Pin GPU memory until it is put, whatever becomes of it",
           .makes = TableHandle::type_name}),
      operation<PutPagesPersistent>(
          {.name = "nvp2p.put_pages_persistent", .summary = "Release such a pin"}),
      operation<ReadTable>({.name = "nvp2p.read_table",
                            .summary = "Read a page table; gives its number of entries"}),
      operation<DmaMapPages>({.name = "nvp2p.dma_map_pages",
                              .summary = "Get a device's addresses for pinned pages",
                              .makes = MappingHandle::type_name}),
      operation<DmaUnmapPages>({.name = "nvp2p.dma_unmap_pages", .summary = "Release them"}),
      operation<FreeDmaMapping>(
          {.name = "nvp2p.free_dma_mapping", .summary = "Free the DMA mapping of a revoked pin"}),
      operation<ReachPages>(
          {.name = "nvp2p.dma",
           .summary = "Have a device read or write at a pin's addresses, at once"}),
      operation<MapForProcessor>(
          {.name = "nvp2p.mmap",
           .summary = "Make a buffer of a pin's pages, which nothing takes away when the pin ends",
           .makes = handle_type::buffer}),
  };
  for (Operation& entry : all) entry.conduct = Conduct::misuse;
  all.push_back(operation<InitMapping>(
      {.name = "nvp2p.init_mapping",
       .summary = "Exchange mailbox addresses with a proprietary P2P object"}));
  all.push_back(operation<DestroyMapping>(
      {.name = "nvp2p.destroy_mapping", .summary = "Undo that, revoking the object's pins"}));
  return all;
}

}  // namespace fabscope::nvp2p
