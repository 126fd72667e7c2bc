#pragma once

// What one pass over a trace learns of it as a whole. The rules that `check` applies tell it what
// each packet is, so a graph cannot disagree with a finding.

#include "replay/run/record.h"
#include "replay/survey/connections.h"
#include "replay/survey/sample_log.h"
#include "replay/survey/time_range.h"

namespace fabscope {

/// Some of a trace's events, at a bit each.
class EventSet {
 public:
  static constexpr std::uint64_t word_size = 64;

  EventSet() = default;
  explicit EventSet(std::vector<std::uint64_t> words) : words_(std::move(words)) {}

  void add(Seq seq) {
    words_.resize(std::max(words_.size(), raw(seq) / word_size + 1));
    words_[raw(seq) / word_size] |= std::uint64_t{1} << raw(seq) % word_size;
  }
  [[nodiscard]] bool has(Seq seq) const {
    return raw(seq) / word_size < words_.size() &&
           (words_[raw(seq) / word_size] >> raw(seq) % word_size & 1U) != 0;
  }

 private:
  std::vector<std::uint64_t> words_;
};

struct Survey {
  /// A queue pair or a ring that has samples.
  struct Track {
    ObjectId object = ObjectId::none;
    bool is_ring = false;
    std::optional<std::size_t> connection;  ///< Its row.
    std::size_t end = 0;                    ///< Of that connection.
  };

  SampleLog samples;
  std::vector<Track> tracks;
  ConnectionTable connections;
  std::vector<HostTrouble> troubles;
  TimeRange extent{max_time, -max_time};
  std::uint32_t modulus = 1;  ///< Of sequence numbers.

  /// The row of the connection that a packet belongs to.
  [[nodiscard]] std::optional<std::size_t> connection_of(const Sample& sample) const {
    const bool is_packet = sample.track != Sample::no_track && sample.type != Sample::Type::ring;
    return is_packet ? tracks[sample.track].connection : std::nullopt;
  }
  [[nodiscard]] std::optional<std::size_t> connection_at(Seq seq) const;
  /// Up to `count` of a connection's packets that are nearest to the event, in order.
  [[nodiscard]] std::vector<Seq> packets_before(std::size_t row, Seq seq, std::size_t count) const;
  [[nodiscard]] std::vector<Seq> packets_after(std::size_t row, Seq seq, std::size_t count) const;
};

struct Surveyed {
  std::shared_ptr<const Survey> survey;
  std::vector<Finding> findings;  ///< In the order of their events.
};

/// Checks a trace by today's rules, and surveys it on the way.
class Surveyor final : public EventSink {
 public:
  /// `observer` sees the events and findings too.
  explicit Surveyor(const Registry& registry, TraceObserver* observer = nullptr);
  ~Surveyor() override;

  void accept(const Event& event) override;
  [[nodiscard]] Surveyed finish();

 private:
  class Sampler;

  const Registry& registry_;
  FindingCollector collector_;
  std::unique_ptr<Sampler> sampler_;
  Checker checker_;
};

}  // namespace fabscope
