#include "app/host/driver/interface/learn.h"

#include <algorithm>
#include <array>

#include "app/host/driver/interface/commands.h"
#include "app/host/driver/interface/types.h"

namespace fabscope::driver {
namespace {

using Functions = std::vector<const ir::Function*>;
using Names = std::set<std::string_view>;

constexpr std::string_view ioctl_signature = "file*,integer,integer";
constexpr std::string_view interrupt_signature = "integer,void*";

/// What it means that a driver hands out a function with these parameters.
constexpr auto signature_traits = std::to_array<std::pair<std::string_view, Interface::Trait>>({
    {"file*,vm_area_struct*", Interface::Trait::mmap},
    {"file*,char*,integer,integer*", Interface::Trait::read},
    {"file*,const char*,integer,integer*", Interface::Trait::write},
    {"file*,poll_table_struct*", Interface::Trait::poll},
    {"kiocb*,iov_iter*", Interface::Trait::read},
    {"kiocb*,iov_iter*", Interface::Trait::write},
});

/// What it means that it uses a function of the kernel's with this in its name.
constexpr auto name_traits = std::to_array<std::pair<std::string_view, Interface::Trait>>({
    {"request_irq", Interface::Trait::interrupts},
    {"request_threaded_irq", Interface::Trait::interrupts},
    {"nvidia_p2p_get_pages", Interface::Trait::pins},
    {"register_peer_memory_client", Interface::Trait::peer_memory},
    {"dma_buf_get", Interface::Trait::dma_buf},
});

bool has_any(const Names& names, std::initializer_list<std::string_view> parts) {
  return std::ranges::any_of(names, [&](std::string_view name) {
    return std::ranges::any_of(parts, [&](std::string_view part) { return name.contains(part); });
  });
}

class Learner {
 public:
  explicit Learner(const ir::Program& program) : program_(program), flows_(program) {}

  Interface learn() {
    for (const ir::Unit& unit : program_.units)
      for (const auto& [symbol, global] : unit.globals) {
        for (const std::string_view name : global.references()) note_address(unit, name);
        note_parameter(unit, symbol, global);
      }
    for (const ir::Function* function : program_.functions())
      for (const ir::Block& block : function->blocks)
        for (const ir::Instruction& it : block.instructions) note(*function, it);
    learn_traits();
    learn_commands(interface_, program_, flows_, handed_out(ioctl_signature));
    for (const ir::Function* function : program_.functions())
      if (polls(*function)) interface_.polling_functions.emplace(function->name.substr(1));
    return std::move(interface_);
  }

 private:
  void note_address(const ir::Unit& unit, std::string_view name) {
    const ir::Function* function = program_.find(unit, name);
    if (function == nullptr)
      kernel_names_.insert(name);
    else if (std::ranges::count(handed_out_, function) == 0)
      handed_out_.push_back(function);
  }

  void note(const ir::Function& function, const ir::Instruction& it) {
    const ir::Unit& unit = *function.unit;
    if (program_.find(unit, it.callee) == nullptr) kernel_names_.insert(it.callee);
    const bool compares_text = has_any({it.callee}, {"cmp", "streq", "strstr"});
    for (const std::string_view operand : it.operands) {
      if (operand.starts_with('@')) note_address(unit, operand);
      if (const auto found = unit.globals.find(operand);
          compares_text && found != unit.globals.end() && !found->second.text().empty())
        interface_.words.emplace(found->second.text());
    }
  }

  /// A switch is one that is only ever compared with constants.
  void note_parameter(const ir::Unit& unit, std::string_view symbol, const ir::Global& entry) {
    constexpr std::string_view lead = "@fabscope_parameter_";
    constexpr std::uint64_t most_ways = 4;
    if (!symbol.starts_with(lead)) return;
    for (const std::string_view name : entry.references()) {
      const auto variable = unit.globals.find(name);
      const auto initial =
          variable == unit.globals.end() ? std::nullopt : variable->second.number();
      const Hints hints = flows_.hints_for(Flows::global(unit, name));
      if (!initial) continue;
      const bool is_boolean = CType(variable->second.debug.child("type")).name() == "_Bool";
      if (!is_boolean && (*initial > 1 || !hints.uses.empty() || hints.constants.empty())) continue;
      std::set<std::uint64_t> values{0, 1};
      if (!is_boolean)
        values.insert(hints.constants.begin(), hints.constants.lower_bound(most_ways));
      values.erase(*initial);
      interface_.switches.emplace(symbol.substr(lead.size()), values);
    }
  }

  [[nodiscard]] Functions handed_out(std::string_view signature) const {
    Functions found;
    std::ranges::copy_if(handed_out_, std::back_inserter(found),
                         [&](const ir::Function* it) { return signature_of(*it) == signature; });
    return found;
  }

  /// Adds the kernel's functions that these blocks call, directly or not.
  void add_callees(const ir::Unit& unit, std::span<const ir::Block> blocks, Names& names,
                   std::set<const ir::Function*>& seen) const {
    for (const ir::Block& block : blocks)
      for (const ir::Instruction& it : block.instructions) {
        const ir::Function* callee = it.callee.empty() ? nullptr : program_.find(unit, it.callee);
        if (callee == nullptr)
          names.insert(it.callee);
        else if (seen.insert(callee).second)
          add_callees(*callee->unit, callee->blocks, names, seen);
      }
  }

  [[nodiscard]] Names callees_of(const ir::Unit& unit, std::span<const ir::Block> blocks) const {
    Names names;
    std::set<const ir::Function*> seen;
    add_callees(unit, blocks, names, seen);
    return names;
  }

  void learn_traits() {
    for (const auto& [signature, trait] : signature_traits)
      if (!handed_out(signature).empty()) interface_.traits.insert(trait);
    for (const auto& [name, trait] : name_traits)
      if (has_any(kernel_names_, {name})) interface_.traits.insert(trait);
    for (const ir::Function* handler : handed_out(interrupt_signature)) {
      const Names callees = callees_of(*handler->unit, handler->blocks);
      if (interface_.has(Interface::Trait::interrupts) &&
          (has_any(callees, {"wake", "complete", "work", "tasklet"}) || callees.contains("@up")))
        interface_.traits.insert(Interface::Trait::waits_for_interrupts);
    }
    for (const ir::Function* function : handed_out("file*,vm_area_struct*")) {
      const CType area = CType::named(*function->unit, "vm_area_struct");
      for (std::size_t index = 0; const CType::Part& part : area.parts())
        if (++index; part.name == "vm_pgoff")
          interface_.page_offset = flows_.hints_for(Flows::member(area.name(), index - 1));
    }
  }

  /// Without optimisation, a loop is the blocks from the target of a branch back to that branch.
  [[nodiscard]] bool polls(const ir::Function& function) const {
    const bool has_device = has_any(kernel_names_, {"pci_", "ioremap"});
    const std::span blocks(function.blocks);
    for (auto last = blocks.begin(); has_device && last != blocks.end(); ++last) {
      if (last->instructions.empty() || last->instructions.back().opcode != "br") continue;
      // Labels and values never share a name, so a condition is no target.
      for (const std::string_view target : last->instructions.back().operands) {
        const auto first =
            std::ranges::find(blocks.begin(), last + 1, target.substr(1), &ir::Block::label);
        if (has_any(callees_of(*function.unit, {first, last + 1}),
                    {"readb", "readw", "readl", "readq", "ioread", "read_config", "delay", "sleep",
                     "schedule", "relax", "switch", "wait"}))
          return true;
      }
    }
    return false;
  }

  const ir::Program& program_;
  Flows flows_;
  Functions handed_out_;  ///< Those whose addresses are taken.
  Names kernel_names_;    ///< That it uses and does not define.
  Interface interface_;
};

}  // namespace

Interface learn_interface(const ir::Program& program) { return Learner(program).learn(); }

}  // namespace fabscope::driver
