// A scenario's buffer as the source of a transfer, whose end the trace shows exactly.

#include <algorithm>
#include <map>

#include "core/transports/scif/rules/facts.h"
#include "core/transports/scif/rules/rules.h"

namespace fabscope::scif {
namespace {

constexpr Rule source_overwritten{"scif.source-overwritten", Severity::error,
                                  "A buffer is written while a transfer is still sending it",
                                  "The peer may get the old bytes, the new ones or a mixture. Wait "
                                  "with a fence first, or give the flag sync."};

class SourceRules final : public Judge {
 public:
  explicit SourceRules(const Court& court) : Judge(court) {
    on(Action::written, &SourceRules::check_write);
    for (const std::string_view call : {names::register_memory, names::writeto, names::vwriteto})
      on(own(Action::called).named(call), &SourceRules::note_call);
    on(own(Action::returned).named(names::register_memory), &SourceRules::note_window);
    on(own(Action::returned), [this](const Event& event) { calls_.erase(event.thread); });
    on(own(Action::created), &Facts::made<TransferCreation>, &SourceRules::note_transfer);
    on(own(Action::destroyed), &SourceRules::forget);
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
    const auto call = event.by_name<BufferArguments>();
    calls_[event.thread] = {call.buffer, call.at, call.size};
  }

  void forget(const Event& event) {
    sources_.erase(event.object);
    windows_.erase(event.object);
  }

  void note_window(const Event& event) {
    const auto call = calls_.extract(event.thread);
    const std::int64_t result = event.as<CallReturn>().result;
    if (!call || result < 0) return;
    const auto offset = static_cast<std::uint64_t>(result);
    // Whatever had those offsets before has been unregistered.
    Windows& windows = windows_[event.object];
    windows.erase(first_after(windows, offset), windows.upper_bound(offset));
    for (auto next = windows.upper_bound(offset);
         next != windows.end() && next->first - offset < call.mapped().size;)
      next = windows.erase(next);
    if (call.mapped().block != ObjectId::none) windows[offset] = call.mapped();
  }

  void note_transfer(const Event& event, const TransferCreation& made) {
    const auto call = calls_.find(event.thread);
    if (call == calls_.end()) return;
    if ((made.mode & TransferCreation::is_virtual) != 0) {
      if (call->second.block != ObjectId::none) sources_.emplace(event.object, call->second);
      return;
    }
    const std::uint64_t start = made.local_offset;
    const std::uint64_t end = start + made.size;
    Windows& windows = windows_[made.parent];
    for (auto it = first_after(windows, start); it != windows.end() && it->first < end; ++it) {
      const auto& [offset, window] = *it;
      const std::uint64_t first = std::max(start, offset);
      sources_.emplace(event.object, Span{window.block, window.offset + (first - offset),
                                          std::min(end, offset + window.size) - first});
    }
  }

  void check_write(const Event& event) {
    const std::uint64_t offset = event.as<MemoryAccess>().offset;
    const std::uint64_t size = event.as<MemoryAccess>().size;
    const auto found = std::ranges::find_if(sources_, [&](const auto& entry) {
      const Span& source = entry.second;
      return source.block == event.object && size != 0 && offset < source.offset + source.size &&
             source.offset < offset + size;
    });
    if (found != sources_.end())
      report(source_overwritten, event, event.actor,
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
