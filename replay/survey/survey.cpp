#include "replay/survey/survey.h"

#include <algorithm>
#include <ranges>

namespace fabscope {
namespace {

/// Of an imported packet, or of one that leaves a simulated port. Otherwise 0.
std::uint32_t wire_size_of(const Event& event, const State& state) {
  std::uint64_t size = event.bytes.size();
  if (event.action == Action::observed) {
    if (!event.has<ImportedPacket>()) return 0;
    size = std::max(size, *event.as<ImportedPacket>().length);
  } else if (const Object* object =
                 event.action == Action::sent ? state.find(event.object) : nullptr;
             object == nullptr || object->type != ObjectType::port) {
    return 0;
  }
  return static_cast<std::uint32_t>(std::clamp<std::uint64_t>(size, 1, UINT32_MAX));
}

/// So that no sum of them overflows, whatever a capture says.
std::int64_t bounded_amount(std::uint64_t amount) {
  return static_cast<std::int64_t>(std::min<std::uint64_t>(amount, UINT32_MAX));
}

}  // namespace

class Surveyor::Sampler final : public TrafficSink {
 public:
  void on_packet(const TrafficSample& packet) override {
    constexpr std::array types{Sample::Type::request, Sample::Type::resent, Sample::Type::answer,
                               Sample::Type::nak};
    const bool is_request = packet.role <= TrafficSample::Role::resent;
    pending_ = {.seq = packet.seq,
                .amount = is_request ? bounded_amount(packet.byte_count) : Sample::no_latency,
                .track = track_of(packet.end),
                .number = packet.number,
                .type = types[raw(packet.role)],
                .is_requesters_end = packet.is_requesters_end};
    survey_->modulus = packet.modulus;
    if (Seq& first = tallies_[pending_.track].first; first == Seq::none) first = packet.seq;
    tallies_[pending_.track].last = packet.seq;
  }

  void on_latency(Seq answer, Time latency) override {
    std::uint32_t track = pending_.track;
    if (answer == pending_.seq) {
      pending_.amount = latency.count();
    } else {
      survey_->samples.set_latency(answer, latency);
      SampleCursor cursor(survey_->samples);
      const Sample* sample = cursor.find(answer);
      track = sample == nullptr ? Sample::no_track : sample->track;
    }
    if (track != Sample::no_track) tallies_[track].note_latency(answer, latency);
  }

  void on_trouble(HostTrouble trouble) override { survey_->troubles.push_back(std::move(trouble)); }

  /// After the rules have heard it.
  void on_event(const Event& event, const State& state, bool has_finding) {
    survey_->extent.include(event.time);
    if (event.kind() == Kind::message) {
      Sample sample = pending_.seq == event.seq ? pending_ : Sample{.seq = event.seq};
      sample.time = event.time;
      sample.wire_size = wire_size_of(event, state);
      if (sample.wire_size != 0 || sample.track != Sample::no_track) survey_->samples.add(sample);
    } else if (event.action == Action::produced || event.action == Action::consumed ||
               (event.action == Action::destroyed && places_.contains(event.object))) {
      note_level(event, state.find(event.object));
    }
    if (has_finding && survey_->samples.last() != event.seq)
      survey_->samples.add({.seq = event.seq, .time = event.time, .type = Sample::Type::finding});
    pending_.seq = Seq::none;
  }

  std::shared_ptr<const Survey> finish(ConnectionTable table) {
    for (std::size_t index = 0; index < tallies_.size(); ++index) {
      Survey::Track& track = survey_->tracks[index];
      const Tally& tally = tallies_[index];
      track.connection = table.row_of(track.is_ring ? tally.parent : track.object);
      if (!track.connection || track.is_ring) continue;
      ConnectionRow& row = table.rows[*track.connection];
      track.end = row.connection.ends[0].queue_pair == track.object ? 0 : 1;
      if (row.first_packet == Seq::none || tally.first < row.first_packet)
        row.first_packet = tally.first;
      row.last_packet = std::max(row.last_packet, tally.last);
      if (tally.slowest != Seq::none &&
          (row.slowest_answer == Seq::none || tally.latency > row.slowest_latency))
        std::tie(row.slowest_answer, row.slowest_latency) = std::pair(tally.slowest, tally.latency);
    }
    if (!table.rows.empty() && table.rows[0].error_count != 0) trace_errors_back(table.rows);
    time_troubles(table.rows);
    survey_->connections = std::move(table);
    return std::move(survey_);
  }

 private:
  /// Of one track.
  struct Tally {
    void note_latency(Seq answer, Time taken) {
      if (slowest == Seq::none || taken > latency)
        std::tie(slowest, latency) = std::pair(answer, taken);
    }

    ObjectId parent = ObjectId::none;
    std::int64_t level = 0;
    Seq first = Seq::none;
    Seq last = Seq::none;
    Seq slowest = Seq::none;
    Time latency{};
  };

  std::uint32_t track_of(ObjectId object) {
    const auto [place, is_new] =
        places_.try_emplace(object, static_cast<std::uint32_t>(tallies_.size()));
    if (is_new) {
      survey_->tracks.push_back({object});
      tallies_.emplace_back();
    }
    return place->second;
  }

  void note_level(const Event& event, const Object* object) {
    const auto* ring = object == nullptr ? nullptr : object->as<RingState>();
    if (ring == nullptr) return;
    const std::uint32_t track = track_of(event.object);
    survey_->tracks[track].is_ring = true;
    Tally& tally = tallies_[track];
    tally.parent = object->parent;
    const std::int64_t level = object->alive() ? bounded_amount(ring->used()) : 0;
    survey_->samples.add({.seq = event.seq,
                          .time = event.time,
                          .amount = level - std::exchange(tally.level, level),
                          .track = track,
                          .type = Sample::Type::ring});
  }

  /// A connection is found dead long after its last sign of life.
  void trace_errors_back(std::span<ConnectionRow> rows) const {
    std::vector<Seq> unanswered(rows.size());
    std::vector<Sample> buffer;
    for (std::size_t chunk = 0; chunk < survey_->samples.chunks().size(); ++chunk)
      for (const Sample& sample : survey_->samples.read(chunk, buffer)) {
        const std::optional<std::size_t> row = survey_->connection_of(sample);
        if (!row || sample.seq >= rows[*row].trouble) continue;
        if (sample.type == Sample::Type::answer) unanswered[*row] = Seq::none;
        if (sample.type == Sample::Type::request && unanswered[*row] == Seq::none)
          unanswered[*row] = sample.seq;
      }
    for (std::size_t row = 0; row < rows.size(); ++row)
      if (rows[row].error_count != 0 && unanswered[row] != Seq::none)
        rows[row].trouble = unanswered[row];
  }

  /// In the order of the events, so that each chunk is read once.
  void time_troubles(std::span<ConnectionRow> rows) const {
    std::vector<ConnectionRow*> troubled;
    for (ConnectionRow& row : rows)
      if (row.trouble != Seq::none) troubled.push_back(&row);
    std::ranges::sort(troubled, {}, &ConnectionRow::trouble);
    SampleCursor cursor(survey_->samples);
    for (ConnectionRow* row : troubled)
      if (const Sample* sample = cursor.find(row->trouble)) row->trouble_time = sample->time;
  }

  std::shared_ptr<Survey> survey_ = std::make_shared<Survey>();
  boost::unordered_flat_map<ObjectId, std::uint32_t> places_;
  std::vector<Tally> tallies_;
  Sample pending_;  ///< What the rules have said of the current event.
};

std::optional<std::size_t> Survey::connection_at(Seq seq) const {
  SampleCursor cursor(samples);
  const Sample* sample = cursor.find(seq);
  return sample == nullptr ? std::nullopt : connection_of(*sample);
}

std::vector<Seq> Survey::packets_before(std::size_t row, Seq seq, std::size_t count) const {
  std::vector<Seq> found;
  std::vector<Sample> buffer;
  const std::size_t first_chunk = samples.chunk_of(connections.rows[row].first_packet);
  for (std::size_t chunk = samples.chunk_of(seq) + 1;
       chunk-- > first_chunk && found.size() < count;)
    for (const Sample& sample : std::views::reverse(samples.read(chunk, buffer)))
      if (sample.seq < seq && found.size() < count && connection_of(sample) == row)
        found.push_back(sample.seq);
  std::ranges::reverse(found);
  return found;
}

std::vector<Seq> Survey::packets_after(std::size_t row, Seq seq, std::size_t count) const {
  std::vector<Seq> found;
  std::vector<Sample> buffer;
  const std::size_t last_chunk = samples.chunk_of(connections.rows[row].last_packet);
  for (std::size_t chunk = samples.chunk_of(seq); chunk <= last_chunk && found.size() < count;
       ++chunk)
    for (const Sample& sample : samples.read(chunk, buffer))
      if (sample.seq > seq && found.size() < count && connection_of(sample) == row)
        found.push_back(sample.seq);
  return found;
}

Surveyor::Surveyor(const Registry& registry, TraceObserver* observer)
    : registry_(registry),
      collector_(observer),
      sampler_(std::make_unique<Sampler>()),
      checker_(registry.rule_sets(), collector_, sampler_.get()) {}

Surveyor::~Surveyor() = default;

void Surveyor::accept(const Event& event) {
  const std::size_t known = collector_.findings.size();
  checker_.accept(event);
  sampler_->on_event(event, checker_.state(),
                     std::ranges::count(std::span(collector_.findings).subspan(known), event.seq,
                                        &Finding::seq) != 0);
}

Surveyed Surveyor::finish() {
  checker_.finish();
  std::vector<Finding> findings = in_event_order(std::move(collector_.findings));
  return {sampler_->finish({connections_in(checker_, registry_), findings}), std::move(findings)};
}

}  // namespace fabscope
