#include "app/host/driver/operations/module_call.h"

namespace fabscope::driver {
namespace {

struct DeclareModule : Arguments {
  nvp2p::GpuHandle* gpu = take(arguments::local("on"));
  bool callbacks_are_optional = take({.name = "callbacks",
                                      .summary = "whether a search without a free callback fails",
                                      .fallback = 0,
                                      .words = "needed optional"});
  std::uint64_t spin_limit = take({.name = "spin_limit",
                                   .summary = "how many switches one call into it may take",
                                   .fallback = 30'000,
                                   .min = 1});

  [[nodiscard]] ResourcePtr run() const {
    Image* image = Image::loaded();
    if (image == nullptr)
      throw InputError(
          "the scenario has a module, so give --module FILE; 'fabscope driver build' "
          "makes that from a driver's sources");
    return std::make_shared<Module>(
        *image, gpu->provider,
        Module::Options{name(), !callbacks_are_optional, spin_limit, call().members});
  }
};

template <const Argument& Held>
struct LetGo : OnPossession<Held> {
  Task<std::int64_t> run_in(Visit visit) const {
    return visit.module.let_go(*this->possession, visit.process);
  }
};

struct OpenFile : OnModule {
  std::uint32_t device =
      take({.name = "device", .summary = "in the order of registration", .fallback = 0});
  std::uint32_t minor =
      take({.name = "minor", .summary = "counted from the device's first", .fallback = 0});

  Task<std::int64_t> run_in(Visit visit) const {
    return make(visit, Possession::Type::file, FABSCOPE_OPEN, {device, minor});
  }
};

struct MapFile : OnPossession<file_argument> {
  static constexpr auto members = std::to_array<std::string_view>({"pgoff", "offset"});

  std::uint64_t bytes = take({.name = "bytes", .min = 1, .max = std::uint64_t{1} << 36U});

  Task<std::int64_t> run_in(Visit visit) const {
    const std::uint64_t size = nvp2p::round_up(bytes, Block::page_size);
    const std::uint64_t offset = member("offset", visit.kernel);
    if (offset % Block::page_size != 0) co_return -EINVAL;
    co_return co_await make(visit, Possession::Type::area, FABSCOPE_MMAP,
                            {visit.address, visit.kernel.user_memory.take_addresses(size), size,
                             member("pgoff", visit.kernel) + offset / Block::page_size});
  }
};

struct TouchArea : OnPossession<area_argument> {
  std::uint64_t offset = take(arguments::access_offset);
  std::uint64_t writes = take(arguments::access);

  Task<std::int64_t> run_in(Visit visit) const {
    return visit.kernel.call(FABSCOPE_TOUCH, {visit.address, offset, writes});
  }
};

struct ForkProcess : OnModule {
  Task<std::int64_t> run_in(Visit visit) const {
    const auto child = std::make_shared<Process>();
    child->node = caller().node;
    child->subject = machine().tracer.create(child->node->subject, ObjectType::process, name());
    give(child);
    co_await module->bequeath(visit.process, *child);
    co_return 0;
  }
};

struct RegisterRegion : OnModule {
  nvp2p::MemoryHandle* memory = take(arguments::local("memory"));
  std::uint64_t offset = take(arguments::pin_offset);
  std::uint64_t bytes = take(arguments::pin_size);
  std::uint32_t client =
      take({.name = "client",
            .summary = "from 1, in the order of registration; 0 for the first that takes it",
            .fallback = 0});

  Task<std::int64_t> run_in(Visit visit) const {
    return make(visit, Possession::Type::region, FABSCOPE_REGISTER,
                {raw(memory->address_at(offset)),
                 nvp2p::size_or_rest(bytes, offset, memory->size()), client});
  }
};

struct ReachRegion : OnPossession<region_argument> {
  std::uint64_t offset = take(arguments::access_offset);
  std::uint64_t bytes = take(arguments::access_size);
  std::uint64_t writes = take(arguments::access);

  Task<std::int64_t> run_in(Visit visit) const {
    return visit.kernel.call(FABSCOPE_TRANSFER, {visit.address, offset, bytes, writes});
  }
};

struct RaiseInterrupt : OnModule {
  static Task<std::int64_t> run_in(Visit visit) { return visit.kernel.call(FABSCOPE_INTERRUPT); }
};

struct UnloadModule : OnModule {
  static Task<std::int64_t> run_in(Visit visit) { return visit.module.unload(); }
};

}  // namespace

std::vector<Operation> call_operations() {
  return {
      operation<DeclareModule>(
          {.name = "module",
           .summary = "The driver that --module names, loaded with these parameters",
           .makes = Module::type_name,
           .actor_suffixes = ",",
           .check_members = check_parameters}),
      operation<OpenFile>({.name = "driver.open",
                           .summary = "Open a character device",
                           .makes = file_argument.words}),
      operation<LetGo<file_argument>>(
          {.name = "driver.close", .summary = "Close a file in this process"}),
      operation<MapFile>({.name = "driver.mmap",
                          .summary = "Map a file, from pgoff=PAGES or offset=BYTES",
                          .makes = area_argument.words,
                          .check_members = check_named<MapFile>}),
      operation<TouchArea>(
          {.name = "driver.touch",
           .summary =
               "Reach a mapped page, through the fault handler if need be; -EFAULT for SIGBUS"}),
      operation<LetGo<area_argument>>(
          {.name = "driver.munmap", .summary = "Unmap an area in this process"}),
      operation<ForkProcess>(
          {.name = "driver.fork",
           .summary =
               "Make a process that inherits this one's files and areas; its threads start then",
           .makes = handle_type::process}),
      operation<RegisterRegion>(
          {.name = "driver.register",
           .summary = "Register GPU memory with an RDMA adapter, through a peer-memory client",
           .makes = region_argument.words}),
      operation<ReachRegion>(
          {.name = "driver.transfer",
           .summary = "Have the adapter reach a region by DMA; -EFAULT once that is invalidated"}),
      operation<LetGo<region_argument>>(
          {.name = "driver.deregister", .summary = "Deregister a region"}),
      operation<RaiseInterrupt>(
          {.name = "driver.interrupt", .summary = "Have the module's device raise its interrupts"}),
      operation<UnloadModule>(
          {.name = "driver.unload",
           .summary = "Unload the module before the scenario's end; -EBUSY while it is in use"}),
  };
}

}  // namespace fabscope::driver
