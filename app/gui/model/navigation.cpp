// The ways in which a document's current event moves.

#include <algorithm>
#include <cmath>
#include <ranges>

#include "app/gui/model/document.h"
#include "replay/survey/ladder/places.h"

namespace fabscope::gui {

void Document::move_to(Seq seq) {
  constexpr std::size_t max_jumps = 256;
  playback.follows_end = is_unfinished() && seq >= source_->last();
  told_ = Seq::none;
  if (job_ && job_->gives_way) job_.reset();
  if (seq > cursor() + 1 || seq < cursor() - 1) jumps_.push_back(cursor());
  if (jumps_.size() > max_jumps) jumps_.erase(jumps_.begin());
  const auto arrive = [this, seq] {
    catch_up();
    show(seq);
  };
  if (!can_grow() || !live_->advance_towards(seq)) {
    arrive();
    return;
  }
  start_move("Running", [this, seq, arrive](Progress& progress) {
    progress.label = fmt::format("Running: event {}", raw(live_->head()));
    const bool goes_on = live_->advance_towards(seq);
    if (!goes_on) arrive();
    return goes_on;
  });
}

void Document::go_back() {
  if (jumps_.empty()) return;
  playback.follows_end = false;
  show(jumps_.back());
  jumps_.pop_back();
}

void Document::step(std::int64_t rows) {
  const auto distance = static_cast<std::uint64_t>(std::abs(rows));
  if (listing_.filter().empty()) {
    move_to(rows > 0 ? cursor() + distance : cursor() - distance);
    return;
  }
  start_move("Looking for the next match", [this, rows, distance](Progress& progress) {
    const std::uint64_t before = listing_.rows_before(rows > 0 ? cursor() + 1 : cursor());
    const bool is_known =
        rows > 0 ? before + distance <= listing_.row_count() : listing_.searched() >= cursor();
    progress.reach(raw(listing_.searched()), raw(source_->last()));
    if (!is_known && listing_.is_searching()) {
      listing_.search();
      return true;
    }
    if (!is_known && can_grow() && listing_.searched() == source_->last()) {
      // Short strides at first, so that the run does not get far ahead of the match.
      live_->advance_towards(live_->head() + 1 + (raw(live_->head()) - raw(cursor())) / 64);
      catch_up();
      return true;
    }
    const Seq target =
        listing_.seq_of(rows > 0 ? std::min(before + distance, listing_.row_count()) - 1
                                 : before - std::min(before, distance));
    if (target != Seq::none && (target > cursor()) == (rows > 0)) move_to(target);
    return false;
  });
}

void Document::go_to_finding(bool forwards) {
  const std::span<const Finding* const> listed = listed_findings();
  const auto later =
      std::ranges::lower_bound(listed, forwards ? cursor() + 1 : cursor(), {}, &Finding::seq);
  const bool has_unlisted =
      !(forwards ? source_->findings(cursor() + 1) : source_->findings(Seq::none, cursor() - 1))
           .empty();
  if (later != (forwards ? listed.end() : listed.begin())) {
    move_to(later[forwards ? 0 : -1]->seq);
  } else if (has_unlisted) {
    remark = fmt::format("The filter hides the {} findings", forwards ? "later" : "earlier");
  } else if (forwards && can_grow()) {
    start_move("Running to the next finding",
               [this, known = live_->run().findings().size()](Progress& /*progress*/) {
                 constexpr int steps_in_a_piece = 1000;
                 const std::vector<Finding>& findings = live_->run().findings();
                 for (int count = 0; findings.size() == known && can_grow(); ++count) {
                   if (count == steps_in_a_piece) return true;
                   live_->step();
                 }
                 if (findings.size() == known) remark = "The run has ended with no further finding";
                 move_to(findings.size() == known ? live_->head() : findings[known].seq);
                 return false;
               });
  } else {
    remark = forwards ? "There is no later finding" : "There is no earlier finding";
  }
}

void Document::go_to_bookmark(bool forwards) {
  auto found = forwards ? bookmarks_.upper_bound(cursor()) : bookmarks_.lower_bound(cursor());
  if (found == (forwards ? bookmarks_.end() : bookmarks_.begin()))
    remark = forwards ? "There is no later bookmark" : "There is no earlier bookmark";
  else
    move_to((forwards ? found : --found)->first);
}

void Document::find(std::string label, bool forwards, Test test, std::function<void(Seq)> found) {
  start_move(std::move(label), [this, forwards, test = std::move(test), found = std::move(found),
                                at = cursor()](Progress& progress) mutable {
    if (forwards && at == source_->last() && can_grow()) {
      live_->advance_towards(at + 1 + (raw(at) - raw(cursor())) / 64);
      catch_up();
      return true;
    }
    progress.reach(forwards ? raw(at) : raw(source_->last()) - raw(at), raw(source_->last()));
    at = forwards ? at + 1 : at - 1;
    const auto batch = source_->batch_at(at);
    if (!batch) {
      found(Seq::none);
      return false;
    }
    const std::span<const Event> events = batch->events();
    const Seq end = (forwards ? events.back() : events.front()).seq;
    for (; !test(events[raw(at) - raw(events.front().seq)]); at = forwards ? at + 1 : at - 1)
      if (at == end) return true;
    found(at);
    return false;
  });
}

void Document::go_to_change(bool forwards) {
  if (selected == ObjectId::none) selected = event_->object;
  const std::string name = short_path(history_->state(), selected);
  const auto report = [this, forwards, name](Seq seq) {
    if (seq == Seq::none)
      remark = fmt::format("{} has no {} change", name, forwards ? "later" : "earlier");
    else
      move_to(seq);
  };
  const Object* object = state_.find(selected);
  if (object != nullptr && !forwards && object->created >= cursor()) {
    report(Seq::none);
    return;
  }
  const auto concerns = [id = selected](const Event& event) {
    const bool moves_its_stack = event.kind() == Kind::call || event.kind() == Kind::return_ ||
                                 event.kind() == Kind::callback || event.kind() == Kind::lock ||
                                 event.kind() == Kind::wait;
    return event.object == id || (event.thread == id && moves_its_stack);
  };
  find("Looking for a change of " + name, forwards, concerns, report);
}

void Document::peek_at_slot(ObjectId ring, std::uint64_t slot) {
  const auto* geometry = state_.find<RingState>(ring);
  if (geometry == nullptr) return;
  selected = ring;
  const auto report =
      [this, title = fmt::format("Slot {} of {}", slot, short_path(state_, ring))](Seq seq) {
        peek = seq == Seq::none ? std::nullopt : std::optional(Peek{seq, title});
        if (!peek) remark = title + " has not been written";
      };
  const auto covers = [slot, slots = geometry->slots](std::uint64_t first, std::uint64_t count) {
    return (slots == 0 || slot >= first ? slot - first : slots - first + slot) < count;
  };
  const RingHistory& known = history_->ring(ring);
  for (const RingHistory::Entry& entry : std::views::reverse(known.entries)) {
    if (entry.from > cursor() || !covers(entry.first_slot, entry.slot_count)) continue;
    report(entry.seq);
    return;
  }
  if (state_.find(ring)->created >= history_->first()) {
    report(Seq::none);
    return;
  }
  find(
      "Looking for the slot's entry", false,
      [ring, slot, covers, shape = *geometry, names_slots = known.names_slots](const Event& event) {
        if (event.object != ring) return false;
        if (event.kind() == Kind::message) return event.value("slot") == slot;
        if (event.action != Action::produced || names_slots) return false;
        const std::uint64_t from = event.as<RingMove>().from;
        return covers(shape.slots == 0 ? from : from % shape.slots,
                      shape.distance(from, event.as<RingMove>().to));
      },
      report);
}

Seq Document::failing_event() const {
  const std::span<const Finding> findings = source_->findings();
  if (!findings.empty()) {
    const Scenario scenario = recorded_scenario(source_->metadata(), registry);
    for (const Finding& finding : findings)
      if (is_unexpected(finding, scenario)) return finding.seq;
  }
  for (const Unmet& unmet : (verdict_ ? verdict_->verdict : source_->metadata().reasons).unmet)
    if (unmet.seq != Seq::none) return unmet.seq;
  return findings.empty() ? Seq::none
                          : std::ranges::max_element(findings, {}, &Finding::severity)->seq;
}

void Document::go_to_telling_event() {
  if (const Seq failing = failing_event(); failing != Seq::none) {
    show(failing);
  } else {
    // At the very end everything has been destroyed, so the last traffic shows more.
    show(source_->last());
    for (const Event* event : std::views::reverse(history_->events())) {
      if (event->kind() != Kind::ring && event->action != Action::observed &&
          event->action != Action::mapped && !is_dma(*event))
        continue;
      show(event->seq);
      break;
    }
  }
  told_ = cursor();
}

void Document::play_or_pause() {
  playback.playing = !playback.playing;
  playback.follows_end = false;
  owed_events_ = 1;
  if (playback.playing && cursor() == source_->last() && !can_grow() && !is_unfinished())
    show(Seq{1});
}

bool Document::play_to(Seq target) {
  Seq late = never;
  if (can_grow()) {
    const std::size_t known = live_->run().findings().size();
    live_->advance_towards(target);
    catch_up();
    for (const Finding& finding : std::span(live_->run().findings()).subspan(known))
      late = std::min(late, finding.seq);
  }
  // A rule may decide late, about an event that has gone by.
  if (playback.breaks_on_finding && late <= cursor()) {
    show(late);
    remark = "Stopped at a finding";
    return false;
  }
  target = std::min(target, source_->last());
  const auto ahead = source_->findings(cursor() + 1, target);
  const bool meets_finding = playback.breaks_on_finding && !ahead.empty();
  if (meets_finding) target = ahead.front().seq;
  while (!playback.break_filter.empty() && cursor() < target) {
    const EventPtr event = source_->event_at(cursor() + 1);
    if (!event) break;
    state_.apply(*event);
    if (!playback.break_filter.matches(*event, state_, registry.layouts())) continue;
    remark = "Stopped where " + playback.break_filter.text();
    return false;
  }
  source_->fold_to(state_, target);
  if (meets_finding) remark = "Stopped at a finding";
  return !meets_finding && (cursor() < source_->last() || can_grow());
}

void Document::play(Deadline deadline, Time elapsed) {
  constexpr double piece = 2048;
  owed_events_ += std::chrono::duration<double>(elapsed).count() * playback.events_per_second;
  if (owed_events_ < 1) return;
  peek.reset();
  told_ = Seq::none;
  playback.playing = false;
  bool goes_on = true;
  for (bool first = true; goes_on && owed_events_ >= 1 && (first || !deadline.passed());
       first = false) {
    const auto count = static_cast<std::uint64_t>(std::min(owed_events_, piece));
    owed_events_ -= static_cast<double>(count);
    goes_on = play_to(cursor() + count);
  }
  owed_events_ = std::fmod(owed_events_, 1.0);
  show(cursor());
  playback.playing = goes_on;
  playback.follows_end = is_unfinished() && cursor() == source_->last();
}

}  // namespace fabscope::gui
