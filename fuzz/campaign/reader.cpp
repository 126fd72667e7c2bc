#include "fuzz/campaign/reader.h"

#include <algorithm>

#include "core/base/text.h"
#include "fuzz/targets/worker_protocol.h"

namespace fabscope {
namespace {

namespace fs = std::filesystem;

/// Whatever a damaged file says, sums of these do not overflow.
std::int64_t bounded_at(const Query& row, int column) {
  constexpr std::uint64_t limit = std::uint64_t{1} << 52U;
  return static_cast<std::int64_t>(std::min(row.number(column), limit));
}

WallTime wall_time_at(const Query& row, int column) {
  return WallTime(std::chrono::milliseconds(bounded_at(row, column)));
}

FuzzProgress progress_at(const Query& row, int column) {
  return {Time(bounded_at(row, column)), row.number(column + 1), row.number(column + 2),
          row.number(column + 3), row.number(column + 4)};
}

TargetChoice choice_at(const Query& row, int column) {
  TargetChoice choice{row.text(column)};
  const std::string defects = row.text(column + 1);
  for (const std::string_view defect : split(defects, ' ')) choice.defects.emplace_back(defect);
  return choice;
}

}  // namespace

CampaignReader::CampaignReader(const fs::path& folder) : folder_{folder} {
  folder_.require_campaign();
  static_cast<void>(has_database());
}

bool CampaignReader::has_database() const {
  if (database_) return true;
  const fs::path path = folder_.database();
  if (!fs::exists(path)) return false;
  try {
    Database database(path, Database::Access::read);
    // It is empty until its first writer has committed.
    if (database.number("PRAGMA page_count") == 0) return false;
    if (database.number("PRAGMA application_id") != application_id)
      throw DatabaseError("this is not the database of a campaign");
    if (database.number("PRAGMA user_version") > format_version)
      throw DatabaseError("a newer Fabscope wrote this campaign");
    database_ = std::move(database);
  } catch (const DatabaseError& error) {
    throw InputError("{}: {}", path.string(), error.what());
  }
  return true;
}

void CampaignReader::each_row(std::string_view sql, const std::function<void(const Query&)>& visit,
                              std::optional<std::string_view> parameter) const try {
  if (!has_database() || !database_) return;
  Query row = database_->query(sql);
  if (parameter) row.with(*parameter);
  while (row.step()) visit(row);
} catch (const DatabaseError& error) {
  throw InputError("{}: {}", folder_.database().string(), error.what());
}

bool CampaignReader::is_running() const {
  bool running = false;
  each_row("SELECT DISTINCT session FROM jobs",
           [&](const Query& row) { running = running || folder_.is_running(row.text(0)); });
  return running;
}

std::vector<JobRecord> CampaignReader::jobs() const {
  std::vector<JobRecord> jobs;
  each_row(
      "SELECT name, session, target, argument, defects, updated_ms, log_offset, ended, time_ns, "
      "runs, events, edges, features, signature, count FROM jobs LEFT JOIN sightings ON job = name "
      "ORDER BY updated_ms, name",
      [&](const Query& row) {
        if (jobs.empty() || jobs.back().name != row.text(0))
          jobs.push_back({row.text(0), row.text(1), row.text(2), choice_at(row, 3),
                          wall_time_at(row, 5), row.number(6), row.number(7) != 0,
                          progress_at(row, 8)});
        if (row.number(14) != 0) jobs.back().sightings[row.text(13)] = row.number(14);
      });
  std::map<std::string, std::string> unreached;
  each_row("SELECT job, lines FROM unreached",
           [&](const Query& row) { unreached[row.text(0)] = row.text(1); });
  std::map<std::string, std::pair<std::string, std::string>> gaps;
  each_row("SELECT 1 FROM sqlite_schema WHERE name = 'gaps'", [&](const Query& /*table*/) {
    each_row("SELECT job, untried, unexamined FROM gaps",
             [&](const Query& row) { gaps[row.text(0)] = {row.text(1), row.text(2)}; });
  });
  for (JobRecord& job : jobs) {
    const auto& [untried, unexamined] = gaps[job.name];
    for (const std::string_view part : split(untried, '\n')) job.untried.emplace(part);
    for (const std::string_view part : split(unexamined, '\n')) job.unexamined.emplace(part);
    if (!unreached.contains(job.name)) continue;
    auto& lines = job.unreached_lines.emplace();
    for (const std::string_view line : split(unreached[job.name], ' ')) lines.emplace(line);
  }
  return jobs;
}

std::vector<ModuleMarks> CampaignReader::module_marks() const {
  std::vector<ModuleMarks> all;
  each_row("SELECT 1 FROM sqlite_schema WHERE name = 'marks'", [&](const Query& /*table*/) {
    each_row("SELECT session, module, marks FROM marks", [&](const Query& row) {
      all.push_back({row.text(0), row.text(1), {row.blob(2).begin(), row.blob(2).end()}});
    });
  });
  return all;
}

Bytes CampaignReader::marks_of(std::string_view module) const {
  Bytes marks;
  for (const ModuleMarks& reached : module_marks())
    if (reached.module == module) add_marks(marks, reached.marks);
  return marks;
}

void add_marks(Bytes& marks, ByteView more) {
  marks.resize(std::max(marks.size(), more.size()));
  for (std::size_t index = 0; index < more.size(); ++index) marks[index] |= more[index];
}

std::vector<CampaignFinding> unreached_in(std::span<const JobRecord> jobs,
                                          const Registry& registry) {
  // The database does not say whose count was missed.
  std::string advice;
  for (const Transport& transport : registry.transports())
    if (transport.counters != nullptr)
      if (const std::string_view own = Counts::begun_by(transport, true).advice(); !own.empty())
        advice.append(advice.empty() ? "" : "; or ").append(own);
  std::map<std::string, JobRecord> by_target;
  for (const JobRecord& job : jobs) {
    if (!job.unreached_lines) continue;
    auto& lines = by_target.try_emplace(job.target, job).first->second.unreached_lines;
    if (lines)
      std::erase_if(*lines, [&](const std::string& line) {
        return !job.unreached_lines || !job.unreached_lines->contains(line);
      });
  }
  std::vector<CampaignFinding> findings;
  for (const auto& [target, job] : by_target)
    for (const std::string& line : job.unreached_lines.value_or(std::set<std::string>()))
      findings.push_back({.kept = {Failure::from_text(
                              parse_number(line) == worker::counter_line
                                  ? fmt::format("unreached: {}", advice)
                                  : fmt::format("unreached: no run met the expectation at {}:{}",
                                                job.choice.argument, line))},
                          .target = target});
  return findings;
}

std::vector<TargetSummary> CampaignReader::targets() const {
  std::map<std::string, TargetSummary> by_name;
  for (const fs::path& corpus : entries_of(folder_.corpus()))
    if (fs::is_directory(corpus))
      by_name[corpus.filename()] = {.argument = corpus.filename(),
                                    .input_count = entries_of(corpus).size()};
  for (const JobRecord& job : jobs()) {
    by_name[job.target].argument = job.choice.argument;
    by_name[job.target].progress.add(job.progress);
  }
  std::vector<TargetSummary> targets;
  for (auto& [name, target] : by_name) targets.emplace_back(std::move(target)).name = name;
  return targets;
}

std::vector<CampaignFinding> CampaignReader::findings() const {
  if (!has_database()) return findings_in_files(folder_);
  std::vector<CampaignFinding> findings;
  each_row(
      "SELECT cause, signature, message, input_file, log_file, scenario_file, capture_file, "
      "operations, target, argument, defects, session, found_ms, input, log, merged FROM findings "
      "ORDER BY found_ms, signature",
      [&](const Query& row) {
        const auto file = [&](int column) {
          const fs::path name = fs::path(row.text(column)).filename();
          return name.empty() ? name : folder_.findings() / name;
        };
        const Failure failure{row.text(0), row.text(1), row.text(2)};
        const ByteView input = row.blob(13);
        findings.push_back({{failure, file(3), file(4), file(5), file(6), row.number(7)},
                            row.text(8),
                            choice_at(row, 9),
                            row.text(11),
                            wall_time_at(row, 12),
                            {input.begin(), input.end()},
                            row.text(14),
                            row.number(15) != 0});
      });
  for (CampaignFinding& finding : findings) {
    finding.sightings[finding.target] = 1;
    each_row(
        "SELECT target, sum(count) FROM sightings JOIN jobs ON job = name WHERE signature = ? "
        "GROUP BY target",
        [&](const Query& row) { finding.sightings[row.text(0)] = row.number(1); },
        finding.kept.failure.signature);
  }
  return findings;
}

std::vector<CoverageSample> CampaignReader::samples(const std::string& target) const {
  std::vector<CoverageSample> samples;
  each_row(
      "SELECT job, at_ms, s.time_ns, s.runs, s.events, s.edges, s.features FROM samples s JOIN "
      "jobs ON job = name WHERE target = ? ORDER BY at_ms, job",
      [&](const Query& row) {
        samples.push_back({row.text(0), wall_time_at(row, 1), progress_at(row, 2)});
      },
      target);
  return samples;
}

std::vector<CoverageSample> CampaignReader::curve(const std::string& target) const {
  std::vector<CoverageSample> curve = samples(target);
  std::map<std::string, FuzzProgress> counted_by_job;
  FuzzProgress total;
  for (CoverageSample& sample : curve) {
    const FuzzProgress before = std::exchange(counted_by_job[sample.job], sample.progress);
    sample.progress.time -= before.time;
    sample.progress.run_count -= before.run_count;
    sample.progress.event_count -= before.event_count;
    total.add(sample.progress);
    sample.progress = total;
  }
  return curve;
}

std::vector<CampaignFinding> findings_in_files(const CampaignFolder& folder) {
  std::vector<CampaignFinding> findings;
  for (const fs::path& input : entries_of(folder.findings())) {
    if (input.extension() != ".input") continue;
    const auto beside = [&](const char* extension) {
      const fs::path path = fs::path(input).replace_extension(extension);
      return fs::exists(path) ? path : fs::path();
    };
    const std::string log = read_whole(beside(".log"));
    const std::string_view reason = text_after(log, worker::failure_mark);
    const Failure failure = reason.empty() ? crash_in(log) : Failure::from_text(reason);
    // The name is TARGET-CAUSE-HASH.
    const std::string stem = input.stem();
    const std::string target = stem.substr(0, stem.rfind(fmt::format("-{}-", failure.cause)));
    auto same = std::ranges::find(findings, failure.signature, [](const CampaignFinding& finding) {
      return finding.kept.failure.signature;
    });
    if (same == findings.end()) {
      const std::string bytes = read_whole(input);
      same = findings.insert(
          same, {.kept = {failure, input, beside(".log"), beside(".fab"), beside(".fabcap")},
                 .target = target,
                 .choice = {target},
                 .input = {bytes.begin(), bytes.end()}});
    }
    ++same->sightings[target];
  }
  return findings;
}

}  // namespace fabscope
