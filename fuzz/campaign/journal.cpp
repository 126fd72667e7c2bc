#include "fuzz/campaign/journal.h"

#include <fstream>

#include "core/base/text.h"
#include "fuzz/targets/hang_watch.h"
#include "fuzz/targets/worker_protocol.h"
#include "fuzz/triage/crashes.h"
#include "replay/io/child.h"

namespace fabscope {
namespace {

constexpr std::string_view interrupted_line = "libFuzzer: run interrupted";

std::uint64_t number_after(std::string_view line, std::string_view mark) {
  std::string_view text = text_after(line, mark);
  text.remove_prefix(std::min(text.size(), text.find_first_not_of(' ')));
  return parse_number(text.substr(0, text.find_first_of(" \t"))).value_or(0);
}

void raise_to(std::uint64_t& count, std::uint64_t value) { count = std::max(count, value); }

/// Takes the text up to the next tab off the front.
std::string_view next_column(std::string_view& text) {
  const std::string_view column = text.substr(0, text.find('\t'));
  text.remove_prefix(std::min(text.size(), column.size() + 1));
  return column;
}

/// From the last line of progress on, where a sanitizer's report is.
std::string end_of_log(const std::filesystem::path& path) {
  constexpr std::uintmax_t max_size = 256 << 10;
  std::error_code error;
  const std::uintmax_t size = std::filesystem::file_size(path, error);
  if (error) return {};
  std::string text(std::min(size, max_size), '\0');
  std::ifstream(path, std::ios::binary)
      .seekg(static_cast<std::streamoff>(size - text.size()))
      .read(text.data(), static_cast<std::streamsize>(text.size()));
  const std::size_t last_progress = text.rfind(worker::progress_mark);
  return last_progress == std::string::npos ? text : text.substr(last_progress);
}

}  // namespace

void Journal::read_on() {
  std::ifstream log(folder_.log_of(job.name), std::ios::binary);
  log.seekg(static_cast<std::streamoff>(job.log_offset));
  // A line without its end is still being written.
  for (std::string line; std::getline(log, line) && !log.eof(); job.log_offset += line.size() + 1)
    read_line(line);
}

void Journal::read_line(std::string_view line) {
  FuzzProgress& progress = job.progress;
  const auto take = [&](std::string_view mark) {
    const bool marked = line.starts_with(mark);
    if (marked) line.remove_prefix(mark.size());
    return marked;
  };
  if (take("#")) {
    has_run_corpus = has_run_corpus || line.contains("\tINITED");
    // libFuzzer's own: "#2048  NEW    cov: 812 ft: 1460 corp: 97/4Kb ..."
    raise_to(progress.run_count, parse_number(next_column(line)).value_or(0));
    raise_to(progress.edge_count, number_after(line, " cov:"));
    raise_to(progress.feature_count, number_after(line, " ft:"));
  } else if (take("stat::number_of_executed_units")) {
    raise_to(progress.run_count, number_after(line, ":"));
  } else if (take(worker::progress_mark)) {
    raise_to(progress.run_count, parse_number(next_column(line)).value_or(0));
    raise_to(progress.event_count, parse_number(line).value_or(0));
  } else if (take(worker::counts_mark)) {
    const auto transport = std::ranges::find(counting_, next_column(line), &Transport::name);
    if (transport != counting_.end() && transport->counters != nullptr &&
        !progress.counts.has_begun())
      progress.counts = Counts::begun_by(*transport, false);
    for (std::uint64_t& count : progress.counts.numbers)
      raise_to(count, parse_number(next_column(line)).value_or(0));
  } else if (take(worker::seen_mark)) {
    const std::uint64_t count = parse_number(next_column(line)).value_or(1);
    raise_to(job.sightings[qualified(line)], count);
  } else if (take(worker::found_mark)) {
    Failure failure{.signature = std::string(next_column(line))};
    failure.cause = next_column(line);
    failure.message = next_column(line);
    const bool whole = line.size() % 2 == 0 &&
                       line.find_first_not_of("0123456789abcdef") == std::string_view::npos;
    if (whole)
      note(failure, line.empty() ? Bytes() : from_hex(line),
           fmt::format("{}{}: {}\n", worker::failure_mark, failure.cause, failure.message));
  } else if (take(worker::unreached_mark)) {
    auto& lines = job.unreached_lines.emplace();
    for (const std::string_view number : split(line, ' ')) lines.emplace(number);
  } else if (take(worker::unexamined_mark)) {
    job.unexamined.emplace(line);
  } else if (take(worker::untried_mark)) {
    job.untried.clear();
    for (const std::string_view part : split(line, '\t')) job.untried.emplace(part);
  } else {
    is_dying = is_dying || line.contains("ERROR: ") || line.contains("runtime error: ") ||
               line == hang_mark;
    was_interrupted = was_interrupted || line.contains(interrupted_line);
  }
}

void Journal::read_to_end() {
  read_on();
  job.ended = true;
  const std::filesystem::path artifact = folder_.artifact_of(job.name);
  if (!std::filesystem::exists(artifact)) return;
  const std::string input = read_whole(artifact);
  const std::string log = end_of_log(folder_.log_of(job.name));
  Failure failure = crash_in(log);
  // libFuzzer's own timeout goes by the clock, so a busy machine may have caused it.
  if (failure.signature == hang_signature && !log.contains(hang_mark) &&
      !is_slow_again_(job, artifact)) {
    was_interrupted = true;
    return;
  }
  fatal_input.emplace(input.begin(), input.end());
  note(std::move(failure), *fatal_input, log);
}

Journal::Retry retry_in_worker(std::string module) {
  return [module = std::move(module)](const JobRecord& job, const std::filesystem::path& input) {
    const TemporaryFolder folder;
    const std::filesystem::path log = folder.path() / "log";
    const int status = Child(retry_command(job.choice, module, input, folder.path() / "artifact"),
                             log, folder.path())
                           .wait();
    // Where it cannot be tried, say for want of its module, the finding is kept.
    return status != 0 && !read_whole(log).contains(interrupted_line);
  };
}

/// A rule or a place in the code is one cause whichever target meets it; these others are not.
std::string Journal::qualified(std::string_view signature) const {
  const bool general = signature.starts_with("expectation") || signature == "crash" ||
                       signature == hang_signature || signature == "crash out-of-memory";
  return general ? fmt::format("{} in {}", signature, job.target) : std::string(signature);
}

void Journal::note(Failure failure, Bytes input, std::string log) {
  failure.signature = qualified(failure.signature);
  raise_to(job.sightings[failure.signature], 1);
  found_.push_back({{std::move(failure)},
                    job.target,
                    job.choice,
                    job.session,
                    job.updated,
                    std::move(input),
                    std::move(log)});
}

std::vector<CampaignFinding> Journal::save(CampaignStore& store) {
  store.save(job);
  if (job.ended || job.progress.feature_count != sampled_feature_count_)
    store.save(CoverageSample{job.name, job.updated, job.progress});
  sampled_feature_count_ = job.progress.feature_count;
  std::erase_if(found_, [&](const CampaignFinding& finding) { return !store.add_if_new(finding); });
  return std::exchange(found_, {});
}

void recover_jobs(CampaignStore& store, const Journal::Retry& is_slow_again) {
  const CampaignFolder& folder = store.folder();
  std::error_code ignored;
  std::set<std::string> sessions;
  for (const JobRecord& job : store.reader().jobs()) {
    sessions.insert(job.session);
    if (job.ended || folder.is_running(job.session)) continue;
    Journal journal(folder, job, is_slow_again);
    journal.read_to_end();
    store.transact([&] { journal.save(store); });
    std::filesystem::remove(folder.artifact_of(job.name), ignored);
  }
  for (const std::string& session : sessions)
    if (!folder.is_running(session))
      std::filesystem::remove_all(folder.scratch_of(session), ignored);
}

}  // namespace fabscope
