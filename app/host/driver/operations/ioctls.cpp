#include "app/host/driver/operations/ioctls.h"

#include "app/host/driver/operations/module_call.h"

namespace fabscope::driver {
namespace {

struct Ioctl final : Resource {
  static constexpr std::string_view type_name = "driver.request";

  Ioctl(IoctlLayout layout, std::string_view label, std::uint64_t bytes_after)
      : structure(layout.structure), name(label), command(layout.command), room(bytes_after) {}

  /// The structure with the call's members, and the room after it.
  [[nodiscard]] BlockPtr filled_by(const Call& call, Kernel& kernel) const {
    auto block = std::make_shared<Block>(Subject(), structure.size() + room);
    for (const Member& given : call.members)
      structure.write(*block, given.name, value_of(call, given.name, kernel).value_or(0));
    return block;
  }

  Structure structure;
  std::string_view name;
  std::uint32_t command;
  std::uint64_t room;
};

constexpr std::uint64_t max_ioctl_size = 0x3fff;
constexpr std::uint64_t natural_size = UINT32_MAX;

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
  bool is_packed = take({.name = "packed",
                         .summary = "whether its members follow each other with no gaps",
                         .fallback = 0,
                         .words = "no yes"});
  std::uint64_t room = take({.name = "room",
                             .summary = "how many of the caller's bytes follow the structure",
                             .fallback = 0,
                             .max = 1U << 30U});

  [[nodiscard]] IoctlLayout layout() const {
    const Structure structure(call().members, is_packed);
    if (command != 0) return {command, structure};
    const std::uint64_t held = size == natural_size ? structure.size() : size;
    const auto size_bits = static_cast<std::uint32_t>(held & max_ioctl_size);
    return {(held == 0 ? 0 : direction) << 30U | size_bits << 16U | type << 8U | number, structure};
  }

  [[nodiscard]] ResourcePtr run() const {
    const auto ioctl = std::make_shared<Ioctl>(layout(), name(), room);
    ioctl->subject =
        machine().tracer.create(machine().subject.in(transport_name), ObjectType::resource, name());
    return ioctl;
  }
};

struct CallIoctl : OnPossession<file_argument> {
  Ioctl* ioctl = take(arguments::local(ioctl_argument));

  void trace_structure(Action action, const Block& block) const {
    Bytes bytes(ioctl->structure.size());
    block.load(0, bytes);
    if (!bytes.empty())
      machine().tracer.emit(ioctl->subject,
                            {.action = action, .name = ioctl->name, .bytes = bytes});
  }

  Task<std::int64_t> run_in(Visit visit) const {
    const BlockPtr block = ioctl->filled_by(call(), visit.kernel);
    const std::uint64_t pointer = visit.kernel.user_memory.expose(block);
    std::uint64_t argument = block->size() == 0 ? 0 : pointer;
    if (ioctl->structure.place_of(plain_argument).size == 0)
      argument = value_of(call(), plain_argument, visit.kernel).value_or(argument);
    trace_structure(Action::sent, *block);
    const std::int64_t result =
        co_await visit.kernel.call(FABSCOPE_IOCTL, {visit.address, ioctl->command, argument});
    visit.kernel.user_memory.conceal(pointer);
    if (result < 0) co_return result;
    trace_structure(Action::delivered, *block);
    give(std::make_shared<IoctlResult>(ioctl->structure, block, result));
    co_return result;
  }
};

struct MakeStructure : OnModule {
  Ioctl* ioctl = take(arguments::local(ioctl_argument));

  /// It does not enter the module.
  void run() const {
    const BlockPtr block = ioctl->filled_by(call(), module->kernel());
    const std::uint64_t address = module->kernel().user_memory.expose(block);
    give(
        std::make_shared<IoctlResult>(ioctl->structure, block, static_cast<std::int64_t>(address)));
  }
};

struct GiveValue : OnModule {
  static constexpr auto members = std::to_array<std::string_view>({"of"});

  /// It does not enter the module.
  [[nodiscard]] std::int64_t run() const {
    return static_cast<std::int64_t>(member("of", module->kernel()));
  }
};

}  // namespace

IoctlLayout layout_of(const Statement& declaration) {
  Call call{.values = declaration.values, .members = declaration.members};
  return arguments_of<DeclareIoctl>(call).layout();
}

std::vector<Operation> ioctl_operations() {
  return {
      operation<DeclareIoctl>(
          {.name = "ioctl",
           .summary = "A command, with a line 'TYPE NAME [times=N]' below it for each member",
           .makes = Ioctl::type_name,
           .member_types = member_type_words}),
      operation<CallIoctl>(
          {.name = "driver.ioctl",
           .summary =
               "Call an ioctl with these members, and the others 0; makes what it leaves in them",
           .makes = IoctlResult::type_name,
           .check_members = check_ioctl}),
      operation<MakeStructure>(
          {.name = "driver.structure",
           .summary =
               "Put an ioctl's structure with these members in memory; it stands for its address",
           .makes = IoctlResult::type_name,
           .check_members = check_ioctl}),
      operation<GiveValue>({.name = "driver.value",
                            .summary = "Give the value of=RESULT.MEMBER, to be stated after '->'",
                            .check_members = check_named<GiveValue>}),
  };
}

}  // namespace fabscope::driver
