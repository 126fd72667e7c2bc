#include "replay/run/replay.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/base/text.h"
#include "core/scenario/hosted_commands.h"
#include "replay/run/capture_verdict.h"
#include "replay/run/comparer.h"
#include "replay/run/recorded_choices.h"
#include "replay/store/bookmarks.h"

namespace fabscope {
namespace {

using Condition = CaptureReader::Condition;

constexpr std::string_view wrong_digest = "the stored digest is not that of the events";

ReplayResult failure_with(std::string summary, const std::vector<std::string>& details) {
  ReplayResult result{std::move(summary)};
  for (const std::string& line : details) result.verdict.unmet.push_back({.message = line});
  return result;
}

/// A better wording or a warning more is no divergence, since it changes no verdict.
std::optional<ReplayResult> first_other_error(std::vector<Finding> recorded,
                                              std::vector<Finding> replayed) {
  for (auto* findings : {&recorded, &replayed})
    std::erase_if(*findings, [](const Finding& it) { return it.severity != Severity::error; });
  const auto identity = [](const Finding& it) { return std::tie(it.seq, it.rule); };
  const auto [was, is] = std::ranges::mismatch(recorded, replayed, {}, identity, identity);
  if (was == recorded.end() && is == replayed.end()) return std::nullopt;
  return failure_with("the events are the same, but the errors differ",
                      {"recorded: " + (was == recorded.end() ? "no more" : describe(*was)),
                       "replayed: " + (is == replayed.end() ? "no more" : describe(*is))});
}

class Replayer {
 public:
  Replayer(const std::filesystem::path& path, const Registry& registry)
      : capture_(path), registry_(registry) {}

  ReplayResult run(ReplayMode mode) {
    const std::optional<RunConfig>& config = capture_.metadata().config;
    ReplayResult result = config ? compare(*config) : check_import();
    const bool is_damaged = capture_.condition() == Condition::damaged;
    const bool wants_update = is_damaged ? mode == ReplayMode::force_update
                                         : mode != ReplayMode::exact && result.verdict.failed();
    if (config && wants_update) return update(*config, mode == ReplayMode::force_update);
    if (capture_.condition() == Condition::incomplete) capture_.require_sound_start();
    result.verdict.add(verdict_on_condition(capture_));
    return result;
  }

 private:
  ReplayResult compare(const RunConfig& config) {
    Comparer comparer(capture_, registry_.layouts());
    const Outcome outcome =
        execute_recorded(capture_, config, registry_, comparer, [&] { return comparer.done(); });
    comparer.finish();
    if (const auto& difference = comparer.difference()) {
      std::vector<std::string> details = difference->details;
      const Metadata current = metadata_for(config, registry_);
      for (const auto& [model, revision] : capture_.metadata().revisions)
        if (current.revisions.contains(model) && current.revisions.at(model) != revision)
          details.push_back(
              fmt::format("the {} model has gone from revision {} to {}; try --verify or --update",
                          model, revision, current.revisions.at(model)));
      return failure_with(difference->summary, details);
    }
    const std::vector<Finding> findings = in_event_order(capture_.findings());
    if (capture_.condition() == Condition::whole) {
      if (comparer.digest() != capture_.metadata().digest) return damaged(wrong_digest);
      if (auto other = first_other_error(findings, outcome.findings)) return std::move(*other);
    }
    return reproduced(config, findings);
  }

  /// It passes, but must not read as if the run had.
  ReplayResult reproduced(const RunConfig& config, std::span<const Finding> findings) {
    constexpr std::size_t max_named = 10;
    const Verdict recorded = capture_verdict(capture_, findings, registry_);
    ReplayResult result{
        fmt::format("reproduced {}{}{}", counted(capture_.event_count(), "event"),
                    findings.empty() ? "" : " and " + tally(findings),
                    recorded.failed() ? "; the run fails, as it did when it was recorded" : "")};
    for (const std::string& failure : recorded.failures(config.name))
      if (result.verdict.examined.size() < max_named)
        result.verdict.examined.push_back("reproduced " + failure);
    return result;
  }

  [[nodiscard]] ReplayResult damaged(std::string_view why) const {
    return {"the capture is damaged",
            {.unexamined = {fmt::format("{}: {}", capture_.path().string(), why)}}};
  }

  ReplayResult update(const RunConfig& config, bool force) {
    CaptureWriter writer(capture_.path(), Overwrite::allow, metadata_for(config, registry_),
                         registry_.layouts());
    Outcome outcome = execute_recorded(capture_, config, registry_, writer);
    // The programs do not run again, so what became of them stands.
    const bool is_hosted = hosts_programs(recorded_scenario(capture_.metadata(), registry_));
    if (is_hosted) writer.metadata.source_stamps = capture_.metadata().source_stamps;
    std::ranges::copy_if(capture_verdict(capture_, {}, registry_).unmet,
                         std::back_inserter(outcome.verdict.unmet),
                         [&](const Unmet& it) { return it.line == 0 && is_hosted; });
    const std::string& before = capture_.metadata().verdict;
    if (const std::string now = writer.verdict_text(outcome.verdict); now != before && !force)
      return failure_with("not updated, because the verdict changes; give --force to accept that",
                          {"recorded: " + (before.empty() ? "none" : before), "now:      " + now});
    const Bookmarks bookmarks = read_bookmarks(capture_.path());
    writer.finish(outcome.verdict);
    write_bookmarks(capture_.path(), bookmarks);
    return {fmt::format("updated, now {}", counted(outcome.event_count, "event"))};
  }

  ReplayResult check_import() {
    if (capture_.metadata().sources.empty() &&
        (capture_.event_count() != 0 || capture_.metadata().complete))
      return damaged("it names neither a scenario nor an imported file");
    EventDigest digest;
    EventVisitor visitor([&](const Event& event, const State&) { digest.add(event); });
    const auto findings =
        check_events(registry_, [&](EventSink& sink) { capture_.read(sink); }, &visitor);
    if (capture_.condition() == Condition::whole && digest.text() != capture_.metadata().digest)
      return damaged(wrong_digest);
    Verdict verdict = capture_verdict(capture_, findings, registry_);
    std::string summary =
        verdict.unexpected.empty()
            ? fmt::format("imported; checked {}", counted(capture_.event_count(), "event"))
            : verdict.unexpected[0].rule;
    return {std::move(summary), std::move(verdict)};
  }

  CaptureReader capture_;
  const Registry& registry_;
};

}  // namespace

ReplayResult replay(const std::filesystem::path& path, const Registry& registry, ReplayMode mode) {
  return Replayer(path, registry).run(mode);
}

Outcome execute_recorded(CaptureReader& capture, const RunConfig& config, const Registry& registry,
                         TraceObserver& observer, const std::function<bool()>& is_done) try {
  RecordedChoices choices(capture);
  Run run(prepare_scenario(config, registry), registry, choices, observer, config.defects);
  while (choices.step(run) && !(is_done && is_done())) {
  }
  return Outcome::of(run);
} catch (const InputError& error) {
  const std::string damage = capture.warning();
  throw InputError("{}: cannot execute the recorded run: {}{}{}", capture.path().string(),
                   error.what(), damage.empty() ? "" : "\n", damage);
}

}  // namespace fabscope
