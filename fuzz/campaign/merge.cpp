#include "fuzz/campaign/merge.h"

#include <algorithm>
#include <thread>

#include "core/base/text.h"
#include "fuzz/campaign/campaign.h"
#include "fuzz/campaign/finding_writer.h"
#include "fuzz/campaign/journal.h"

namespace fabscope {
namespace {

namespace fs = std::filesystem;

/// All that is taken from a folder besides its files. Reading it first keeps damage out.
struct MergeSource {
  std::vector<JobRecord> jobs;
  std::vector<CoverageSample> samples;
  std::vector<CampaignFinding> findings;
  std::vector<ModuleMarks> marks;

  static MergeSource of(const CampaignFolder& folder, const Journal::Retry& is_slow_again) {
    const CampaignReader reader(folder.root);
    MergeSource source{
        .jobs = reader.jobs(), .findings = reader.findings(), .marks = reader.module_marks()};
    for (const TargetSummary& target : reader.targets())
      std::ranges::move(reader.samples(target.name), std::back_inserter(source.samples));
    // A job that was killed, or still runs, has more in its log.
    for (JobRecord& job : source.jobs) {
      if (job.ended) continue;
      Journal journal(folder, job, is_slow_again);
      journal.read_to_end();
      job = journal.job;
      std::ranges::copy(journal.unsaved_findings(), std::back_inserter(source.findings));
    }
    return source;
  }
};

using JobsByName = std::map<std::string, JobRecord>;

JobsByName jobs_by_name(const CampaignReader& reader) {
  JobsByName jobs;
  for (const JobRecord& job : reader.jobs()) jobs[job.name] = job;
  return jobs;
}

bool is_news(const JobRecord& job, const JobsByName& known) {
  const auto same = known.find(job.name);
  return same == known.end() || std::tie(job.log_offset, job.updated) >
                                    std::tie(same->second.log_offset, same->second.updated);
}

/// Of those with one cause the earliest stays, which no order of merging can change.
auto merge_rank(const CampaignFinding& finding) {
  return std::tuple(finding.found, finding.input, finding.target, !finding.is_filed());
}

std::array<fs::path*, 4> files_of(CampaignFinding& finding) {
  return {&finding.kept.input, &finding.kept.log, &finding.kept.scenario, &finding.kept.capture};
}

std::size_t merge_corpus(const CampaignFolder& from, const CampaignFolder& into) {
  std::size_t new_count = 0;
  for (const fs::path& corpus : entries_of(from.corpus())) {
    if (!fs::is_directory(corpus)) continue;
    const fs::path merged = into.corpus_of(corpus.filename());
    make_folder(merged);
    for (const fs::path& input : entries_of(corpus)) {
      // Inputs are named after their contents, but a kill may have cut one short.
      const fs::path copy = merged / input.filename();
      const bool is_new = !fs::exists(copy);
      if (!fs::is_regular_file(input) || (!is_new && fs::file_size(copy) >= fs::file_size(input)))
        continue;
      write_whole(copy, read_whole(input));
      new_count += is_new ? 1 : 0;
    }
  }
  return new_count;
}

void merge_finding(CampaignStore& store, CampaignFinding finding) {
  std::vector<CampaignFinding> known = store.reader().findings();
  const auto same =
      std::ranges::find(known, finding.kept.failure.signature,
                        [](const CampaignFinding& other) { return other.kept.failure.signature; });
  if (same != known.end() && merge_rank(*same) <= merge_rank(finding)) return;
  finding.merged = true;
  std::set<fs::path> copies;
  for (fs::path* file : files_of(finding)) {
    const fs::path original = std::exchange(*file, {});
    if (!fs::is_regular_file(original)) continue;
    *file = store.folder().findings() / original.filename();
    write_whole(*file, read_whole(original));
    copies.insert(*file);
  }
  store.transact([&] { store.save(finding); });
  // Only copies go: the folder that they came from still has them.
  if (same != known.end() && same->merged)
    for (const fs::path* file : files_of(*same))
      if (!copies.contains(*file) && fs::is_regular_file(*file)) fs::remove(*file);
}

void merge_folder(CampaignStore& store, const CampaignFolder& from,
                  const Journal::Retry& is_slow_again, MergeReport& report) {
  MergeSource source;
  try {
    source = MergeSource::of(from, is_slow_again);
  } catch (const InputError& error) {
    report.left_out.push_back(fmt::format("{}; only its files are merged", error.what()));
    source.findings = findings_in_files(from);
  }
  const JobsByName known = jobs_by_name(store.reader());
  store.transact([&] {
    for (const JobRecord& job : source.jobs)
      if (is_news(job, known)) store.save(job);
    for (const CoverageSample& sample : source.samples) store.save(sample);
    for (const ModuleMarks& reached : source.marks) store.save(reached);
  });
  for (CampaignFinding& finding : source.findings) merge_finding(store, std::move(finding));
  report.new_input_count += merge_corpus(from, store.folder());
  ++report.folder_count;
}

void note_missing_shards(std::span<const fs::path> folders, std::vector<std::string>& notes) {
  std::map<std::uint64_t, std::set<fs::path>> names_by_count;
  for (const fs::path& folder : folders)
    if (const auto count = parse_number(text_after(folder.filename().string(), "-of-")))
      names_by_count[*count].insert(folder.filename());
  for (const auto& [count, names] : names_by_count)
    if (names.size() < count)
      notes.push_back(
          fmt::format("only {} of {} left anything", names.size(), counted(count, "shard")));
}

}  // namespace

MergeReport merge_campaigns(const Registry& registry, const CampaignFolder& into,
                            std::span<const std::string> others) {
  if (others.empty()) into.require_campaign();
  std::vector<fs::path> folders = entries_of(into.shards());
  const bool has_own_shards = !folders.empty();
  for (const std::string& other : others) {
    const CampaignFolder folder{other};
    folder.require_campaign();
    std::error_code ignored;
    if (fs::equivalent(other, into.root, ignored)) continue;
    folders.emplace_back(other);
    std::ranges::copy(entries_of(folder.shards()), std::back_inserter(folders));
  }
  std::erase_if(folders, [](const fs::path& path) { return !fs::is_directory(path / "corpus"); });

  MergeReport report;
  // Other folders may well be merged one at a time.
  note_missing_shards(folders, has_own_shards ? report.left_out : report.warnings);
  CampaignStore store(into);
  const fs::path scratch = into.scratch_of(new_session_name());
  const SessionLock lock(scratch);
  const Journal::Retry is_slow_again = retry_in_worker(registry.module.path);
  recover_jobs(store, is_slow_again);
  for (const fs::path& folder : folders) merge_folder(store, {folder}, is_slow_again, report);
  for (FindingWriter finding_writer(registry, store, scratch); !finding_writer.is_idle();
       finding_writer.poll())
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
  report.finding_count = store.reader().findings().size();
  return report;
}

std::size_t unmerged_shard_count(const CampaignFolder& folder) {
  const JobsByName known = jobs_by_name(CampaignReader(folder.root));
  return static_cast<std::size_t>(
      std::ranges::count_if(entries_of(folder.shards()), [&](const fs::path& shard) {
        try {
          return std::ranges::any_of(CampaignReader(shard).jobs(),
                                     [&](const JobRecord& job) { return is_news(job, known); });
        } catch (const InputError&) {
          return false;  // A merge says what is wrong with it.
        }
      }));
}

}  // namespace fabscope
