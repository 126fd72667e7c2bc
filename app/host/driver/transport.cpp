#include "app/host/driver/transport.h"

#include <cerrno>

#include "app/host/driver/runtime/members.h"
#include "app/host/driver/runtime/module.h"
#include "app/host/driver/compile/module_file.h"
#include "app/host/driver/rules/rules.h"
#include "core/transports/builtin.h"
#include "core/transports/nvp2p/operations/handles.h"

namespace fabscope::driver {
namespace {

namespace arguments = nvp2p::arguments;

struct Ioctl final : Resource {
  Ioctl(std::span<const Member> members, std::string_view label)
      : structure(members), name(label) {}
  Structure structure;
  std::string_view name;
  std::uint32_t command = 0;
};

constexpr std::uint64_t max_ioctl_size = 0x3fff;
constexpr std::uint64_t natural_size = UINT32_MAX;

ResourcePtr declare_module(Call& call) {
  Image* image = Image::loaded();
  if (image == nullptr)
    throw InputError(
        "the scenario has a module, so give --module FILE; 'fabscope driver build' "
        "makes that from a driver's sources");
  return std::make_shared<Module>(
      *image, call.handle<nvp2p::GpuHandle>(0).provider,
      Module::Options{call.name, call.number(1) == 0, call.values[2], call.members});
}

ResourcePtr declare_ioctl(Call& call) {
  const auto ioctl = std::make_shared<Ioctl>(call.members, call.name);
  const std::uint64_t size =
      call.values[3] == natural_size ? ioctl->structure.size() : call.values[3];
  const std::uint64_t direction = size == 0 ? 0 : call.values[2];
  ioctl->command =
      call.number(4) != 0
          ? call.number(4)
          : static_cast<std::uint32_t>(direction << 30U | (size & max_ioctl_size) << 16U |
                                       call.values[0] << 8U | call.values[1]);
  ioctl->subject = call.machine->tracer.create(call.machine->subject.in(transport_name),
                                               ObjectType::resource, call.name);
  return ioctl;
}

/// The caller's place in the module.
struct Visit {
  Module& module;
  Kernel& kernel;
  std::size_t process;
  std::uint64_t address;  ///< Of the call's possession, if it is on one.
};

/// An operation whose first argument is the module.
template <Task<std::int64_t> (*Body)(Call&, Visit)>
Task<std::int64_t> on_module(Call& call) {
  auto& module = call.handle<Module>(0);
  const std::optional<std::size_t> process = co_await module.enter(call.caller);
  if (!process) co_return -ENODEV;
  co_return co_await Body(call, {module, module.kernel(), *process, 0});
}

/// One whose first argument is something that the caller's process has to hold.
template <Task<std::int64_t> (*Body)(Call&, Visit)>
Task<std::int64_t> on_possession(Call& call) {
  const auto& possession = call.handle<Possession>(0);
  Module& module = possession.module;
  const std::optional<std::size_t> process = co_await module.enter(call.caller);
  if (!process || !possession.addresses.contains(*process)) co_return -EBADF;
  co_return co_await Body(call,
                          {module, module.kernel(), *process, possession.addresses.at(*process)});
}

Task<std::int64_t> make(Call& call, Visit visit, Possession::Type type, fabscope_entry entry,
                        Fiber::Arguments values) {
  const std::int64_t address = co_await visit.kernel.call(entry, values);
  co_return visit.module.keep(call, visit.process, type, address);
}

Task<std::int64_t> open_file(Call& call, Visit visit) {
  return make(call, visit, Possession::Type::file, FABSCOPE_OPEN, {call.values[1], call.values[2]});
}

Task<std::int64_t> let_go(Call& call, Visit visit) {
  return visit.module.let_go(call.handle<Possession>(0), visit.process);
}

void trace_structure(Call& call, Action action, const Block& block) {
  const auto& ioctl = call.handle<Ioctl>(1);
  Bytes bytes(block.size());
  block.load(0, bytes);
  if (!bytes.empty())
    call.machine->tracer.emit(ioctl.subject,
                              {.action = action, .name = ioctl.name, .bytes = bytes});
}

Task<std::int64_t> call_ioctl(Call& call, Visit visit) {
  const auto& ioctl = call.handle<Ioctl>(1);
  const auto block = std::make_shared<Block>(Subject(), ioctl.structure.size());
  for (const Member& member : call.members)
    ioctl.structure.write(*block, member.name,
                          value_of(call, member.name, visit.kernel).value_or(0));
  const std::uint64_t pointer = visit.kernel.expose(block);
  const Fiber::Arguments values{
      visit.address, ioctl.command,
      block->size() == 0 ? value_of(call, plain_argument, visit.kernel).value_or(0) : pointer};
  trace_structure(call, Action::sent, *block);
  const std::int64_t result = co_await visit.kernel.call(FABSCOPE_IOCTL, values);
  visit.kernel.conceal(pointer);
  if (result < 0) co_return result;
  trace_structure(call, Action::delivered, *block);
  call.made = std::make_shared<IoctlResult>(ioctl.structure, block);
  co_return result;
}

constexpr auto mmap_members = std::to_array<std::string_view>({"pgoff", "offset"});

Task<std::int64_t> map_file(Call& call, Visit visit) {
  const std::uint64_t size = nvp2p::round_up(call.values[1], Block::page_size);
  const std::uint64_t offset = value_of(call, "offset", visit.kernel).value_or(0);
  if (offset % Block::page_size != 0) co_return -EINVAL;
  const Fiber::Arguments values{
      visit.address, visit.kernel.take_user_addresses(size), size,
      value_of(call, "pgoff", visit.kernel).value_or(0) + offset / Block::page_size};
  co_return co_await make(call, visit, Possession::Type::area, FABSCOPE_MMAP, values);
}

Task<std::int64_t> touch_area(Call& call, Visit visit) {
  return visit.kernel.call(FABSCOPE_TOUCH, {visit.address, call.values[1], call.values[2]});
}

Task<std::int64_t> fork_process(Call& call, Visit visit) {
  const auto child = std::make_shared<Process>();
  child->node = call.caller.node;
  child->subject =
      call.machine->tracer.create(child->node->subject, ObjectType::process, call.name);
  call.made = child;
  co_await visit.module.bequeath(visit.process, *child);
  co_return 0;
}

Task<std::int64_t> register_region(Call& call, Visit visit) {
  const nvp2p::Allocation& memory = nvp2p::allocation_of(*call.handles[1]);
  return make(call, visit, Possession::Type::region, FABSCOPE_REGISTER,
              {raw(memory.address()) + call.values[2],
               nvp2p::size_or_rest(call, 3, memory.block->size()), call.values[4]});
}

Task<std::int64_t> transfer(Call& call, Visit visit) {
  return visit.kernel.call(FABSCOPE_TRANSFER,
                           {visit.address, call.values[1], call.values[2], call.values[3]});
}

Task<std::int64_t> interrupt(Call& /*call*/, Visit visit) {
  return visit.kernel.call(FABSCOPE_INTERRUPT);
}

Task<std::int64_t> unload_module(Call& /*call*/, Visit visit) { return visit.module.unload(); }

constexpr auto value_members = std::to_array<std::string_view>({"of"});

std::int64_t give_value(Call& call) {
  return static_cast<std::int64_t>(
      value_of(call, value_members[0], call.handle<Module>(0).kernel()).value_or(0));
}

template <const auto& Names>
void check_named(const Scenario& scenario, const Statement& statement) {
  check_values(scenario, statement, Names);
}

std::vector<Operation> declarations() {
  return {
      {.name = "module",
       .summary = "The driver that --module names, loaded with these parameters",
       .arguments = {arguments::handle("on", nvp2p::handle_types::gpu),
                     arguments::word("callbacks", "whether a search without a free callback fails",
                                     "needed optional"),
                     {.name = "spin_limit",
                      .summary = "how many switches one call into it may take",
                      .fallback = 30'000,
                      .min = 1}},
       .makes = handle_types::module,
       .declare = declare_module,
       .actor_suffixes = ",",
       .check_members = check_parameters},
      {.name = "ioctl",
       .summary = "A command, with a line 'TYPE NAME [times=N]' below it for each member",
       .arguments = {{.name = "type", .fallback = 0, .max = UINT8_MAX, .format = Format::hex},
                     {.name = "nr", .fallback = 0, .max = UINT8_MAX},
                     arguments::word("direction",
                                     "as _IO, _IOW, _IOR and _IOWR; none without a size",
                                     "none write read both", 3),
                     {.name = "size",
                      .summary = "that the command holds, if not the structure's",
                      .fallback = natural_size},
                     {.name = "command",
                      .summary = "the whole number, in place of those four",
                      .fallback = 0,
                      .format = Format::hex}},
       .makes = handle_types::ioctl,
       .declare = declare_ioctl,
       .member_types = member_type_words}};
}

std::vector<Operation> calls() {
  const Argument module = arguments::handle("module", handle_types::module);
  const Argument file = arguments::handle("file", handle_types::file);
  const Argument area = arguments::handle("area", handle_types::area);
  const Argument region = arguments::handle("region", handle_types::region);
  return {
      {.name = "driver.open",
       .summary = "Open a character device",
       .arguments = {module,
                     {.name = "device", .summary = "in the order of registration", .fallback = 0},
                     {.name = "minor",
                      .summary = "counted from the device's first",
                      .fallback = 0}},
       .makes = handle_types::file,
       .run = on_module<open_file>},
      {.name = "driver.close",
       .summary = "Close a file in this process",
       .arguments = {file},
       .run = on_possession<let_go>},
      {.name = "driver.ioctl",
       .summary =
           "Call an ioctl with these members, and the others 0; makes what it leaves in them",
       .arguments = {file, arguments::handle("ioctl", handle_types::ioctl)},
       .makes = handle_types::result,
       .run = on_possession<call_ioctl>,
       .check_members = check_ioctl},
      {.name = "driver.value",
       .summary = "Give the value of=RESULT.MEMBER, to be stated after '->'",
       .arguments = {module},
       .run_at_once = give_value,
       .check_members = check_named<value_members>},
      {.name = "driver.mmap",
       .summary = "Map a file, from pgoff=PAGES or offset=BYTES",
       .arguments = {file, {.name = "bytes", .min = 1, .max = std::uint64_t{1} << 36U}},
       .makes = handle_types::area,
       .run = on_possession<map_file>,
       .check_members = check_named<mmap_members>},
      {.name = "driver.touch",
       .summary = "Reach a mapped page, through the fault handler if need be; -EFAULT for SIGBUS",
       .arguments = {area, arguments::access_offset, arguments::access},
       .run = on_possession<touch_area>},
      {.name = "driver.munmap",
       .summary = "Unmap an area in this process",
       .arguments = {area},
       .run = on_possession<let_go>},
      {.name = "driver.fork",
       .summary = "Make a process that inherits this one's files and areas; its threads start then",
       .arguments = {module},
       .makes = handle_type::process,
       .run = on_module<fork_process>},
      {.name = "driver.register",
       .summary = "Register GPU memory with an RDMA adapter, through a peer-memory client",
       .arguments = {module,
                     arguments::memory,
                     arguments::pin_offset,
                     arguments::pin_size,
                     {.name = "client",
                      .summary =
                          "from 1, in the order of registration; 0 for the first that takes it",
                      .fallback = 0}},
       .makes = handle_types::region,
       .run = on_module<register_region>},
      {.name = "driver.transfer",
       .summary = "Have the adapter reach a region by DMA; -EFAULT once that is invalidated",
       .arguments = {region, arguments::access_offset, arguments::access_size, arguments::access},
       .run = on_possession<transfer>},
      {.name = "driver.deregister",
       .summary = "Deregister a region",
       .arguments = {region},
       .run = on_possession<let_go>},
      {.name = "driver.interrupt",
       .summary = "Have the module's device raise its interrupts",
       .arguments = {module},
       .run = on_module<interrupt>},
      {.name = "driver.unload",
       .summary = "Unload the module before the scenario's end; -EBUSY while it is in use",
       .arguments = {module},
       .run = on_module<unload_module>}};
}

}  // namespace

std::vector<Transport> all_transports(const std::vector<Transport>& added) {
  std::vector<Operation> operations = declarations();
  std::ranges::move(calls(), std::back_inserter(operations));
  for (Operation& operation : operations) operation.conduct = Conduct::manual;
  std::vector<Transport> transports = builtin_transports();
  transports.push_back({.name = transport_name,
                        .summary = "A user's own kernel driver, as a client of nvp2p",
                        .revision = 2,
                        .operations = std::move(operations),
                        .layouts = {note_layout()},
                        .shapes = {nvp2p::shapes::user_client, gpu_mapping::shape},
                        .rule_sets = {rules()},
                        .builds_on = nvp2p::transport_name});
  transports.insert(transports.end(), added.begin(), added.end());
  return transports;
}

void load_module(const std::string& path, Registry& registry) {
  registry.module = identify_module(path);
  Image::load(path);
}

}  // namespace fabscope::driver
