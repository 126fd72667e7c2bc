#include <cerrno>
#include <map>
#include <set>

#include "core/base/text.h"
#include "core/transports/scif/rules/facts.h"
#include "core/transports/scif/rules/rules.h"

namespace fabscope::scif {
namespace {

constexpr Rule window_leak{
    "scif.window-leak", Severity::warning, "A program never unregisters a window",
    "Its pages stayed pinned, and open to the peer, until the endpoint was closed or the program "
    "ended. The finding is at the call that registered it."};

constexpr Rule source_in_use{
    "scif.buffer-in-use", Severity::warning,
    "A program writes the source of a transfer that it has not waited for",
    "Without SCIF_RMA_SYNC or SCIF_RMA_USECPU the call only queues the DMA, which on hardware may "
    "send the old bytes, the new ones or a mixture. Wait with a fence first."};

class ProgramRules final : public Judge {
 public:
  explicit ProgramRules(const Court& court) : Judge(court) {
    on(own(Action::written).named(names::source), &ProgramRules::check_write);
    on(own(Action::called).named(names::register_memory), &ProgramRules::note_register);
    on(own(Action::called).named(names::unregister), &ProgramRules::note_unregister);
    on(own(Action::returned), &ProgramRules::conclude);
    on(own(Action::closing), &ProgramRules::report_windows);
  }

 private:
  struct Use {
    Evidence call;
    ObjectId caller;
    bool registers;
    std::uint64_t offset;
    std::uint64_t size;
  };

  void check_write(const Event& event) {
    // One finding for an endpoint is enough, since such a loop would give thousands.
    if (!hasty_.insert(event.object).second) return;
    const auto write = event.as<SourceWrite>();
    report(source_in_use, event, event.thread,
           "{} at {:#x} changed while a transfer on {} could still be reading there",
           counted(*write.size, "byte"), *write.address, state_.name(event.object));
  }

  void note_register(const Event& event) {
    // Only a program's call has an address.
    if (event.value("address")) note_call(event, true);
  }

  void note_unregister(const Event& event) {
    if (windows_.contains(event.object)) note_call(event, false);
  }

  void note_call(const Event& event, bool registers) {
    const auto window = event.by_name<WindowArguments>();
    calls_[event.thread] = {event, event.actor, registers, window.offset, window.size};
  }

  void conclude(const Event& event) {
    const auto call = calls_.extract(event.thread);
    if (!call) return;
    const Use& use = call.mapped();
    const std::int64_t result = event.as<CallReturn>().result;
    auto& windows = windows_[use.call.object];
    if (use.registers && result >= 0) windows[static_cast<std::uint64_t>(result)] = use;
    // Once the peer has gone, trying is all that a program can do.
    if (use.registers || (result != 0 && result != -ECONNRESET && result != -ENODEV)) return;
    std::erase_if(windows, [&](const auto& it) {
      return it.first < use.offset + use.size && use.offset < it.first + it.second.size;
    });
  }

  void report_windows(const Event& event) {
    const auto entry = windows_.extract(event.object);
    if (!entry) return;
    for (const auto& [offset, use] : entry.mapped())
      report(window_leak, use.call, use.caller,
             "the window of {} bytes at {:#x} is still registered when {} is closed", use.size,
             offset, state_.name(event.object));
  }

  std::set<ObjectId> hasty_;
  std::map<ObjectId, Use> calls_;                             ///< By thread.
  std::map<ObjectId, std::map<std::uint64_t, Use>> windows_;  ///< By endpoint and offset.
};

}  // namespace

RuleSet program_rules() {
  return {{&window_leak, &source_in_use}, make_judge<ProgramRules>, transport_name};
}

}  // namespace fabscope::scif
