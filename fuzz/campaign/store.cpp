#include "fuzz/campaign/store.h"

#include <fmt/format.h>

#include <fstream>

namespace fabscope {
namespace {

constexpr std::string_view campaign_schema = R"(
CREATE TABLE jobs(name TEXT PRIMARY KEY, session TEXT, target TEXT, argument TEXT, defects TEXT,
  updated_ms INTEGER, log_offset INTEGER, ended INTEGER,
  time_ns INTEGER, runs INTEGER, events INTEGER, edges INTEGER, features INTEGER) WITHOUT ROWID;
CREATE TABLE samples(job TEXT, at_ms INTEGER,
  time_ns INTEGER, runs INTEGER, events INTEGER, edges INTEGER, features INTEGER,
  PRIMARY KEY(job, at_ms)) WITHOUT ROWID;
CREATE TABLE findings(signature TEXT PRIMARY KEY, cause TEXT, message TEXT, target TEXT,
  argument TEXT, defects TEXT, session TEXT, found_ms INTEGER, input BLOB, log TEXT, merged INTEGER,
  input_file TEXT, log_file TEXT, scenario_file TEXT, capture_file TEXT, operations INTEGER)
  WITHOUT ROWID;
CREATE TABLE unreached(job TEXT PRIMARY KEY, lines TEXT) WITHOUT ROWID;
CREATE TABLE sightings(job TEXT, signature TEXT, count INTEGER, PRIMARY KEY(job, signature))
  WITHOUT ROWID;
)";

const std::filesystem::path& prepared(const CampaignFolder& folder) {
  for (const auto& part : {folder.corpus(), folder.findings(), folder.logs()}) make_folder(part);
  if (!std::ofstream(folder.database(), std::ios::app))
    throw InputError("{}: cannot write the file: {}", folder.database().string(),
                     std::generic_category().message(errno));
  return folder.root;
}

std::uint64_t stored(WallTime time) {
  return static_cast<std::uint64_t>(time.time_since_epoch().count());
}

std::uint64_t stored(Time time) { return static_cast<std::uint64_t>(time.count()); }

std::uint64_t stored(bool flag) { return flag ? 1 : 0; }

std::string stored(const std::vector<std::string>& defects) {
  return fmt::to_string(fmt::join(defects, " "));
}

std::string stored(const std::filesystem::path& file) { return file.filename(); }

}  // namespace

CampaignStore::CampaignStore(const CampaignFolder& folder)
    : reader_(prepared(folder)), database_(folder.database(), Database::Access::write) {
  transact([&] {
    // The first campaigns had no such tables.
    database_.execute(
        "CREATE TABLE IF NOT EXISTS gaps(job TEXT PRIMARY KEY, untried TEXT, unexamined TEXT) "
        "WITHOUT ROWID;"
        "CREATE TABLE IF NOT EXISTS marks(session TEXT PRIMARY KEY, module TEXT, marks BLOB)");
    if (database_.number("PRAGMA user_version") != 0) return;
    database_.execute(fmt::format("PRAGMA application_id = {}; PRAGMA user_version = {}; {}",
                                  CampaignReader::application_id, CampaignReader::format_version,
                                  campaign_schema));
    for (const CampaignFinding& finding : findings_in_files(folder)) save(finding);
  });
}

void CampaignStore::transact(const std::function<void()>& change) try {
  // After an exception the store is closed, which rolls back.
  database_.execute("BEGIN IMMEDIATE");
  change();
  database_.execute("COMMIT");
} catch (const DatabaseError& error) {
  throw InputError("{}: {}", folder().database().string(), error.what());
}

void CampaignStore::save(const JobRecord& job) {
  const FuzzProgress& made = job.progress;
  database_.query("REPLACE INTO jobs VALUES(?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)")
      .with(job.name, job.session, job.target, job.choice.argument, stored(job.choice.defects),
            stored(job.updated), job.log_offset, stored(job.ended), stored(made.time),
            made.run_count, made.event_count, made.edge_count, made.feature_count)
      .step();
  if (job.unreached_lines)
    database_.query("REPLACE INTO unreached VALUES(?, ?)")
        .with(job.name, fmt::to_string(fmt::join(*job.unreached_lines, " ")))
        .step();
  database_.query("REPLACE INTO gaps VALUES(?, ?, ?)")
      .with(job.name, fmt::to_string(fmt::join(job.untried, "\n")),
            fmt::to_string(fmt::join(job.unexamined, "\n")))
      .step();
  for (const auto& [signature, count] : job.sightings)
    database_.query("REPLACE INTO sightings VALUES(?, ?, ?)")
        .with(job.name, signature, count)
        .step();
}

void CampaignStore::save(const CoverageSample& sample) {
  const FuzzProgress& made = sample.progress;
  database_.query("REPLACE INTO samples VALUES(?, ?, ?, ?, ?, ?, ?)")
      .with(sample.job, stored(sample.at), stored(made.time), made.run_count, made.event_count,
            made.edge_count, made.feature_count)
      .step();
}

void CampaignStore::save(const ModuleMarks& reached) {
  Bytes marks = reached.marks;
  Query known = database_.query("SELECT marks FROM marks WHERE session = ?");
  if (known.with(reached.session).step()) add_marks(marks, known.blob(0));
  database_.query("REPLACE INTO marks VALUES(?, ?, ?)")
      .with(reached.session, reached.module, marks)
      .step();
}

void CampaignStore::save(const CampaignFinding& finding) {
  const KeptFailure& kept = finding.kept;
  database_.query("REPLACE INTO findings VALUES(?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)")
      .with(kept.failure.signature, kept.failure.cause, kept.failure.message, finding.target,
            finding.choice.argument, stored(finding.choice.defects), finding.session,
            stored(finding.found), finding.input, finding.log, stored(finding.merged),
            stored(kept.input), stored(kept.log), stored(kept.scenario), stored(kept.capture),
            std::uint64_t{kept.operation_count})
      .step();
}

bool CampaignStore::add_if_new(const CampaignFinding& finding) {
  const Failure& failure = finding.kept.failure;
  // Of a finding that was only files, no more than the cause is known until it is seen again.
  database_
      .query("UPDATE OR IGNORE findings SET signature = ? WHERE signature = ? AND session = ''")
      .with(failure.signature, failure.cause)
      .step();
  // The stacks of one from another build would name the wrong lines.
  if (database_
          .query("SELECT 1 FROM findings LEFT JOIN marks USING(session) WHERE signature = ? AND "
                 "module IS (SELECT module FROM marks WHERE session = ?)")
          .with(failure.signature, finding.session)
          .step())
    return false;
  save(finding);
  return true;
}

}  // namespace fabscope
