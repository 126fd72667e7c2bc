#include <cerrno>

#include "app/host/driver/runtime/members.h"
#include "app/host/driver/runtime/module.h"
#include "app/host/driver/transport.h"
#include "core/transports/nvp2p/operations/handles.h"

namespace fabscope::driver {
namespace {

namespace arguments = nvp2p::arguments;

struct Ioctl final : Resource {
  static constexpr std::string_view type_name = "driver.request";

  Ioctl(std::span<const Member> members, std::string_view label)
      : structure(members), name(label) {}
  Structure structure;
  std::string_view name;
  std::uint32_t command = 0;
};

constexpr std::uint64_t max_ioctl_size = 0x3fff;
constexpr std::uint64_t natural_size = UINT32_MAX;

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

struct DeclareIoctl : Arguments {
  std::uint32_t type =
      take({.name = "type", .fallback = 0, .max = UINT8_MAX, .format = Format::hex});
  std::uint32_t number = take({.name = "nr", .fallback = 0, .max = UINT8_MAX});
  std::uint32_t direction = take({.name = "direction",
                                  .summary = "as _IO, _IOW, _IOR and _IOWR; none without a size",
                                  .fallback = 3,
                                  .words = "none write read both"});
  std::uint64_t size = take({.name = "size",
                             .summary = "that the command holds, if not the structure's",
                             .fallback = natural_size});
  std::uint32_t command = take({.name = "command",
                                .summary = "the whole number, in place of those four",
                                .fallback = 0,
                                .format = Format::hex});

  [[nodiscard]] ResourcePtr run() const {
    const auto ioctl = std::make_shared<Ioctl>(call().members, name());
    const std::uint64_t held = size == natural_size ? ioctl->structure.size() : size;
    const auto size_bits = static_cast<std::uint32_t>(held & max_ioctl_size);
    ioctl->command =
        command != 0 ? command
                     : (held == 0 ? 0 : direction) << 30U | size_bits << 16U | type << 8U | number;
    ioctl->subject =
        machine().tracer.create(machine().subject.in(transport_name), ObjectType::resource, name());
    return ioctl;
  }
};

/// The caller's place in the module.
struct Visit {
  Module& module;
  Kernel& kernel;
  std::size_t process;
  std::uint64_t address;  ///< Of the call's possession, if it is on one.
};

/// A call into the module, which `run_in` makes once the caller has entered it.
struct ModuleCall : Arguments {
  /// Makes the handle for what an entry gives, or else passes its error on.
  Task<std::int64_t> make(Visit visit, Possession::Type type, fabscope_entry entry,
                          Fiber::Arguments values) const {
    const std::int64_t address = co_await visit.kernel.call(entry, values);
    if (address < 0) co_return address;
    give(visit.module.keep(name(), visit.process, type, static_cast<std::uint64_t>(address)));
    co_return 0;
  }

  [[nodiscard]] std::uint64_t member(std::string_view called, Kernel& kernel) const {
    return value_of(call(), called, kernel).value_or(0);
  }
};

struct OnModule : ModuleCall {
  Module* module = take(arguments::local("module"));

  Task<std::int64_t> run(this const auto& self) {
    const std::optional<std::size_t> process = co_await self.module->enter(self.caller());
    if (!process) co_return -ENODEV;
    co_return co_await self.run_in({*self.module, self.module->kernel(), *process, 0});
  }
};

constexpr Argument file_argument{.name = "file", .words = "driver.file", .local = true};
constexpr Argument area_argument{.name = "area", .words = "driver.area", .local = true};
constexpr Argument region_argument{.name = "region", .words = "driver.region", .local = true};

/// The caller's process has to hold it.
template <const Argument& Held>
struct OnPossession : ModuleCall {
  Possession* possession = take(Held);

  Task<std::int64_t> run(this const auto& self) {
    Module& module = self.possession->module;
    const auto& addresses = self.possession->addresses;
    const std::optional<std::size_t> process = co_await module.enter(self.caller());
    if (!process || !addresses.contains(*process)) co_return -EBADF;
    co_return co_await self.run_in({module, module.kernel(), *process, addresses.at(*process)});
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

struct CallIoctl : OnPossession<file_argument> {
  Ioctl* ioctl = take(arguments::local(ioctl_argument));

  void trace_structure(Action action, const Block& block) const {
    Bytes bytes(block.size());
    block.load(0, bytes);
    if (!bytes.empty())
      machine().tracer.emit(ioctl->subject,
                            {.action = action, .name = ioctl->name, .bytes = bytes});
  }

  Task<std::int64_t> run_in(Visit visit) const {
    const auto block = std::make_shared<Block>(Subject(), ioctl->structure.size());
    for (const Member& given : call().members)
      ioctl->structure.write(*block, given.name, member(given.name, visit.kernel));
    const std::uint64_t pointer = visit.kernel.expose(block);
    const std::uint64_t argument =
        block->size() == 0 ? member(plain_argument, visit.kernel) : pointer;
    trace_structure(Action::sent, *block);
    const std::int64_t result =
        co_await visit.kernel.call(FABSCOPE_IOCTL, {visit.address, ioctl->command, argument});
    visit.kernel.conceal(pointer);
    if (result < 0) co_return result;
    trace_structure(Action::delivered, *block);
    give(std::make_shared<IoctlResult>(ioctl->structure, block));
    co_return result;
  }
};

struct GiveValue : OnModule {
  static constexpr auto members = std::to_array<std::string_view>({"of"});

  /// It does not enter the module.
  [[nodiscard]] std::int64_t run() const {
    return static_cast<std::int64_t>(member("of", module->kernel()));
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
                            {visit.address, visit.kernel.take_user_addresses(size), size,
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

template <class T>
void check_named(const Scenario& scenario, const Statement& statement) {
  check_values(scenario, statement, T::members);
}

}  // namespace

std::vector<Operation> operations() {
  std::vector<Operation> all{
      operation<DeclareModule>(
          {.name = "module",
           .summary = "The driver that --module names, loaded with these parameters",
           .makes = Module::type_name,
           .actor_suffixes = ",",
           .check_members = check_parameters}),
      operation<DeclareIoctl>(
          {.name = "ioctl",
           .summary = "A command, with a line 'TYPE NAME [times=N]' below it for each member",
           .makes = Ioctl::type_name,
           .member_types = member_type_words}),
      operation<OpenFile>({.name = "driver.open",
                           .summary = "Open a character device",
                           .makes = file_argument.words}),
      operation<LetGo<file_argument>>(
          {.name = "driver.close", .summary = "Close a file in this process"}),
      operation<CallIoctl>(
          {.name = "driver.ioctl",
           .summary =
               "Call an ioctl with these members, and the others 0; makes what it leaves in them",
           .makes = IoctlResult::type_name,
           .check_members = check_ioctl}),
      operation<GiveValue>({.name = "driver.value",
                            .summary = "Give the value of=RESULT.MEMBER, to be stated after '->'",
                            .check_members = check_named<GiveValue>}),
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
  for (Operation& entry : all) entry.conduct = Conduct::manual;
  return all;
}

}  // namespace fabscope::driver
