#include "replay/survey/host_matrix.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "replay/survey/findings_report.h"

namespace fabscope {
namespace {

int gravity_of(const HostMatrix::Cell& cell) {
  if (cell.error_count != 0) return 3;
  if (cell.warning_count != 0) return 2;
  return cell.consequence_count != 0 ? 1 : 0;
}

HostMatrix::Cell cell_for(const HostTrouble& trouble) {
  HostMatrix::Cell cell{.seq = trouble.seq};
  if (trouble.is_consequence)
    cell.consequence_count = 1;
  else
    (trouble.severity == Severity::error ? cell.error_count : cell.warning_count) = 1;
  return cell;
}

}  // namespace

Hue HostMatrix::Cell::hue() const {
  constexpr std::array hues{Hue::green, Hue::faint, Hue::amber, Hue::red};
  return hues[static_cast<std::size_t>(gravity_of(*this))];
}

std::uint64_t HostMatrix::Cell::count() const {
  return std::array{connection_count, consequence_count, warning_count,
                    error_count}[static_cast<std::size_t>(gravity_of(*this))];
}

std::string HostMatrix::Cell::text() const {
  std::vector<std::string> parts;
  for (const auto& [count, noun] : {std::pair(error_count, "error"),
                                    {warning_count, "warning"},
                                    {consequence_count, "consequence"},
                                    {connection_count, "connection"}})
    if (count != 0) parts.push_back(counted(count, noun));
  return fmt::to_string(fmt::join(parts, ", "));
}

void HostMatrix::Cell::add(const Cell& other) {
  if (seq == Seq::none ||
      std::pair(gravity_of(other), raw(seq)) > std::pair(gravity_of(*this), raw(other.seq)))
    seq = other.seq;
  error_count += other.error_count;
  warning_count += other.warning_count;
  consequence_count += other.consequence_count;
  connection_count += other.connection_count;
}

HostMatrix::HostMatrix(const Survey& survey, const Plot& plot, std::span<const Finding> findings,
                       const Registry& registry) {
  std::map<std::string, Host> hosts;
  const auto add = [&](const std::string& host, const std::string& peer, const Cell& cell) {
    cells_[{host, peer}].add(cell);
    hosts[host].total.add(cell);
    if (peer == host) return;
    hosts[peer].total.add(cell);
  };
  for (std::size_t index = 0; index < survey.connections.rows.size(); ++index) {
    if (!plot.has_connection[index]) continue;
    const ConnectionRow& row = survey.connections.rows[index];
    const auto& [one, other] = row.connection.ends;
    const Cell cell{row.error_count, row.warning_count, 0, 1, row.telling_event()};
    add(one.address, other.address, cell);
    if (one.address != other.address) cells_[{other.address, one.address}].add(cell);
  }
  for (const HostTrouble& trouble : survey.troubles) {
    if (trouble.severity == Severity::note ||
        (plot.request.listed && !plot.request.listed->has(trouble.seq)))
      continue;
    const std::string host = trouble.host.empty() ? "unnamed" : trouble.host;
    add(host, trouble.peer.empty() ? host : trouble.peer, cell_for(trouble));
  }
  // Beside errors, warnings do not make a pair fail.
  int worst = 2;
  for (const auto& [pair, cell] : cells_) {
    worst = std::max(worst, gravity_of(cell));
    hues_.insert(cell.hue());
  }
  std::set<std::pair<std::string, std::string>> failing;
  for (const auto& [pair, cell] : cells_)
    if (gravity_of(cell) == worst && pair.first != pair.second)
      failing.emplace(std::minmax(pair.first, pair.second));
  for (const auto& [one, other] : failing) {
    ++hosts[one].failing_peer_count;
    ++hosts[other].failing_peer_count;
  }
  for (auto& [name, host] : hosts) {
    host.name = name;
    hosts_.push_back(std::move(host));
  }
  rank(findings, registry);
}

void HostMatrix::rank(std::span<const Finding> findings, const Registry& registry) {
  const auto blame = [this](const Finding& finding) {
    const auto host = std::ranges::find(hosts_, finding.blame, &Host::name);
    if (host != hosts_.end()) host->is_blamed = true;
    return host != hosts_.end();
  };
  bool has_common_host = false;
  for (const Rule* rule : registry.rules())
    if (rule->leads)
      for (const Finding& finding : findings)
        has_common_host = (finding.rule == rule->name && blame(finding)) || has_common_host;
  // A host that only lost its peer is not the sick one.
  if (const Finding* fatal = first_error(findings); fatal != nullptr && !has_common_host) {
    const Cell* own = entry_or_null(cells_, std::pair(fatal->blame, fatal->blame));
    if (own != nullptr && own->seq == fatal->seq) blame(*fatal);
  }
  const auto sickness = [](const Host& it) {
    return std::tuple(it.is_blamed, it.failing_peer_count, gravity_of(it.total),
                      it.total.error_count, it.total.warning_count);
  };
  // Shorter names first, so that node9 comes before node10.
  std::ranges::sort(hosts_, [&](const Host& one, const Host& other) {
    return std::tuple(sickness(other), one.name.size(), std::string_view(one.name)) <
           std::tuple(sickness(one), other.name.size(), std::string_view(other.name));
  });
  sick_count_ = static_cast<std::size_t>(std::ranges::count(hosts_, true, &Host::is_blamed));
  const bool stands_out =
      hosts_.size() > 2 &&
      hosts_[0].failing_peer_count >= 2 * std::max<std::size_t>(hosts_[1].failing_peer_count, 1);
  if (sick_count_ == 0 && stands_out) sick_count_ = 1;
}

const HostMatrix::Cell* HostMatrix::cell(std::size_t host, std::size_t peer) const {
  return entry_or_null(cells_, std::pair(hosts_[host].name, hosts_[peer].name));
}

bool HostMatrix::is_telling() const {
  return hosts_.size() > 2 || (hosts_.size() == 2 && gravity_of(hosts_[0].total) > 0);
}

std::string HostMatrix::summary() const {
  const auto failing_count = std::ranges::count_if(hosts_, &Host::failing_peer_count);
  if (sick_count_ == 0 && failing_count == 2)
    return fmt::format("Look between {} and {}.", hosts_[0].name, hosts_[1].name);
  if (sick_count_ == 0)
    return std::ranges::none_of(hosts_, [](const Host& it) { return gravity_of(it.total) > 0; })
               ? "No finding is about their connections."
               : "No one host stands out.";
  const Host& host = hosts_[0];
  return fmt::format("Look at {} first{}.", host.name,
                     host.failing_peer_count == 0
                         ? ""
                         : ": it has trouble with " + counted(host.failing_peer_count, "peer"));
}

}  // namespace fabscope
