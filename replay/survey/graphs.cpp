#include "replay/survey/graphs.h"

#include <algorithm>
#include <cmath>

#include "replay/survey/units.h"

namespace fabscope {
namespace {

using ColumnRef = const Plot::Column&;
using OptionalValue = std::optional<Graph::Value>;

Graph::Series series_of(const Plot& plot, Graph::Series series,
                        const std::function<OptionalValue(ColumnRef)>& value_of) {
  for (std::size_t index = 0; index < plot.columns.size(); ++index)
    if (OptionalValue value = value_of(plot.columns[index])) {
      value->column = index;
      series.values.push_back(*value);
    }
  return series;
}

OptionalValue bar_of(auto height, Seq seq) {
  return height > 0 ? OptionalValue({0, 0, static_cast<double>(height), seq}) : std::nullopt;
}

Graph throughput_graph(const Plot& plot) {
  const TimeRange& range = plot.request.range;
  const auto duration =
      std::chrono::duration<double>(range.to - range.from + Time(1)) / plot.columns.size();
  const auto rate = [&](std::uint64_t TrafficSum::* bytes) {
    return [=](ColumnRef it) {
      return bar_of(bit_rate(it.traffic.*bytes, duration), it.traffic.first_packet);
    };
  };
  return {"Throughput",
          Graph::Unit::bit_rate,
          {series_of(plot, {"on the wire", Hue::faint, Graph::Style::bars},
                     rate(&TrafficSum::wire_bytes)),
           series_of(plot, {"payload", Hue::blue, Graph::Style::bars},
                     rate(&TrafficSum::payload_bytes))}};
}

Graph latency_graph(const Plot& plot) {
  const auto span = [](Time TrafficSum::* low, Time TrafficSum::* high) {
    return [=](ColumnRef it) -> OptionalValue {
      const TrafficSum& sum = it.traffic;
      if (sum.latency_count == 0) return std::nullopt;
      return Graph::Value{0, static_cast<double>((sum.*low).count()),
                          static_cast<double>((sum.*high).count()), sum.slowest_answer};
    };
  };
  const auto median = &TrafficSum::median_latency;
  const auto high = &TrafficSum::high_latency;
  return {
      "ACK latency",
      Graph::Unit::latency,
      {series_of(plot, {"up to the slowest", Hue::red}, span(high, &TrafficSum::slowest_latency)),
       series_of(plot, {"up to 99%", Hue::amber}, span(median, high)),
       series_of(plot, {"median", Hue::green}, span(median, median))}};
}

Graph resend_graph(const Plot& plot) {
  const auto resent = [](ColumnRef it) {
    return bar_of(it.traffic.resent_count, it.traffic.first_resent);
  };
  const auto naks = [](ColumnRef it) {
    OptionalValue value = bar_of(it.traffic.nak_count, it.traffic.first_nak);
    if (value) value->low = value->high;
    return value;
  };
  return {"Resends",
          Graph::Unit::count,
          {series_of(plot, {"sent again", Hue::amber, Graph::Style::bars}, resent),
           series_of(plot, {"NAKs", Hue::red}, naks)}};
}

Graph ring_graph(const Plot& plot) {
  const bool is_one = plot.request.ring != ObjectId::none;
  return {"Ring occupancy",
          Graph::Unit::count,
          {series_of(plot,
                     {is_one ? "slots of the selected ring" : "slots of all rings", Hue::teal,
                      Graph::Style::bars},
                     [](ColumnRef it) { return bar_of(it.ring_level, it.ring_move); })}};
}

Graph number_graph(const Plot& plot, const Survey& survey, const ConnectionSummary& connection,
                   std::size_t requester) {
  const auto marks = [=](std::size_t role) {
    return [=](ColumnRef it) -> OptionalValue {
      const auto& [lowest, highest, first] = it.numbers[requester][role];
      if (first == Seq::none) return std::nullopt;
      return Graph::Value{0, static_cast<double>(lowest), static_cast<double>(highest), first};
    };
  };
  return {fmt::format("PSN, {} → {}", connection.ends[requester].text(),
                      connection.ends[1 - requester].text()),
          Graph::Unit::sequence_number,
          {series_of(plot, {"answered", Hue::green, Graph::Style::halos}, marks(2)),
           series_of(plot, {"sent", Hue::blue}, marks(0)),
           series_of(plot, {"sent again", Hue::amber}, marks(1)),
           series_of(plot, {"NAK", Hue::red}, marks(3))},
          survey.modulus};
}

void set_scale(Graph& graph) {
  double low = HUGE_VAL;
  double high = -HUGE_VAL;
  for (const Graph::Series& series : graph.series)
    for (const Graph::Value& value : series.values) {
      low = std::min(low, value.low);
      high = std::max(high, value.high);
    }
  if (graph.unit == Graph::Unit::latency) {
    graph.bottom = std::pow(10, std::floor(std::log10(std::max(low / 1.2, 1.0))));
    graph.top = std::pow(10, std::ceil(std::log10(std::max(high * 1.2, 2.0))));
  } else if (graph.unit == Graph::Unit::sequence_number) {
    const double margin = std::max(0.6, (high - low) / 14);
    graph.bottom = low - margin;
    graph.top = high + margin;
  } else {
    graph.top = high * 1.08;
  }
}

}  // namespace

float Graph::Series::reach(std::size_t column_count) const {
  if (style == Style::bars) return 0;
  const bool is_sparse = values.size() * 6 < column_count;
  return (is_sparse ? 0.85F : 0.5F) + (style == Style::halos ? 0.5F : 0);
}

double Graph::height_of(double value) const {
  if (unit != Unit::latency) return (value - bottom) / (top - bottom);
  return std::log(std::max(value, bottom) / bottom) / std::log(top / bottom);
}

std::string Graph::label_of(double value) const {
  if (unit == Unit::bit_rate) return value == 0 ? "0" : short_rate(value);
  const std::int64_t whole = std::llround(std::min(value, static_cast<double>(max_time.count())));
  if (unit == Unit::latency) return short_time(Time(whole));
  return unit == Unit::count ? grouped(static_cast<std::uint64_t>(whole))
                             : std::to_string(wrapped(whole, modulus));
}

std::vector<double> Graph::ticks(double most_count) const {
  const bool is_logarithmic = unit == Unit::latency;
  const double low = is_logarithmic ? std::round(std::log10(bottom)) : bottom;
  const double high = is_logarithmic ? std::round(std::log10(top)) : top;
  const auto step = static_cast<double>(round_step((high - low) / std::max(most_count, 2.5)));
  std::vector<double> values;
  for (auto index = std::llround(std::ceil(low / step)); static_cast<double>(index) * step <= high;
       ++index) {
    const double tick = static_cast<double>(index) * step;
    values.push_back(is_logarithmic ? std::pow(10, tick) : tick);
  }
  return values;
}

std::vector<Graph> graphs_of(const Plot& plot, const Survey& survey) {
  std::vector<Graph> graphs{throughput_graph(plot), latency_graph(plot), resend_graph(plot),
                            ring_graph(plot)};
  // In no time there is no rate.
  if (survey.extent.from == survey.extent.to) graphs.erase(graphs.begin());
  if (const std::optional<std::size_t> row = plot.connection)
    for (const std::size_t requester : {0U, 1U})
      graphs.push_back(
          number_graph(plot, survey, survey.connections.rows[*row].connection, requester));
  for (Graph& graph : graphs)
    std::erase_if(graph.series, [](const Graph::Series& it) { return it.values.empty(); });
  std::erase_if(graphs, [](const Graph& it) { return it.series.empty(); });
  std::ranges::for_each(graphs, set_scale);
  return graphs;
}

}  // namespace fabscope
