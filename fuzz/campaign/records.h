#pragma once

// What a campaign's database holds. A session is one `fabscope fuzz`, and a job one of its workers.

#include <map>

#include "fuzz/campaign/worker_command.h"
#include "fuzz/explore/counts.h"
#include "fuzz/triage/triage.h"

namespace fabscope {

using WallTime = std::chrono::sys_time<std::chrono::milliseconds>;

struct FuzzProgress {
  Time time{};  ///< Of all workers together.
  std::uint64_t run_count = 0;
  std::uint64_t event_count = 0;
  std::uint64_t edge_count = 0;     ///< Of the instrumented code, as libFuzzer counts coverage.
  std::uint64_t feature_count = 0;  ///< Edges by how often they are taken, and state transitions.
  Counts counts;                    ///< Only the session that counts them has them.

  /// Work adds up. Coverage does not, since jobs share a corpus.
  void add(const FuzzProgress& other) {
    time += other.time;
    run_count += other.run_count;
    event_count += other.event_count;
    counts.add(other.counts);
    edge_count = std::max(edge_count, other.edge_count);
    feature_count = std::max(feature_count, other.feature_count);
  }
};

struct JobRecord {
  std::string name;
  std::string session;
  std::string target;
  TargetChoice choice;
  WallTime updated;
  std::uint64_t log_offset = 0;  ///< Up to here its log is accounted for.
  bool ended = false;
  FuzzProgress progress;
  std::map<std::string, std::uint64_t> sightings;  ///< Failing runs, by signature.
  /// Of each `expect reached` that none of its runs met; nothing until a run has passed.
  std::optional<std::set<std::string>> unreached_lines;
  std::set<std::string> untried;     ///< What none of its runs tried, if it had any.
  std::set<std::string> unexamined;  ///< What any of its runs left open.
};

/// One cause of failure, with the first input that showed it.
struct CampaignFinding {
  KeptFailure kept;  ///< Its paths are empty until it is filed.
  std::string target;
  TargetChoice choice;
  std::string session;
  WallTime found;
  Bytes input;
  std::string log;
  bool merged = false;                             ///< It was copied from another folder.
  std::map<std::string, std::uint64_t> sightings;  ///< Failing runs, by target.

  [[nodiscard]] bool is_filed() const { return !kept.input.empty(); }
  /// In one line, with where to see it.
  [[nodiscard]] std::string text() const {
    const std::filesystem::path& file = kept.capture.empty() ? kept.input : kept.capture;
    return fmt::format("{}: {}{}", kept.failure.cause, kept.failure.message,
                       file.empty() ? "" : "; see " + file.string());
  }
};

/// What a session's runs have reached of a user's driver.
struct ModuleMarks {
  std::string session;
  std::string module;  ///< Its hash.
  Bytes marks;         ///< Set where its code has run.
};

/// How far one job, or all of a target's, had come at some time.
struct CoverageSample {
  std::string job;
  WallTime at;
  FuzzProgress progress;
};

}  // namespace fabscope
