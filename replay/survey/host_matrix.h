#pragma once

#include <map>
#include <set>

#include "replay/survey/hue.h"
#include "replay/survey/plot.h"

namespace fabscope {

/// What went on between each two hosts, by their connections and their logs.
class HostMatrix {
 public:
  struct Cell {
    std::uint64_t error_count = 0;
    std::uint64_t warning_count = 0;
    std::uint64_t consequence_count = 0;  ///< Flushes, timeouts and the like.
    std::uint64_t connection_count = 0;
    Seq seq = Seq::none;  ///< The first event of the worst kind.

    [[nodiscard]] Hue hue() const;
    /// The count that goes with the hue.
    [[nodiscard]] std::uint64_t count() const;
    /// "2 errors, 1 warning, 4 connections".
    [[nodiscard]] std::string text() const;
    void add(const Cell& other);
  };
  struct Host {
    std::string name;
    bool is_blamed = false;  ///< By the first error, or as the host that the failures share.
    std::size_t failing_peer_count = 0;
    Cell total;  ///< Of its row and its column.
  };

  static constexpr std::string_view legend =
      "A row has what its host logged about each peer, and their connections. Red counts errors, "
      "amber warnings, grey their consequences, and green connections with no finding.";

  HostMatrix() = default;
  /// Of the connections and events that the plot lists. `findings` are in event order.
  HostMatrix(const Survey& survey, const Plot& plot, std::span<const Finding> findings,
             const Registry& registry);

  /// The sickest first.
  [[nodiscard]] std::span<const Host> hosts() const { return hosts_; }
  /// What `host` logged about `peer`, or about itself, and the connections between them. Null if
  /// there is nothing.
  [[nodiscard]] const Cell* cell(std::size_t host, std::size_t peer) const;
  [[nodiscard]] bool has(Hue hue) const { return hues_.contains(hue); }
  /// How many of the first hosts stand out as sick.
  [[nodiscard]] std::size_t sick_count() const { return sick_count_; }
  /// False for one host, or for two with no finding between them.
  [[nodiscard]] bool is_telling() const;
  /// A sentence on the sickest host, or on there being none.
  [[nodiscard]] std::string summary() const;

 private:
  void rank(std::span<const Finding> findings, const Registry& registry);

  std::vector<Host> hosts_;
  std::map<std::pair<std::string, std::string>, Cell> cells_;
  std::set<Hue> hues_;  ///< Of the cells.
  std::size_t sick_count_ = 0;
};

}  // namespace fabscope
