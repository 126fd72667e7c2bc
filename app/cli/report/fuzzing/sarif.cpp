#include "app/cli/report/fuzzing/sarif.h"

#include <fmt/format.h>

#include <boost/algorithm/string/replace.hpp>
#include <nlohmann/json.hpp>

#include "app/cli/report/verdict_output.h"

namespace fabscope::cli {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::ordered_json;

/// Empty outside a repository.
fs::path repository_of(fs::path folder) {
  std::error_code unreadable;
  for (; !fs::exists(folder / ".git", unreadable); folder = folder.parent_path())
    if (folder == folder.parent_path()) return {};
  return folder;
}

std::string percent_encoded(const std::string& path) {
  std::string encoded;
  for (const char letter : path) {
    const auto byte = static_cast<unsigned char>(letter);
    const bool is_plain = std::isalnum(byte) != 0 || std::string_view("/-._~").contains(letter);
    encoded += is_plain ? std::string(1, letter) : fmt::format("%{:02X}", byte);
  }
  return encoded;
}

/// The repository that the command runs in comes first, since the file may be in a submodule.
Json artifact_of(const fs::path& file) {
  const fs::path here = fs::current_path();
  for (const fs::path& root : {repository_of(here), repository_of(file.parent_path()), here})
    if (const fs::path relative = file.lexically_relative(root);
        !root.empty() && *relative.begin() != "..")
      return {{"uri", percent_encoded(relative)}, {"uriBaseId", "%SRCROOT%"}};
  return {{"uri", "file://" + percent_encoded(file)}};
}

/// Single braces would be placeholders.
Json message_of(std::string text) {
  boost::replace_all(text, "{", "{{");
  boost::replace_all(text, "}", "}}");
  return {{"text", text}};
}

Json location_of(const fs::path& file, unsigned line) {
  return {
      {"physicalLocation",
       {{"artifactLocation", artifact_of(file)}, {"region", {{"startLine", std::max(line, 1U)}}}}}};
}

Json location_of(const SourceFrame& frame, const driver::ModuleSource& source) {
  const driver::ModuleCode::Function* function = source.function_of(frame);
  Json location = function == nullptr
                      ? Json()
                      : location_of(source.files()[function->place.file].path, frame.line);
  location["logicalLocations"].push_back({{"name", frame.function}, {"kind", "function"}});
  return location;
}

void add_places(Json& result, const Failure& failure, const driver::ModuleSource& source) {
  const std::vector<SourceSite> sites = sites_of(failure.cause, failure.message);
  // A review shows no result that lacks a place.
  if (!sites.empty())
    result["locations"].push_back(location_of(sites[0].frame, source));
  else if (!source.files().empty())
    result["locations"].push_back(location_of(source.files()[0].path, 1));
  for (const SourceStack& stack : stacks_in(failure.message)) {
    const Json heading = message_of(fmt::format("{} by {}", stack.deed, stack.thread));
    Json frames;
    for (const SourceFrame& frame : stack.frames)
      frames.push_back({{"location", location_of(frame, source)}});
    Json related = location_of(stack.frames[0], source);
    related["id"] = result["relatedLocations"].size();
    related["message"] = heading;
    result["relatedLocations"].push_back(related);
    const Json whole{{"message", heading}, {"frames", frames}};
    if (std::ranges::count(result["stacks"], whole) == 0) result["stacks"].push_back(whole);
  }
}

Json result_of(const CampaignFinding& finding, const driver::ModuleSource& source) {
  const Failure& failure = finding.kept.failure;
  Json result{
      {"ruleId", failure.cause},
      {"level", "error"},
      {"message", message_of(boost::replace_all_copy(failure.message, finding_break, "\n"))}};
  add_places(result, failure, source);
  const auto entry = driver::BaselineEntry::of(failure, source);
  result["partialFingerprints"]["fabscopeSite/v1"] =
      fmt::format("{:08x}", crc32(as_bytes(entry ? entry->key() : failure.message)));
  if (!finding.kept.scenario.empty())
    result["properties"]["scenario"] = finding.kept.scenario.string();
  if (!finding.kept.capture.empty())
    result["properties"]["capture"] = finding.kept.capture.string();
  return result;
}

Json results_of(const std::list<SearchedModule>& modules, bool has_baseline) {
  Json results = Json::array();
  for (std::size_t cause_count = 0; const SearchedModule& module : modules) {
    const auto add = [&](const CampaignFinding& finding, bool is_accepted) -> Json& {
      Json& result = results.emplace_back(result_of(finding, module.source));
      if (!has_baseline) return result;
      result["baselineState"] = is_accepted ? "unchanged" : "new";
      result["suppressions"] = Json::array();
      if (is_accepted) result["suppressions"].push_back({{"kind", "external"}});
      return result;
    };
    for (const driver::Cause& cause : module.causes) {
      ++cause_count;
      for (const auto& member : cause.members)
        add(member.finding, false)["properties"]["cause"] = cause_count;
    }
    for (const CampaignFinding& finding : module.accepted) add(finding, true);
  }
  return results;
}

Json rules_in(const Json& results, const Registry& registry) {
  std::set<std::string> names;
  for (const Json& result : results) names.insert(result["ruleId"].get<std::string>());
  Json rules = Json::array();
  for (const std::string& name : names) {
    Json& described = rules.emplace_back(Json{{"id", name}});
    const Rule* rule = registry.find_rule(name);
    if (rule == nullptr) continue;
    described["shortDescription"] = message_of(std::string(rule->summary));
    described["fullDescription"] = message_of(std::string(rule->explanation));
  }
  return rules;
}

Json invocation_of(std::span<const TestCase> cases) {
  Json notifications = Json::array();
  for (const TestCase& test : cases)
    for (const std::string& part : test.verdict.unexamined)
      notifications.push_back(
          {{"level", "warning"}, {"message", message_of("not examined: " + part)}});
  const Answer answer = answer_of(cases);
  return {{"executionSuccessful", answer != Answer::inconclusive},
          {"exitCode", raw(answer)},
          {"exitCodeDescription", name_of(answer)},
          {"toolExecutionNotifications", notifications}};
}

}  // namespace

std::string sarif_text(const std::list<SearchedModule>& modules, std::span<const TestCase> cases,
                       const Registry& registry, bool has_baseline) {
  const Json results = results_of(modules, has_baseline);
  const Json tool{
      {"name", "Fabscope"}, {"version", FABSCOPE_VERSION}, {"rules", rules_in(results, registry)}};
  const Json run{{"tool", {{"driver", tool}}},
                 {"invocations", Json::array({invocation_of(cases)})},
                 {"results", results}};
  const Json log{{"$schema",
                  "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/"
                  "sarif-schema-2.1.0.json"},
                 {"version", "2.1.0"},
                 {"runs", Json::array({run})}};
  return log.dump(2, ' ', true, Json::error_handler_t::replace) + '\n';
}

}  // namespace fabscope::cli
