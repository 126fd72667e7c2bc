#include "app/gui/model/shown/relevance.h"

#include <ranges>
#include <set>

namespace fabscope::gui {
namespace {

/// So much lies in these that an event about one says nothing of its parts.
bool holds_everything(ObjectType type) {
  return type == ObjectType::machine || type == ObjectType::node || type == ObjectType::device ||
         type == ObjectType::process || type == ObjectType::thread;
}

/// Visits the object, and then each that it is a part of.
void visit_wholes(ObjectId id, const State& state, const auto& visit) {
  constexpr int max_depth = 32;
  if (id != ObjectId::none) visit(id);
  const Object* object = state.find(id);
  for (int depth = 0; object != nullptr && depth < max_depth; ++depth) {
    object = state.find(object->parent);
    if (object == nullptr || holds_everything(object->type)) return;
    visit(object->id);
  }
}

}  // namespace

bool Relevance::update(Document& document) {
  const Source& source = document.source();
  const Listing& listing = document.listing();
  const History& history = document.history();
  const std::tuple listed_for{document.history_version(), listing.filter().text(),
                              listing.searched() >= history.state().seq(), listing.is_searching()};
  const std::pair troubles_for{document.generation(), source.findings_version()};
  const bool has_other_events = std::exchange(listed_for_, listed_for) != listed_for;
  const bool has_other_findings =
      source.has_all_findings() && std::exchange(troubles_for_, troubles_for) != troubles_for;
  if (has_other_events) narrow(document);
  if (has_other_findings) note_all_troubles(document);
  if (!has_other_events && !has_other_findings) return false;
  for (const Finding& finding : source.findings(history.first(), history.state().seq()))
    note_trouble(finding, history.find(finding.seq), history.state());
  return true;
}

void Relevance::narrow(Document& document) {
  const Listing& listing = document.listing();
  const History& history = document.history();
  listed_.clear();
  listed_by_thread_.clear();
  subjects_.clear();
  wholes_.clear();
  narrows_ = !listing.filter().empty();
  if (!narrows_) return;
  for (const Event* event : history.events()) {
    // The search of a large capture takes a while to get here.
    const bool is_listed =
        event->seq <= listing.searched()
            ? listing.has(event->seq)
            : listing.filter().matches(*event, history.state(), document.registry.layouts());
    if (!is_listed) continue;
    listed_.push_back(event->seq);
    listed_by_thread_[event->thread].push_back(event->seq);
    note_listed(*event, history.state());
  }
  note_addressees(history);
  if (!listed_.empty()) return;
  // One of thousands of connections may be quiet for all of the history.
  const std::uint64_t next = listing.rows_before(history.first());
  for (const std::uint64_t row : {next - 1, next})
    if (const Seq seq = listing.seq_of(row); seq != Seq::none)
      if (const EventPtr event = document.source().event_at(seq))
        note_listed(*event, history.state());
}

void Relevance::note_subject(ObjectId id, const State& state) {
  if (id != ObjectId::none && subjects_.insert(id).second)
    visit_wholes(id, state, [this](ObjectId whole) { wholes_.insert(whole); });
}

void Relevance::note_addressees(const History& history) {
  std::set<std::pair<ObjectId, std::uint64_t>> addressees;
  for (const Transit& transit : history.traffic().between_nodes())
    if (transit.mark && transit.event->action == Action::sent && lists(transit))
      addressees.emplace(transit.to, transit.mark->queue_pair);
  if (addressees.empty()) return;
  for (const Object* object : history.state().objects())
    if (const auto* pair = object->as<QueuePairState>();
        pair != nullptr && addressees.contains({pair->node, pair->number}))
      note_subject(object->id, history.state());
}

void Relevance::note_listed(const Event& event, const State& state) {
  note_subject(event.object, state);
  for (std::size_t index = 0; index < event.shape.size(); ++index)
    if (event.shape[index].format == Format::object &&
        event.shape[index].name != field::Parent::spec.name)
      note_subject(event.object_at(index), state);
}

void Relevance::note_all_troubles(const Document& document) {
  // Each event far away costs a seek, so most are taken in when the history comes to them.
  constexpr std::size_t max_read_count = 16;
  constexpr std::size_t max_finding_count = 50'000;
  troubles_.clear();
  std::size_t read_count = 0;
  for (const Finding& finding :
       document.source().findings() | std::views::take(max_finding_count)) {
    const bool reads = finding.severity != Severity::note && finding.objects.empty() &&
                       read_count++ < max_read_count;
    const EventPtr event = reads ? document.source().event_at(finding.seq) : nullptr;
    note_trouble(finding, event.get(), document.history().state());
  }
}

void Relevance::note_trouble(const Finding& finding, const Event* event, const State& state) {
  if (finding.severity == Severity::note) return;
  const auto note = [&](ObjectId id) {
    Severity& worst = troubles_.try_emplace(id, finding.severity).first->second;
    worst = std::max(worst, finding.severity);
  };
  for (const ObjectId id : finding.objects) visit_wholes(id, state, note);
  if (event != nullptr) visit_wholes(event->object, state, note);
}

bool Relevance::lists(Seq seq) const {
  return !narrows_ || std::ranges::binary_search(listed_, seq);
}

bool Relevance::lists(const Transit& transit) const {
  return lists(transit.event->seq) || lists(transit.settled) || lists(transit.corrupted) ||
         lists(transit.discarded);
}

bool Relevance::lists_any(ObjectId thread, Seq first, Seq last) const {
  if (!narrows_) return true;
  const auto found = listed_by_thread_.find(thread);
  if (found == listed_by_thread_.end()) return false;
  const auto next = std::ranges::lower_bound(found->second, first);
  return next != found->second.end() && *next <= last;
}

bool Relevance::keeps(ObjectId id, const State& state) const {
  if (!narrows_ || wholes_.contains(id)) return true;
  bool is_part = false;
  visit_wholes(id, state, [&](ObjectId whole) { is_part = is_part || subjects_.contains(whole); });
  return is_part;
}

std::optional<Severity> Relevance::trouble_of(ObjectId id) const {
  const auto found = troubles_.find(id);
  return found == troubles_.end() ? std::nullopt : std::optional(found->second);
}

}  // namespace fabscope::gui
