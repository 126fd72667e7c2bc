#include "app/host/driver/search/program_space.h"

#include "app/host/driver/search/member_forms.h"
#include "core/transports/nvp2p/operations/handles.h"

namespace fabscope::driver {
namespace {

using Trait = Interface::Trait;

constexpr std::uint64_t kib = 1024;
constexpr std::string_view entry_type = "driver.entry";

/// The weights of forms are in thousandths of a program of a usual driver.
class SpaceWriter {
 public:
  SpaceWriter(const Registry& registry, const Interface& interface, const Survey& survey)
      : registry_(registry), interface_(interface), survey_(survey) {}

  ProgramSpace write() {
    add_stages();
    if (!survey_.devices.empty()) add_devices();
    if (survey_.entry_count != 0) add_entries();
    if (interface_.uses_gpu()) add_gpu();
    if (interface_.has(Trait::peer_memory)) add_peer_memory();
    if (interface_.has(Trait::dma_buf)) add_dma_buf();
    if (interface_.has(Trait::interrupts)) add("driver.interrupt", 60);
    add_processes();
    add_faults();
    return std::move(space_);
  }

 private:
  CallForm& add(std::string_view operation, unsigned weight,
                std::vector<ArgumentForm> arguments = {}, std::string_view variant = {}) {
    return space_.forms.emplace_back(CallForm{.name = fmt::format("{} {}", operation, variant),
                                              .operation = operation,
                                              .weight = std::max(weight, 1U),
                                              .arguments = std::move(arguments)});
  }

  [[nodiscard]] std::string first_thread(std::string_view name, std::string_view process,
                                         unsigned number) const {
    std::string text = fmt::format("thread {} in {}\n", name, process);
    if (interface_.uses_gpu())
      text += fmt::format(
          "  context_{0} = nvp2p.open card\n  memory_{0} = nvp2p.alloc context_{0} 256KiB\n",
          number);
    return text;
  }

  void add_stages() {
    const std::string one =
        "process user on host\n" + first_thread("app", "user", 0) + "thread other in user\n";
    const std::string two = one + "process guest on host\n" + first_thread("visitor", "guest", 1);
    // Threads that share their files meet far more often than processes do.
    for (const std::string* threads : {&one, &one, &one, &two})
      for (const std::string& machine : survey_.machines)
        space_.stages.push_back(machine + *threads);
    if (interface_.uses_gpu()) space_.settings = {"bar1", "revokes"};
  }

  void add_devices() {
    const auto count = static_cast<unsigned>(survey_.devices.size());
    for (const auto& [index, minor, result] : survey_.devices) {
      const unsigned weight = minor == 0 ? 60 : 10;
      add("driver.open", result < 0 ? 1 : weight / ((count + 1) / 2),
          {{"device", {index}}, {"minor", {minor}}, {"entry", {0}}},
          fmt::format("{} {}", index, minor));
    }
    add("driver.close", 25);
    add_commands();
    if (interface_.has(Trait::mmap)) add_mappings();
    if (interface_.has(Trait::read)) add_read({});
    if (interface_.has(Trait::write)) add_write({});
    if (interface_.has(Trait::poll)) add("driver.poll", 40);
  }

  void add_commands() {
    const auto& commands = interface_.commands;
    const auto handled_count =
        static_cast<unsigned>(std::ranges::count(commands, true, &Command::is_handled));
    const auto count = static_cast<unsigned>(commands.size());
    for (const Command& command : commands) {
      // With no comparison to go by, all are alike, as when they index a table.
      const unsigned share = 500 / (handled_count == 0 ? count : handled_count);
      unsigned weight = command.is_handled || handled_count == 0 ? share : share / 8;
      if (!command.is_handled && command.is_copied) weight = std::max(weight, share / 3);
      add_declared("driver.ioctl", weight, command);
    }
    for (const Command& structure : interface_.structures)
      add_declared("driver.structure", 10, structure);
  }

  void add_declared(std::string_view operation, unsigned weight, const Command& command) {
    CallForm& form = add(operation, weight);
    form.name = command.name;
    form.makes = result_type_of(command);
    form.members = members_for(command, interface_);
    // A scenario has to have a process, and no name of C's has a dash.
    form.declaration =
        parse_scenario(command.declaration() + "node a-node\nprocess a-process on a-node\n",
                       command.name, registry_)
            .declarations.front();
  }

  void add_mappings() {
    const ArgumentForm bytes{"bytes",
                             {interface_.uses_gpu() ? 64 * kib : 4 * kib, 4 * kib, 8 * kib,
                              64 * kib, 128 * kib, 128 * kib, 256 * kib},
                             1024 * kib};
    for (const std::string_view start : {"pgoff", "offset"})
      add("driver.mmap", start == "pgoff" ? 70 : 30, {bytes}, start).members = {
          mapping_start(start, interface_)};
    add("driver.touch", 30, {{"offset", {0, 4 * kib, 64 * kib}, 256 * kib}});
    add("driver.munmap", 20, {{"offset", {0}}, {"bytes", {0}}});
    add("driver.munmap", 15,
        {{"offset", {0, 4 * kib, 64 * kib}}, {"bytes", {4 * kib, 0, 64 * kib}}}, "part");
  }

  /// Of a device's file, or of one of that type.
  static std::vector<ArgumentForm> transfer_arguments(std::string_view file_type) {
    return {
        {.name = "file", .handle = file_type},
        {"bytes", {64, 1, 4, 8, 16, 256, 4 * kib, 4 * kib + 1, 8 * kib}, 8 * kib},
        {"offset", {UINT64_MAX, 0, 1, 4, 4 * kib - 1, 4 * kib, 128 * kib, UINT32_MAX, INT64_MAX}},
        {"fill", {0, '\n', 1, 'a', UINT8_MAX}}};
  }

  void add_read(std::string_view file_type) {
    add("driver.read", 70, transfer_arguments(file_type), file_type);
  }

  void add_write(std::string_view file_type) {
    add("driver.write", 70, transfer_arguments(file_type), file_type).members = {
        written_text(interface_)};
  }

  void add_entries() {
    for (std::uint64_t entry = 1; entry <= survey_.entry_count; ++entry)
      add("driver.open", 30 / static_cast<unsigned>(survey_.entry_count),
          {{"device", {0}}, {"minor", {0}}, {"entry", {entry}}}, fmt::format("entry {}", entry))
          .makes = entry_type;
    add_read(entry_type);
    add_write(entry_type);
    add("driver.close", 5, {{.name = "file", .handle = entry_type}}, entry_type);
  }

  void add_gpu() {
    add("nvp2p.alloc", 25,
        {{"bytes", {256 * kib, 64 * kib, 128 * kib}, 1024 * kib},
         {"address", {0}},
         {"va_space", {raw(nvp2p::Context::first_va_space)}}});
    add("nvp2p.free", 100);
    add("nvp2p.open", 2, {{"link", {0}}});
    add("nvp2p.close", 5);
  }

  static std::vector<ArgumentForm> parts_of_memory() {
    return {{"offset", {0, 0, 64 * kib, 128 * kib, 4 * kib}, 256 * kib},
            {"bytes", {0, 64 * kib, 128 * kib, 4 * kib}, 256 * kib}};
  }

  void add_peer_memory() {
    std::vector<ArgumentForm> arguments = parts_of_memory();
    arguments.push_back({"client", {0, 1, 2}});
    add("driver.register", 200, arguments);
    add("driver.transfer", 50);
    add("driver.deregister", 150);
  }

  void add_dma_buf() {
    add("driver.export", 30, parts_of_memory());
    add("driver.move", 70);
    add("driver.unexport", 30);
  }

  void add_processes() {
    constexpr std::uint64_t microsecond = 1'000;
    constexpr std::uint64_t millisecond = 1'000'000;
    add("alloc", 5, {{"bytes", {256 * kib, 4 * kib, 16 * kib, 8}, 1024 * kib}});
    add("write", 8, {{"offset", {0}}, {"bytes", {8, 4}}});
    add("driver.fork", 20);
    add("exit", 12);
    add("driver.unload", 5);
    add("signal", 8, {{"times", {1}}});
    add("wait", 10);
    add("sleep", 10, {{"time", {microsecond, millisecond, 20 * millisecond, 1100 * millisecond}}});
  }

  void add_faults() {
    constexpr std::string_view own = "transport == driver";
    space_.faults = {{FaultType::fail_alloc, own}, {FaultType::fail_alloc, own},
                     {FaultType::fail_copy},       {FaultType::fail_copy},
                     {FaultType::fail_map},        {FaultType::fail_command}};
    // These make the GPU's driver refuse a pin.
    if (interface_.uses_gpu()) space_.faults.push_back({FaultType::fail_alloc});
  }

  const Registry& registry_;
  const Interface& interface_;
  const Survey& survey_;
  ProgramSpace space_;
};

}  // namespace

ProgramSpace program_space(const Registry& registry, const Interface& interface,
                           const Survey& survey) {
  return SpaceWriter(registry, interface, survey).write();
}

}  // namespace fabscope::driver
