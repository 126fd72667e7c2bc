// Which failure came first, and what the others have in common, shows only at the end.

#include "core/jobs/diagnosis/job_rules.h"

#include <fmt/format.h>

#include "core/jobs/diagnosis/advice.h"
#include "core/jobs/diagnosis/common_host.h"
#include "core/jobs/hosts/host_rules.h"
#include "core/rules/connection_summary.h"

namespace fabscope::jobs {
namespace {

/// One for each `Family`, in its order.
constexpr auto family_rules = std::to_array<Rule>({
    {"job.port-down", Severity::error, "A log says that a port lost its link, or has none",
     "The peers of its queue pairs then run out of retries, which is status 12."},
    {"job.adapter-failed", Severity::error, "A log says that an adapter or its firmware failed",
     "All its queues are flushed, and their peers run out of retries."},
    {"job.pcie-error", Severity::error, "A log has an IOMMU fault or an uncorrected PCIe error",
     "A device could not reach memory, so the request that needed it fails."},
    {"job.gpu-fault", Severity::error, "A log says that a GPU or a program on it faulted",
     "The rank that used it stops, and the others then lose their peer."},
    {"job.process-died", Severity::error, "A log says that a process or its host died",
     "Its queue pairs go with it, so its peers report errors of the fabric, which is not at "
     "fault."},
    {"job.error-completion", Severity::error, "A program logs a request that ended in error",
     "Its queue pair is now in error, and its other requests are flushed. A vendor's code has no "
     "public meaning."},
    {"job.queue-error", Severity::error, "A log says that a queue went into error",
     "The adapter tells of this by an asynchronous event, often at the end that receives."},
    {"job.call-failed", Severity::error, "A program could not set up what it needs",
     "A call that opens a device, registers memory or makes or connects a queue failed."},
    {"job.peer-lost", Severity::error, "A log says that a peer could not be reached, or went away",
     "The cause is at the peer or on the path, so the peer's log is the next to read."},
    {"job.stalled", Severity::error, "A job timed out or gave up, and no log says why",
     "Such lines follow any failure. Beside the failure itself they are only counted."},
    {.name = "job.suspect",
     .severity = Severity::warning,
     .summary = "A log tells of trouble that the job may not survive",
     .explanation = "The line does not show whether anything failed of it.",
     .inconclusive = true},
    {"job.recovered", Severity::warning, "A log tells of trouble that was dealt with",
     "Such as a corrected PCIe error. It matters if it is frequent, or just before a failure."},
    {"job.harmless", Severity::note, "A log has an alarming line that is known to be harmless",
     "The maintainers of the code that prints it say so."},
});
static_assert(family_rules.size() == raw(Family::none));

constexpr Rule flushed_requests{
    "job.flushed", Severity::note, "A program logs requests that were flushed",
    "All that is queued on a queue pair in error completes so. That says nothing of the cause."};
constexpr Rule common_peer{
    .name = "job.common-host",
    .severity = Severity::warning,
    .summary = "One host takes part in most of a job's failing pairs",
    .explanation =
        "Every rank that talks to a failed host reports an error, and that host's own log may show "
        "nothing. Look at it first.",
    .leads = true};
constexpr Rule earlier_trouble{
    "job.earlier-trouble", Severity::warning, "A host had trouble long before the job failed",
    "A kernel's log reaches back to its boot. What it says of more than a day before the job's "
    "first failure is not taken for the cause."};

IncidentSource::Rules rules_for(const Incident& incident) {
  if (incident.source != nullptr) return incident.source->rules();
  return {&family_rules.at(raw(info_of(incident.symptom).family)), &flushed_requests, &common_peer};
}

std::string with_place(const Incident& incident) {
  const std::string place = incident.place();
  return incident.what() + (place.empty() ? "" : " on " + place);
}

/// "The pair has 3 errors.", or how often the log says the same.
std::string repeats_of(const Episode& episode) {
  const std::size_t count = episode.incidents.size();
  if (count == 1) return {};
  if (episode.first().grouping == Incident::Grouping::host_pair) {
    std::map<std::string, std::uint64_t> counts;
    for (const Incident* incident : episode.incidents) ++counts[incident->what()];
    std::string text = fmt::format("The pair has {} errors", count);
    if (counts.size() > 1)
      for (char lead = ':'; const auto& [what, share] : counts)
        text += fmt::format("{} {} of {}", std::exchange(lead, ','), share, what);
    return text + '.';
  }
  std::set<std::string> places;
  for (const Incident* incident : episode.incidents) places.insert(incident->place());
  places.erase("");
  if (places.size() > 1)
    return fmt::format("There are {} such lines, from {}.", count,
                       listed({places.begin(), places.end()}));
  const std::string_view last = episode.incidents.back()->record[Key::text];
  return last == episode.first().record[Key::text]
             ? fmt::format("There are {} such lines.", count)
             : fmt::format("There are {} such lines, the last \"{}\".", count, last);
}

/// "Followed by: … on n1 and n2; …", from the nearest effects to the furthest.
std::string effects_of(const Episode& episode) {
  std::map<std::pair<Stage, std::string>, std::set<std::string>> hosts;
  for (const Episode* effect : episode.effects)
    for (const Incident* incident : effect->incidents)
      hosts[{incident->stage, incident->stage == Stage::flush ? "flushes" : incident->what()}]
          .insert(incident->host.empty() ? incident->place() : incident->host);
  std::vector<std::string> parts;
  for (auto& [kind, names] : hosts) {
    names.erase("");
    parts.push_back(kind.second +
                    (names.empty() ? "" : " on " + listed({names.begin(), names.end()})));
  }
  return parts.empty() ? "" : fmt::format("Followed by: {}.", fmt::join(parts, "; "));
}

void tell_of_hosts(const std::deque<Episode>& episodes, TrafficSink& sink) {
  for (const Episode& episode : episodes)
    for (const Incident* incident : episode.incidents)
      sink.on_trouble(
          {incident->evidence.seq, incident->host, incident->peer,
           episode.is_long_before ? Severity::warning : rules_for(*incident).failure->severity,
           incident->stage >= Stage::flush && episode.cause != nullptr});
}

class JobRules final : public Judge {
 public:
  explicit JobRules(const Court& court) : Judge(court), snapshots_(facts<Snapshots>()) {
    on(Interest(Action::observed).from(core_transport), &JobRules::add);
    // Any transport may have said it.
    on(Interest(Action::observed).named(order_unknown),
       [this](const Event&) { knows_first_ = false; });
  }

  void finish() override {
    for (const auto& subscriber : *court_.facts)
      if (auto* source = dynamic_cast<IncidentSource*>(subscriber.get()))
        source->hand_over(incidents_);
    if (incidents_.empty()) return;
    const Job job(std::move(incidents_), snapshots_);
    const std::deque<Episode> episodes = find_episodes(job);
    for (const Episode& episode : episodes) {
      if (episode.cause == nullptr) alike_[episode.first().what()].push_back(&episode);
      if (episode.first().stage >= Stage::flush || episode.is_long_before) continue;
      if (first_ == nullptr) first_ = &episode;
      failure_count_ += episode.incidents.size();
      latest_stage_ = std::max(latest_stage_, episode.first().stage);
    }
    const std::optional<CommonHost> common = find_common_host(episodes);
    if (common) common_host_ = common->name;
    for (const Episode& episode : episodes) report_episode(episode, job);
    if (TrafficSink* sink = traffic_sink()) tell_of_hosts(episodes, *sink);
    if (common)
      tell(*rules_for(*common->first).common_host, *common->first, common->message, {},
           common->name);
  }

 private:
  void add(const Event& event) {
    const std::optional<Symptom> symptom = symptom_named(event.name);
    if (symptom && event.layout == Record::layout_name && symptom != Symptom::setting)
      incidents_.emplace_back(Evidence(event.seq, event.object), event.time, *symptom,
                              Record(event), state_.name(event.object));
  }

  void tell(const Rule& rule, const Incident& incident, std::string message,
            std::vector<ObjectId> objects = {}, std::string blame = {}) const {
    objects.insert(objects.begin(), incident.evidence.object);
    if (blame.empty())
      blame = incident.grouping == Incident::Grouping::each_alone || incident.host.empty()
                  ? state_.name(incident.evidence.object)
                  : incident.host;
    court_.report({std::string(rule.name), rule.severity, incident.evidence.seq, std::move(objects),
                   std::move(blame), std::move(message)});
  }

  void report_episode(const Episode& episode, const Job& job) {
    const Incident& incident = episode.first();
    if (episode.is_long_before)
      tell(earlier_trouble, incident,
           incident.describe() + ". That was long before the job failed.");
    else if (incident.stage == Stage::flush)
      report_flushes(episode, job);
    // The cause's finding counts the timeouts and aborts that follow it.
    else if (incident.stage < Stage::flush || episode.cause == nullptr)
      report_failure(episode, job, episode.cause == nullptr ? "" : consequence_text(episode));
  }

  static std::string consequence_text(const Episode& episode) {
    return fmt::format("It {}follows from {}.",
                       episode.link == Episode::Link::certain ? "" : "most likely ",
                       with_place(episode.cause->first()));
  }

  [[nodiscard]] std::string order_text() const {
    if (knows_first_) return failure_count_ > 1 ? "This is the first real error in the logs." : "";
    return fmt::format("{}{}", order_unknown_text,
                       latest_stage_ > first_->first().stage
                           ? " This one leads because it can cause the others."
                           : "");
  }

  void report_failure(const Episode& episode, const Job& job, std::string remark) {
    const Incident& incident = episode.first();
    std::vector<ObjectId> named;
    std::vector<std::string> sentences{
        incident.describe() + '.', &episode == first_ ? order_text() : "", repeats_of(episode),
        std::move(remark),
        incident.source == nullptr ? "" : incident.source->match_packets(episode.incidents, named)};
    std::erase(sentences, "");
    std::vector<std::string> parts{fmt::to_string(fmt::join(sentences, " "))};
    if (episode.cause == nullptr) add_diagnosis(episode, job, parts);
    std::erase(parts, "");
    tell(*rules_for(incident).failure, incident, fmt::to_string(fmt::join(parts, finding_break)),
         std::move(named));
  }

  /// Each piece of advice is given once, with the first failure that it fits.
  void add_diagnosis(const Episode& episode, const Job& job, std::vector<std::string>& parts) {
    const Incident& incident = episode.first();
    parts.push_back(effects_of(episode));
    Clues clues = find_clues(episode, job, common_host_);
    const Advice* advice = find_advice(incident, clues);
    if (advice == nullptr || !given_.insert(advice).second) return;
    add_spread(alike_.at(incident.what()), clues);
    if (!clues.evidence.empty())
      parts.push_back(fmt::format("Evidence: {}.", fmt::join(clues.evidence, "; ")));
    std::ranges::move(write_advice(*advice, incident), std::back_inserter(parts));
  }

  void report_flushes(const Episode& episode, const Job& job) {
    const Incident& incident = episode.first();
    if (episode.cause == nullptr && !std::exchange(has_told_of_flushes_, true)) {
      report_failure(episode, job,
                     "The log's completions are only flushes, which are a consequence: look for "
                     "the first other error, earlier or in the peer's log.");
      return;
    }
    const std::string place =
        incident.source == nullptr ? incident.place() : incident.source->place(incident);
    tell(*rules_for(incident).flushed, incident,
         fmt::format("{}{}{} with {}, a consequence of {}", place, place.empty() ? "" : ": ",
                     counted(episode.incidents.size(), "completion"), incident.what(),
                     episode.cause == nullptr
                         ? "an error that is not in the log"
                         : fmt::format("{}, at event {}", with_place(episode.cause->first()),
                                       raw(episode.cause->first().evidence.seq))));
  }

  const Snapshots& snapshots_;
  std::vector<Incident> incidents_;
  bool knows_first_ = true;

  // For `finish`.
  const Episode* first_ = nullptr;
  std::size_t failure_count_ = 0;
  Stage latest_stage_ = Stage::hardware;
  std::map<std::string, std::vector<const Episode*>> alike_;
  std::string common_host_;
  std::set<const Advice*> given_;
  bool has_told_of_flushes_ = false;
};

}  // namespace

RuleSet job_rules() {
  RuleSet set{{&flushed_requests, &common_peer, &earlier_trouble}, make_judge<JobRules>};
  for (const Rule& rule : family_rules) set.rules.push_back(&rule);
  return set;
}

}  // namespace fabscope::jobs
