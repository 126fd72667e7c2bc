#include "core/rules/general/strikes.h"
#include "core/transports/nvp2p/rules/facts.h"
#include "core/transports/nvp2p/rules/rules.h"

namespace fabscope::nvp2p {
namespace {

constexpr Rule needless_error{
    "nvp2p.needless-error", Severity::error, "A get lacks memory, and nothing explains that",
    "BAR1 has always had room for it, and no allocation or mapping was left to fail. One such "
    "fault explains one failed call."};

class FailureRules final : public Judge {
 public:
  explicit FailureRules(const Court& court) : Judge(court) {
    on(own(Action::created), &Facts::values_of<WindowCreation>, &FailureRules::add_window);
    on(own(Action::changed).named(names::in_use), [this](const Event& event) {
      if (const WindowCreation* window = facts_.window(event.object))
        note_use(*window, event.as<WindowUse>().mapped);
    });
    for (const auto name : {names::get_pages, names::get_pages_persistent})
      on(own(Action::returned).named(name), &Facts::call_ended_by, &FailureRules::check_result);
  }

 private:
  void add_window(const Event& /*event*/, const WindowCreation& window) { note_use(window, 0); }

  void note_use(const WindowCreation& window, std::uint64_t mapped) {
    const std::uint64_t taken = std::min(*window.size, window.reserved + mapped);
    least_room_ = std::min(least_room_.value_or(UINT64_MAX), window.size - taken);
  }

  void check_result(const Event& event, const CallRecord& call) {
    const std::uint64_t room = least_room_.value_or(0);
    const bool fits = call.length < room && room - call.length >= call.gpu.page_bytes;
    if (event.as<CallReturn>().result == -ENOMEM && fits && !refusals_.spend())
      report(needless_error, event, call.gpu.id, "{} of {} bytes gives -ENOMEM for no reason",
             call.name, *call.length);
  }

  const Facts& facts_ = facts<Facts>();
  RefusalBudget refusals_{facts<Strikes>()};
  std::optional<std::uint64_t> least_room_;  ///< That any window has had.
};

}  // namespace

RuleSet failure_rules() { return {{&needless_error}, make_judge<FailureRules>, transport_name}; }

}  // namespace fabscope::nvp2p
