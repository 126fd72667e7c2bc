#include "fuzz/campaign/failure.h"

#include <fmt/core.h>
#include <unistd.h>

#include "fuzz/campaign/child.h"
#include "fuzz/worker_protocol.h"
#include "replay/record.h"

namespace fabscope {
namespace {

/// With `stepwise`, everything up to a crash is committed.
bool record_in_child(const Registry& registry, const Recipe& recipe, ByteView schedule,
                     const std::filesystem::path& path, bool stepwise) {
  constexpr unsigned time_limit_s = 60;
  std::filesystem::remove(path);
  return Child([&] {
           alarm(time_limit_s);
           CaptureWriter writer(path, Overwrite::refuse, metadata_for(recipe, registry));
           ByteChoices choices(schedule);
           Run run(prepare_scenario(recipe, registry), registry, choices, writer, recipe.defects);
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

FuzzFailure keep_failure(const Registry& registry, const Target& target, ByteView input,
                         std::string_view log, const std::filesystem::path& folder) {
  FuzzFailure failure{target.name(), "crash", std::string(text_after(log, "SUMMARY: "))};
  if (const std::string_view reason = text_after(log, worker::failure_mark);
      reason.contains(": ")) {
    failure.cause = reason.substr(0, reason.find(": "));
    failure.message = reason.substr(failure.cause.size() + 2);
  }
  // The name follows from the contents, so a file that is replaced is replaced by its like.
  const std::string stem =
      folder / fmt::format("{}-{}-{:08x}", target.name(), failure.cause, crc32(input));
  failure.input = stem + ".input";
  failure.log = stem + ".log";
  OutputFile(failure.input, Overwrite::allow).commit(as_text(input));
  OutputFile(failure.log, Overwrite::allow).commit(log);
  if (!target.simulates()) return failure;

  const auto [recipe, schedule] = target.recipe_for(input);
  OutputFile(stem + ".fab", Overwrite::allow).commit(recipe.text);
  const std::filesystem::path capture = stem + ".fabcap";
  if (!std::filesystem::exists(capture) &&
      !record_in_child(registry, recipe, schedule, capture, false))
    record_in_child(registry, recipe, schedule, capture, true);
  if (std::filesystem::exists(capture)) failure.capture = capture;
  return failure;
}

}  // namespace fabscope
