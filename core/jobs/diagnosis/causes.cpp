#include "core/jobs/diagnosis/causes.h"

#include <unordered_map>

namespace fabscope::jobs {
namespace {

using namespace std::chrono_literals;

/// Watchdogs wait for half an hour.
constexpr Time longest_delay = 1h;
/// A cause may be logged a little after its effect, or by another clock.
constexpr Time clock_slack = 5s;
/// More than any difference of time zones.
constexpr Time long_before = 26h;

/// The hosts, or the queue, that an incident is about.
std::string queue_key(const Incident& incident) {
  if (incident.grouping == Incident::Grouping::host_pair)
    return std::min(incident.host, incident.peer) + '\n' + std::max(incident.host, incident.peer);
  const bool has_own_queue = incident.grouping == Incident::Grouping::each_alone;
  return fmt::format("{}\n{}\n{}", incident.host, incident.device(),
                     has_own_queue ? incident.record[Key::qp] : incident.peer);
}

std::string episode_key(const Incident& incident) {
  if (incident.stage == Stage::flush) return "flush\n" + queue_key(incident);
  if (incident.grouping == Incident::Grouping::host_pair) return queue_key(incident);
  if (incident.grouping == Incident::Grouping::each_alone)
    return std::to_string(raw(incident.evidence.seq));
  // Every rank says these.
  if (incident.stage >= Stage::socket && incident.stage != Stage::remark)
    return std::string(info_of(incident.symptom).name);
  return incident.what() + '\n' + queue_key(incident);
}

bool is_long_apart(const Episode& episode, const Incident& next) {
  return next.time - episode.incidents.back()->time > long_before;
}

/// Whether one kind of failure can bring the other about, on the same host or from its peer.
bool can_cause(const Incident& cause, const Incident& effect, bool is_same_host) {
  if (cause.stage >= effect.stage) return false;
  // A rank crashes for want of a transport, and not the other way round.
  if (cause.symptom == Symptom::crashed && effect.symptom == Symptom::no_transport) return false;
  if (effect.stage > Stage::flush) return true;
  const Family family = info_of(cause.symptom).family;
  if (effect.stage == Stage::flush) return family != Family::call || cause.stage == Stage::call;
  const bool is_at_distance = effect.stage >= Stage::refused_by_peer;
  if (!is_at_distance && !is_same_host) return false;
  switch (cause.stage) {
    case Stage::hardware:
      return family != Family::port || effect.stage == Stage::peer_silent ||
             info_of(effect.symptom).family == Family::port;
    case Stage::command: return effect.stage == Stage::call;
    case Stage::call: return effect.stage == Stage::peer_silent;
    default: return is_at_distance;
  }
}

/// A port or an adapter fails alone, whereas a process or a GPU takes all of its own along.
bool is_other_device(const Incident& cause, const Incident& effect) {
  const Family family = info_of(cause.symptom).family;
  return (family == Family::port || family == Family::adapter) && effect.stage <= Stage::flush &&
         cause.record.has(Key::device) && effect.record.has(Key::device) &&
         cause.record[Key::device] != effect.record[Key::device];
}

std::optional<Episode::Link> link_between(const Episode& episode, const Incident& effect) {
  const Incident& cause = episode.first();
  const bool is_in_time = cause.time <= effect.time + clock_slack &&
                          effect.time - episode.incidents.back()->time <= longest_delay;
  if (!is_in_time && (effect.stage != Stage::flush || cause.symptom != Symptom::completion))
    return std::nullopt;
  const bool is_same = cause.host == effect.host;
  if (is_same && effect.stage < Stage::flush && cause.evidence.seq > effect.evidence.seq)
    return std::nullopt;
  const bool may_be_same = is_same || cause.host.empty() || effect.host.empty();
  if (!can_cause(cause, effect, may_be_same)) return std::nullopt;
  if (is_same && is_other_device(cause, effect)) return std::nullopt;
  if (!cause.host.empty() &&
      (cause.host == effect.peer || (is_same && cause.stage <= Stage::process)))
    return Episode::Link::certain;
  if (const auto queue = cause.record.number(Key::qp); queue && !is_same &&
                                                       !Job::is_named(effect.peer) &&
                                                       queue == effect.record.number(Key::peer_qp))
    return Episode::Link::certain;
  // Flushes, timeouts and aborts spread through the whole job.
  if (may_be_same || !Job::is_named(effect.peer) || effect.stage >= Stage::flush)
    return Episode::Link::likely;
  return std::nullopt;
}

/// Holds the few episodes that are worth trying as causes, so that a log with a million errors
/// takes no longer for each.
class Suspects {
 public:
  void add(const Episode& episode) {
    const Incident& first = episode.first();
    if (first.stage != Stage::flush) by_queue_.try_emplace(queue_key(first), &episode);
    keep(by_host_[first.host], episode);
    keep(anywhere_, episode);
  }

  void explain(Episode& episode) const {
    const Incident& effect = episode.first();
    if (const Episode* own = entry_or(by_queue_, queue_key(effect));
        effect.stage == Stage::flush && own != nullptr &&
        own->first().symptom == Symptom::completion) {
      episode.cause = own;
      episode.link = Episode::Link::certain;
      return;
    }
    const auto order = [&](const Episode& it, Episode::Link link) {
      const Incident& cause = it.first();
      const bool shares_host =
          cause.host == effect.host ||
          (!cause.peer.empty() && (cause.peer == effect.peer || cause.peer == effect.host));
      return std::tuple(link, !shares_host, cause.time > effect.time, cause.stage,
                        cause.evidence.seq);
    };
    for (const List* list :
         {entry_or_null(by_host_, effect.host), entry_or_null(by_host_, effect.peer), &anywhere_}) {
      if (list == nullptr) continue;
      for (const Episode* suspect : *list) {
        const auto link = link_between(*suspect, effect);
        if (!link || (episode.cause != nullptr &&
                      order(*episode.cause, episode.link) <= order(*suspect, *link)))
          continue;
        episode.cause = suspect;
        episode.link = *link;
      }
    }
  }

 private:
  using List = std::vector<const Episode*>;

  /// The first few of each symptom, and the latest.
  static void keep(List& list, const Episode& episode) {
    constexpr std::ptrdiff_t max_alike = 4;
    const auto is_alike = [&](const Episode* it) {
      return it->first().symptom == episode.first().symptom &&
             it->first().stage == episode.first().stage;
    };
    if (std::ranges::count_if(list, is_alike) < max_alike)
      list.push_back(&episode);
    else
      *std::ranges::find_if(list.rbegin(), list.rend(), is_alike) = &episode;
  }

  std::unordered_map<std::string, const Episode*> by_queue_;
  std::unordered_map<std::string, List> by_host_;
  List anywhere_;
};

/// A kernel's log reaches back to the host's boot, and a job's only to its start.
void mark_old_trouble(std::deque<Episode>& episodes) {
  const auto of_job = std::ranges::find_if(episodes, [](const Episode& it) {
    return it.first().stage > Stage::process && it.first().stage < Stage::remark &&
           it.first().grouping != Incident::Grouping::each_alone;
  });
  if (of_job == episodes.end()) return;
  for (Episode& episode : episodes)
    episode.is_long_before =
        episode.first().stage <= Stage::process && is_long_apart(episode, of_job->first());
}

}  // namespace

std::deque<Episode> find_episodes(const Job& job) {
  std::deque<Episode> episodes;
  std::unordered_map<std::string, Episode*> by_key;
  for (const Incident& incident : job.incidents) {
    Episode*& episode = by_key[episode_key(incident)];
    if (episode == nullptr ||
        (incident.stage <= Stage::process && is_long_apart(*episode, incident)))
      episode = &episodes.emplace_back();
    episode->incidents.push_back(&incident);
  }
  mark_old_trouble(episodes);

  Suspects suspects;
  for (const Episode& episode : episodes)
    if (episode.first().stage < Stage::remark && !episode.is_long_before) suspects.add(episode);
  std::unordered_map<const Episode*, Episode*> roots;
  for (bool has_first = false; Episode & episode : episodes) {
    // The logs were put in order with the likeliest cause first, as far as their times allow.
    const bool is_first = episode.first().stage < Stage::flush && !episode.is_long_before &&
                          !std::exchange(has_first, true);
    if (!is_first && !episode.is_long_before && episode.first().stage < Stage::remark)
      suspects.explain(episode);
    if (episode.cause == nullptr) roots[&episode] = &episode;
  }
  // Each cause is of an earlier stage, so there is no circle.
  for (const Episode& episode : episodes) {
    const Episode* root = &episode;
    while (root->cause != nullptr) root = root->cause;
    if (root != &episode) roots.at(root)->effects.push_back(&episode);
  }
  return episodes;
}

}  // namespace fabscope::jobs
