// Whose the source of a put is, until the put completes.

#include <fmt/core.h>

#include <map>

#include "core/transports/btl/rules/rules.h"
#include "core/transports/btl/wire/events.h"

namespace fabscope::btl {
namespace {

constexpr Rule source_in_use{
    "btl.buffer-in-use", Severity::error, "The source of a put is written before the put completes",
    "The peer may get the old bytes, the new ones or a mixture. The source belongs to the BTL "
    "until the completion callback."};

class SourceRules final : public Judge {
 public:
  explicit SourceRules(const Court& court)
      : Judge(court, OldInterest{.of_any = {Action::written},
                                 .transport = transport_name,
                                 .of_own = {Action::changed, Action::destroyed}}) {}

  void judge(const Event& event) override {
    if (event.action == Action::written)
      check_write(event);
    else if (event.action == Action::changed && event.name == names::in_put)
      sources_[event.object] = {event.object_at(put_start::block), event.values[put_start::size],
                                event.seq};
    else
      sources_.erase(event.object);
  }

 private:
  struct Source {
    ObjectId block;
    std::uint64_t size;
    Seq since;
  };

  void check_write(const Event& event) {
    for (const auto& [fragment, source] : sources_)
      if (source.block == event.object && event.values[memory_access::offset] < source.size &&
          event.values[memory_access::size] != 0)
        report(source_in_use, Evidence::of(event), event.actor,
               fmt::format("{} is written before the put of event {} has completed",
                           state_.name(event.object), raw(source.since)),
               {fragment});
  }

  std::map<ObjectId, Source> sources_;  ///< By the fragment that is in a put.
};

}  // namespace

RuleSet source_rules() { return {{&source_in_use}, make_judge<SourceRules>, transport_name}; }

}  // namespace fabscope::btl
