#include "replay/survey/plot.h"

#include <algorithm>
#include <cmath>

#include "replay/survey/units.h"

namespace fabscope {
namespace {

void keep_first(Seq& first, Seq seq) {
  if (first == Seq::none) first = seq;
}

void add_packet(TrafficSum& sum, const Sample& sample) {
  keep_first(sum.first_packet, sample.seq);
  sum.packet_count += sample.wire_size == 0 ? 0 : 1;
  sum.wire_bytes += sample.wire_size;
  sum.answer_count += sample.type == Sample::Type::answer ? 1 : 0;
  if (sample.type == Sample::Type::request) {
    ++sum.request_count;
    sum.payload_bytes += static_cast<std::uint64_t>(sample.amount);
  } else if (sample.type == Sample::Type::resent) {
    ++sum.request_count;
    ++sum.resent_count;
    keep_first(sum.first_resent, sample.seq);
  } else if (sample.type == Sample::Type::nak) {
    ++sum.nak_count;
    keep_first(sum.first_nak, sample.seq);
  } else if (sample.type == Sample::Type::answer && sample.amount != Sample::no_latency) {
    if (sum.latency_count++ != 0 && Time(sample.amount) <= sum.slowest_latency) return;
    sum.slowest_latency = Time(sample.amount);
    sum.slowest_answer = sample.seq;
  }
}

/// By nearest rank, so each is the latency of some answer.
void set_percentiles(TrafficSum& sum, std::span<float> latencies) {
  const auto percentile = [&](std::size_t percent) {
    const auto place = latencies.begin() +
                       static_cast<std::ptrdiff_t>((latencies.size() * percent + 99) / 100 - 1);
    std::ranges::nth_element(latencies, place);
    return std::min(Time(std::llround(*place)), sum.slowest_latency);
  };
  if (latencies.empty()) return;
  sum.median_latency = percentile(50);
  sum.high_latency = percentile(99);
}

class Plotter {
 public:
  Plotter(const Survey& survey, const PlotRequest& request, const std::atomic<bool>& stops)
      : survey_(survey),
        request_(request),
        stops_(stops),
        columns_per_ns_(static_cast<double>(request.column_count) /
                        static_cast<double>((request.range.to - request.range.from).count() + 1)),
        plot_{request, std::vector<Plot::Column>(request.column_count)},
        latencies_(request.column_count) {}

  Plot run() && {
    choose_tracks();
    if (const std::vector<std::size_t> rows = plot_.listed_connections(); !rows.empty())
      plot_.connection =
          std::ranges::count(rows, request_.connection) == 0 ? rows[0] : request_.connection;
    // The level of a ring is the sum of all its moves so far.
    const TimeRange wanted{plot_.has_rings ? -max_time : request_.range.from, request_.range.to};
    for_each_sample(wanted, [this](const Sample& sample) {
      if (sample.type == Sample::Type::ring)
        move_ring(sample);
      else if (sample.type != Sample::Type::finding && is_in_range(sample) && is_listed(sample))
        add(sample);
    });
    carry_level_to(plot_.columns.size());
    std::vector<float> all;
    all.reserve(plot_.total.latency_count);
    for (std::size_t index = 0; index < latencies_.size(); ++index) {
      std::vector<float> own = std::move(latencies_[index]);
      set_percentiles(plot_.columns[index].traffic, own);
      all.insert(all.end(), own.begin(), own.end());
    }
    set_percentiles(plot_.total, all);
    return std::move(plot_);
  }

 private:
  void for_each_sample(TimeRange range, const std::invocable<const Sample&> auto& visit) const {
    const auto chunks = survey_.samples.chunks();
    std::vector<Sample> buffer;
    for (std::size_t index = 0; index < chunks.size() && !stops_; ++index)
      if (chunks[index].latest >= range.from && chunks[index].earliest <= range.to)
        for (const Sample& sample : survey_.samples.read(index, buffer)) visit(sample);
  }

  [[nodiscard]] bool is_listed(const Sample& sample) const {
    return !request_.listed || request_.listed->has(sample.seq);
  }
  [[nodiscard]] bool is_in_range(const Sample& sample) const {
    return sample.time >= request_.range.from && sample.time <= request_.range.to;
  }
  [[nodiscard]] std::size_t column_of(const Sample& sample) const {
    const auto since = static_cast<double>((sample.time - request_.range.from).count());
    return std::min(static_cast<std::size_t>(since * columns_per_ns_), plot_.columns.size() - 1);
  }

  /// A ring counts if one of its moves is listed, or a packet of its connection.
  void choose_tracks() {
    const std::vector<Survey::Track>& tracks = survey_.tracks;
    counts_ring_.assign(tracks.size(), !request_.listed);
    plot_.has_connection.assign(survey_.connections.rows.size(), !request_.listed);
    if (request_.listed)
      for_each_sample({-max_time, max_time}, [&](const Sample& sample) {
        if (sample.track == Sample::no_track || !is_listed(sample)) return;
        counts_ring_[sample.track] = true;
        if (const auto row = tracks[sample.track].connection) plot_.has_connection[*row] = true;
      });
    for (std::size_t index = 0; index < tracks.size(); ++index) {
      const Survey::Track& track = tracks[index];
      counts_ring_[index] =
          track.is_ring && (request_.ring != ObjectId::none
                                ? track.object == request_.ring
                                : counts_ring_[index] || (track.connection &&
                                                          plot_.has_connection[*track.connection]));
      plot_.has_rings = plot_.has_rings || counts_ring_[index];
    }
  }

  void carry_level_to(std::size_t end) {
    for (; carried_count_ < end; ++carried_count_)
      plot_.columns[carried_count_].ring_level = level_;
  }

  void move_ring(const Sample& sample) {
    if (!counts_ring_[sample.track] || sample.time > request_.range.to) return;
    Plot::Column* column = nullptr;
    if (is_in_range(sample)) {
      carry_level_to(column_of(sample) + 1);
      column = &plot_.columns[column_of(sample)];
    }
    level_ += sample.amount;
    if (column == nullptr) return;
    if (level_ > column->ring_level || column->ring_move == Seq::none)
      column->ring_move = sample.seq;
    column->ring_level = std::max(column->ring_level, level_);
  }

  void add(const Sample& sample) {
    const std::size_t index = column_of(sample);
    Plot::Column& column = plot_.columns[index];
    add_packet(column.traffic, sample);
    add_packet(plot_.total, sample);
    if (sample.type == Sample::Type::answer && sample.amount != Sample::no_latency)
      latencies_[index].push_back(static_cast<float>(sample.amount));
    if (plot_.connection && survey_.connection_of(sample) == plot_.connection)
      add_number(column, sample);
  }

  void add_number(Plot::Column& column, const Sample& sample) {
    const std::size_t own_end = survey_.tracks[sample.track].end;
    const std::size_t requester = sample.is_requesters_end ? own_end : 1 - own_end;
    const std::int64_t before = latest_numbers_[requester].value_or(sample.number);
    const SequenceMark mark{.number = sample.number, .modulus = survey_.modulus};
    const std::int64_t number = before + mark.ahead_of(wrapped(before, survey_.modulus));
    latest_numbers_[requester] = number;
    Plot::Numbers& numbers =
        column.numbers[requester][raw(sample.type) - raw(Sample::Type::request)];
    if (numbers.first == Seq::none) numbers = {number, number, sample.seq};
    numbers.lowest = std::min(numbers.lowest, number);
    numbers.highest = std::max(numbers.highest, number);
  }

  const Survey& survey_;
  const PlotRequest& request_;
  const std::atomic<bool>& stops_;
  double columns_per_ns_;
  Plot plot_;
  std::vector<std::vector<float>> latencies_;
  std::vector<bool> counts_ring_;  ///< For each track.
  std::int64_t level_ = 0;
  std::size_t carried_count_ = 0;
  std::array<std::optional<std::int64_t>, 2> latest_numbers_;
};

}  // namespace

std::vector<std::string> TrafficSum::describe(Time duration) const {
  const auto bytes = [&](std::uint64_t count, std::string_view what) {
    return fmt::format("{} {}{}", short_size(count), what,
                       duration > Time() ? " at " + short_rate(bit_rate(count, duration)) : "");
  };
  const auto many = [](std::uint64_t count, std::string_view noun) {
    return fmt::format("{} {}{}", grouped(count), noun, count == 1 ? "" : "s");
  };
  std::vector<std::string> parts{many(packet_count, "packet")};
  if (request_count != 0) {
    parts.push_back(bytes(payload_bytes, "of payload"));
    parts.push_back(grouped(resent_count) + " resent");
  } else if (wire_bytes != 0) {
    parts.push_back(bytes(wire_bytes, "on the wire"));
  }
  if (request_count != 0 && answer_count == 0 && nak_count == 0) parts.emplace_back("no answer");
  if (nak_count != 0) parts.push_back(many(nak_count, "NAK"));
  if (latency_count != 0)
    parts.push_back(fmt::format("ACK latency: median {}, 99% {}", rough_time(median_latency),
                                rough_time(high_latency)));
  return parts;
}

std::vector<std::size_t> Plot::listed_connections() const {
  std::vector<std::size_t> rows;
  for (std::size_t row = 0; row < has_connection.size(); ++row)
    if (has_connection[row]) rows.push_back(row);
  return rows;
}

Time Plot::time_of(std::size_t column) const {
  const auto span = static_cast<double>((request.range.to - request.range.from).count() + 1);
  return request.range.from + Time(std::llround(span * static_cast<double>(column) /
                                                static_cast<double>(columns.size())));
}

Plot plot(const Survey& survey, const PlotRequest& request, const std::atomic<bool>& stops) {
  assert(request.column_count > 0 && request.range.from <= request.range.to);
  return Plotter(survey, request, stops).run();
}

}  // namespace fabscope
