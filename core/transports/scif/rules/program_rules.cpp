#include "core/transports/scif/rules/program_rules.h"

#include <fmt/core.h>

#include <cerrno>
#include <map>
#include <set>

#include "core/base/text.h"
#include "core/transports/scif/wire/constants.h"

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
  explicit ProgramRules(const Court& court)
      : Judge(court, {Kind::call, Kind::return_, Kind::memory}) {}

  void judge(const Event& event) override {
    if (event.kind() == Kind::memory) {
      check_write(event);
    } else if (event.action == Action::closing) {
      report_windows(event.object);
    } else if (event.action == Action::returned) {
      if (const auto entry = calls_.extract(event.thread))
        conclude(entry.mapped(), static_cast<std::int64_t>(event.values[call_return::result]));
    } else if (event.transport == transport_name) {
      note_call(event);
    }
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
    if (event.action != Action::written || event.name != source_write::name ||
        !hasty_.insert(event.object).second)
      return;
    report(source_in_use, Evidence::of(event), event.thread,
           fmt::format("{} at {:#x} changed while a transfer on {} could still be reading there",
                       counted(event.values[source_write::size], "byte"),
                       event.values[source_write::address], state_.name(event.object)));
  }

  void note_call(const Event& event) {
    // Only a program's call has an address.
    const bool registers = event.name == "scif.register" && event.value("address");
    if (registers || (event.name == "scif.unregister" && windows_.contains(event.object)))
      calls_[event.thread] = {Evidence::of(event), event.actor, registers,
                              event.value("offset").value_or(0), event.value("bytes").value_or(0)};
  }

  void conclude(const Use& use, std::int64_t result) {
    auto& windows = windows_[use.call.object];
    if (use.registers && result >= 0) windows[static_cast<std::uint64_t>(result)] = use;
    // Once the peer has gone, trying is all that a program can do.
    if (use.registers || (result != 0 && result != -ECONNRESET && result != -ENODEV)) return;
    std::erase_if(windows, [&](const auto& it) {
      return it.first < use.offset + use.size && use.offset < it.first + it.second.size;
    });
  }

  void report_windows(ObjectId endpoint) {
    const auto entry = windows_.extract(endpoint);
    if (!entry) return;
    for (const auto& [offset, use] : entry.mapped())
      report(window_leak, use.call, use.caller,
             fmt::format("the window of {} bytes at {:#x} is still registered when {} is closed",
                         use.size, offset, state_.name(endpoint)));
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
