// Whose the source of a put is, until the put completes.

#include <fmt/core.h>

#include <map>

#include "core/transports/btl/rules/facts.h"
#include "core/transports/btl/rules/rules.h"

namespace fabscope::btl {
namespace {

constexpr Rule source_in_use{
    "btl.buffer-in-use", Severity::error, "The source of a put is written before the put completes",
    "The peer may get the old bytes, the new ones or a mixture. The source belongs to the BTL "
    "until the completion callback."};

class SourceRules final : public Judge {
 public:
  explicit SourceRules(const Court& court) : Judge(court) {
    on(Action::written, &SourceRules::check_write);
    on(own({Action::changed, Action::destroyed}),
       [this](const Event& event) { sources_.erase(event.object); });
    on(own(Action::changed).named(names::in_put), &SourceRules::add_source);
  }

 private:
  struct Source : PutStart {
    Seq since;
  };

  void add_source(const Event& event) {
    sources_[event.object] = {event.as<PutStart>(), event.seq};
  }

  void check_write(const Event& event) {
    const auto write = event.as<MemoryAccess>();
    for (const auto& [fragment, source] : sources_)
      if (source.block == event.object && write.offset < source.size && write.size != 0)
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
