#include "fuzz/triage.h"

#include <fmt/core.h>
#include <unistd.h>

#include "fuzz/campaign/child.h"
#include "replay/record.h"

namespace fabscope {
namespace {

/// With `stepwise`, everything up to a crash is committed.
bool record_in_child(const Registry& registry, const FuzzStory& story,
                     const std::filesystem::path& path, bool stepwise) {
  constexpr unsigned time_limit_s = 60;
  std::filesystem::remove(path);
  return Child([&] {
           alarm(time_limit_s);
           const Recipe& recipe = story.recipe;
           CaptureWriter writer(path, Overwrite::refuse, metadata_for(recipe, registry));
           Run run(prepare_scenario(recipe, registry), registry, *story.choices, writer,
                   recipe.defects);
           for (bool more = true; more; more = run.step())
             if (stepwise) writer.flush();
           writer.finish(Outcome::of(run).verdict_text());
           return 0;
         }).wait() == 0;
}

}  // namespace

std::string_view text_after(std::string_view log, std::string_view mark) {
  const std::size_t at = log.rfind(mark);
  if (at == std::string_view::npos) return {};
  log.remove_prefix(at + mark.size());
  return log.substr(0, log.find('\n'));
}

Failure crash_in(std::string_view log) {
  const std::string summary(text_after(log, "SUMMARY: "));
  return {"crash", "crash " + summary, summary};
}

KeptFailure keep_failure(const Registry& registry, const Target& target, const Failure& failure,
                         ByteView input, std::string_view log,
                         const std::filesystem::path& folder) {
  // The name follows from the contents, so a file that is replaced is replaced by its like.
  const std::string stem =
      folder / fmt::format("{}-{}-{:08x}", target.name(), failure.cause, crc32(input));
  KeptFailure kept{failure, stem + ".input", stem + ".log"};
  OutputFile(kept.input, Overwrite::allow).commit(as_text(input));
  OutputFile(kept.log, Overwrite::allow).commit(log);
  if (!target.simulates()) return kept;

  const FuzzStory story = target.story_of(input);
  kept.scenario = stem + ".fab";
  OutputFile(kept.scenario, Overwrite::allow).commit(story.recipe.text);
  const std::filesystem::path capture = stem + ".fabcap";
  if (!std::filesystem::exists(capture) && !record_in_child(registry, story, capture, false))
    record_in_child(registry, story, capture, true);
  if (std::filesystem::exists(capture)) kept.capture = capture;
  return kept;
}

void serve_triage(const Registry& /*registry*/, std::span<char* const> /*arguments*/) {}

}  // namespace fabscope
