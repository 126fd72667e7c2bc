// A scenario's buffer as the source of a transfer, whose end the trace shows exactly.

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "core/transports/scif/rules/facts.h"
#include "core/transports/scif/rules/rules.h"

namespace fabscope::scif {
namespace {

constexpr Rule source_overwritten{
    "scif.source-overwritten", Severity::error,
    "A buffer is written while a transfer is still sending it",
    "The peer may get the old bytes, the new ones or a mixture. Wait with a fence first, or give "
    "the flag sync."};

class SourceRules final : public Judge {
 public:
  explicit SourceRules(const Court& court)
      : Judge(court, OldInterest{.of_any = {Action::written},
                                 .transport = transport_name,
                                 .of_own = {Action::called, Action::returned, Action::created,
                                            Action::destroyed}}) {}

  void judge(const Event& event) override {
    switch (event.action) {
      case Action::written: check_write(event); break;
      case Action::called: note_call(event); break;
      case Action::returned: note_return(event); break;
      case Action::created: note_transfer(event); break;
      default: sources_.erase(event.object); windows_.erase(event.object);
    }
  }

 private:
  /// Part of a buffer. It has no block if the call was given test data.
  struct Span {
    ObjectId block = ObjectId::none;
    std::uint64_t offset = 0;
    std::uint64_t size = 0;
  };
  using Windows = std::map<std::uint64_t, Span>;  ///< By their offsets.

  /// The first window that ends after that offset.
  static Windows::iterator first_after(Windows& windows, std::uint64_t offset) {
    const auto next = windows.upper_bound(offset);
    if (next == windows.begin()) return next;
    const auto last = std::prev(next);
    return offset - last->first < last->second.size ? last : next;
  }

  void note_call(const Event& event) {
    if (event.name == "scif.register" || event.name == "scif.writeto" ||
        event.name == "scif.vwriteto")
      calls_[event.thread] = {static_cast<ObjectId>(event.value("buffer").value_or(0)),
                              event.value("at").value_or(0), event.value("bytes").value_or(0)};
  }

  void note_return(const Event& event) {
    const auto call = calls_.extract(event.thread);
    const std::uint64_t offset = event.values[call_return::result];
    if (!call || event.name != "scif.register" || offset > INT64_MAX) return;
    // Whatever had those offsets before has been unregistered.
    Windows& windows = windows_[event.object];
    windows.erase(first_after(windows, offset), windows.upper_bound(offset));
    for (auto next = windows.upper_bound(offset);
         next != windows.end() && next->first - offset < call.mapped().size;)
      next = windows.erase(next);
    if (call.mapped().block != ObjectId::none) windows[offset] = call.mapped();
  }

  void note_transfer(const Event& event) {
    const auto call = calls_.find(event.thread);
    if (call == calls_.end() || created_part(event) != Part::transfer) return;
    if ((event.values[transfer_creation::mode] & transfer_creation::is_virtual) != 0) {
      if (call->second.block != ObjectId::none) sources_.emplace(event.object, call->second);
      return;
    }
    const std::uint64_t start = event.values[transfer_creation::local_offset];
    const std::uint64_t end = start + event.values[transfer_creation::size];
    Windows& windows = windows_[event.object_at(creation::parent)];
    for (auto it = first_after(windows, start); it != windows.end() && it->first < end; ++it) {
      const auto& [offset, window] = *it;
      const std::uint64_t first = std::max(start, offset);
      sources_.emplace(event.object, Span{window.block, window.offset + (first - offset),
                                          std::min(end, offset + window.size) - first});
    }
  }

  void check_write(const Event& event) {
    const std::uint64_t offset = event.values[memory_access::offset];
    const std::uint64_t size = event.values[memory_access::size];
    const auto found = std::ranges::find_if(sources_, [&](const auto& entry) {
      const Span& source = entry.second;
      return source.block == event.object && size != 0 && offset < source.offset + source.size &&
             source.offset < offset + size;
    });
    if (found != sources_.end())
      report(source_overwritten, Evidence::of(event), event.actor,
             fmt::format("{} is written while {} is still sending it", state_.name(event.object),
                         state_.path(found->first)),
             {found->first});
  }

  std::map<ObjectId, Span> calls_;         ///< By thread.
  std::map<ObjectId, Windows> windows_;    ///< By endpoint.
  std::multimap<ObjectId, Span> sources_;  ///< By transfer.
};

}  // namespace

RuleSet source_rules() { return {{&source_overwritten}, make_judge<SourceRules>, transport_name}; }

}  // namespace fabscope::scif
