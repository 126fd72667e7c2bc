#pragma once

// A plot as graphs with scales, which the window and the HTML report only have to draw.

#include "replay/survey/hue.h"
#include "replay/survey/plot.h"

namespace fabscope {

struct Graph {
  enum class Unit : std::uint8_t { bit_rate, latency, count, sequence_number };

  /// What one column holds. A bar reaches from 0, and a mark may have no height.
  struct Value {
    std::size_t column = 0;
    double low = 0;
    double high = 0;
    Seq seq = Seq::none;  ///< An event that stands for it.
  };
  enum class Style : std::uint8_t {
    marks,
    halos,  ///< Larger marks, which show around those on top of them.
    bars
  };
  struct Series {
    std::string_view name;
    Hue hue = Hue::blue;
    Style style = Style::marks;
    std::vector<Value> values;  ///< By column.

    /// How far a value's shape reaches beyond it, in widths of a column.
    [[nodiscard]] float reach(std::size_t column_count) const;
  };

  std::string title;
  Unit unit = Unit::count;
  std::vector<Series> series;  ///< Later ones lie on top.
  std::uint32_t modulus = 1;
  double bottom = 0;
  double top = 1;

  /// From 0 at the bottom to 1 at the top. Latencies have a logarithmic scale.
  [[nodiscard]] double height_of(double value) const;
  [[nodiscard]] std::string label_of(double value) const;
  /// Round values for the scale.
  [[nodiscard]] std::vector<double> ticks(double most_count) const;
};

/// Those that have something to show.
[[nodiscard]] std::vector<Graph> graphs_of(const Plot& plot, const Survey& survey);

}  // namespace fabscope
