#include "core/jobs/diagnosis/clues.h"

#include <cerrno>

#include "core/jobs/hosts/host_rules.h"
#include "core/jobs/records/host_names.h"
#include "core/jobs/records/pattern.h"

namespace fabscope::jobs {
namespace {

void find_path_clues(const Incident& incident, Clues& clues) {
  const Record& record = incident.record;
  if (const auto count = record.number(Key::completed); count == 0U)
    clues.add(Clue::first_request, "no request of this queue had completed before");
  else if (count && record[Key::program] != "UCX")
    clues.add(Clue::worked_before, counted(*count, "request") + " had completed before");

  static const Pattern efa(R"(\b(efa_|EFA\b)|Unre(sponsive|achable) re(mote|ceiver))");
  if (efa.find(record[Key::text])) clues.add(Clue::on_efa);

  if (record[Key::link] == "InfiniBand" || incident.peer.starts_with("LID ")) {
    clues.add(Clue::infiniband);
    return;
  }
  const std::string own = without_mapping(record.text(Key::gid));
  const std::string peer = without_mapping(record.text(Key::peer_gid));
  const auto network = [](const std::string& ip) { return ip.substr(0, ip.rfind('.')); };
  if (is_link_local(own) || is_link_local(peer))
    clues.add(Clue::link_local,
              fmt::format("the GID {} is link-local{}", is_link_local(peer) ? peer : own,
                          record.has(Key::gid_index)
                              ? ", with local GID index " + record.text(Key::gid_index)
                              : ""));
  else if (own.contains('.') && peer.contains('.') && network(own) != network(peer))
    clues.add(Clue::other_subnet, fmt::format("{} and {} are not in one /24 network", own, peer));
}

void find_call_clues(const Record& record, Clues& clues) {
  struct ErrorClue {
    std::uint64_t number;
    std::string_view text;
    Clue clue;
  };
  constexpr auto error_clues = std::to_array<ErrorClue>({
      {EFAULT, "Bad address", Clue::bad_address},
      {ENOMEM, "Cannot allocate memory", Clue::no_memory},
      {EACCES, "Permission denied", Clue::not_permitted},
      {EOPNOTSUPP, "Operation not supported", Clue::not_supported},
      {EPROTONOSUPPORT, "Protocol not supported", Clue::not_supported},
  });
  for (const auto& [number, text, clue] : error_clues)
    if (record[Key::error] == text || record.number(Key::code) == number) clues.add(clue);
  static const Pattern posting(R"([_\s]post[_\s])");
  static const Pattern releasing("_(destroy|dealloc|dereg|close)_");
  if (posting.find(record[Key::text])) clues.add(Clue::posting);
  if (releasing.find(record[Key::text])) clues.add(Clue::releasing);
  if (record[Key::program] == "Mooncake") clues.add(Clue::in_mooncake);
  if (record.has(Key::value))
    clues.add(Clue::memlock_low, "locked memory is limited to " + record.text(Key::value));
}

/// The port that the incident names, or that has the address that it names.
const std::pair<const Snapshot::Part, Snapshot::Values>* port_in(const Snapshot* snapshot,
                                                                 const Record& record,
                                                                 bool is_own) {
  if (snapshot == nullptr) return nullptr;
  const std::string_view device = record[is_own ? Key::device : Key::peer_device];
  const std::string_view gid = record[is_own ? Key::gid : Key::peer_gid];
  const std::optional<std::uint64_t> lid = record.number(is_own ? Key::lid : Key::peer_lid);
  for (const auto& entry : snapshot->parts) {
    const auto& [part, values] = entry;
    if (part.port.empty()) continue;
    if (part.device == device &&
        (!is_own || !record.has(Key::port) || part.port == record[Key::port]))
      return &entry;
    if ((lid > 0U && lid == parse_number(values.text_of(setting::lid))) ||
        std::ranges::any_of(values, [&](const auto& it) { return it.second.text == gid; }))
      return &entry;
  }
  return nullptr;
}

void find_port_clues(const Incident& incident, const Job& job, Clues& clues) {
  std::map<std::string_view, std::vector<std::string>> mtus;
  for (const bool is_own : {true, false}) {
    const std::string& host = is_own ? incident.host : incident.peer;
    const Snapshot* snapshot = is_own || !host.empty() ? job.snapshot_of(host) : nullptr;
    const auto* port = port_in(snapshot, incident.record, is_own);
    if (port == nullptr) continue;
    const auto& [part, values] = *port;
    const std::string place = snapshot->label() + ' ' + part.name();
    if (const std::string state = values.text_of(setting::state);
        !state.empty() && state != "active")
      clues.add(Clue::port_inactive, fmt::format("{} is {} in its snapshot", place, state));
    if (values.text_of(setting::link) == "InfiniBand") clues.add(Clue::infiniband);
    for (const std::string_view name : {setting::mtu, setting::netdev_mtu})
      if (const std::string mtu = values.text_of(name); !mtu.empty()) mtus[name].push_back(mtu);
    const auto index = routable_gid_index(values);
    if (is_own && index && index != incident.record.number(Key::gid_index) &&
        (clues.found.contains(Clue::link_local) || incident.record.has(Key::gid_index)))
      clues.add(Clue::none, fmt::format("{} has a routable GID at index {}", place, *index));
  }
  for (const auto& [name, sizes] : mtus)
    if (sizes.size() == 2 && sizes[0] != sizes[1])
      clues.add(Clue::mtu_differs, fmt::format("the {} is {} on {} and {} on {}", name, sizes[0],
                                               incident.host, sizes[1], incident.peer));
}

void find_host_clues(const Incident& incident, const Job& job, Clues& clues) {
  for (const std::string& host : std::set{incident.host, incident.peer}) {
    if (host.empty()) continue;
    std::size_t count = 0;
    for (auto [at, end] = job.risen_counters.equal_range(short_name(host));
         at != end && count++ < 2; ++at)
      clues.add(Clue::none, fmt::format("on {} {}, {}", host, at->second.part.name(),
                                        describe_counters(at->second)));
  }
  const Snapshot* snapshot = job.snapshot_of(incident.host);
  if (snapshot == nullptr) return;
  if (const std::string limit = snapshot->text_of({}, setting::memlock);
      incident.stage == Stage::call && !limit.empty() && limit != "unlimited")
    clues.add(Clue::memlock_low, "its snapshot limits locked memory to " + limit);
  if (incident.stage > Stage::call) return;
  if (snapshot->text_of({}, setting::peer_memory) == "none")
    clues.add(Clue::none, "its snapshot shows no peer-memory module");
  for (const auto& [part, values] : snapshot->parts)
    if (const std::string acs = values.text_of(setting::acs); acs.starts_with("on")) {
      clues.add(Clue::none, fmt::format("above {}, ACS is {}", part.device, acs));
      break;
    }
}

}  // namespace

void add_spread(std::span<const Episode* const> alike, Clues& clues) {
  std::set<std::string> hosts;
  std::set<std::string> devices;
  for (const Episode* episode : alike) {
    for (const Incident* incident : episode->incidents) {
      hosts.insert(incident->host);
      devices.insert(incident->record.text(Key::device));
    }
  }
  hosts.erase("");
  if (hosts.size() < 2) return;
  clues.add(
      Clue::none,
      fmt::format(
          "{} hosts log the same ({}){}", hosts.size(), listed({hosts.begin(), hosts.end()}),
          devices.size() == 1 && !devices.begin()->empty() ? ", each on " + *devices.begin() : ""));
}

void Clues::add(Clue clue, std::string seen) {
  found.insert(clue);
  if (!seen.empty()) evidence.push_back(std::move(seen));
}

Clues find_clues(const Episode& episode, const Job& job, std::string_view common_host) {
  const Incident& incident = episode.first();
  Clues clues;
  clues.add(Clue::none);
  if (!common_host.empty() && incident.peer == common_host) clues.add(Clue::peer_is_common);
  if (!common_host.empty() && incident.host == common_host) clues.add(Clue::host_is_common);
  if (incident.stage == Stage::peer_silent || incident.symptom == Symptom::connect_failed)
    find_path_clues(incident, clues);
  if (incident.stage == Stage::call) find_call_clues(incident.record, clues);
  if (incident.record[Key::program] == "the kernel" || incident.record[Key::program] == "NVMe-oF")
    clues.add(Clue::in_kernel);
  if (job.uses_gpudirect &&
      (incident.stage == Stage::local_fault || incident.status() == 11U ||
       incident.symptom == Symptom::register_failed || incident.symptom == Symptom::iommu_fault))
    clues.add(Clue::gpudirect, "GPUDirect RDMA is in use");
  for (const Episode* effect : episode.effects) {
    const auto is_same_peer = [&](const Incident* it) {
      return it->symptom == Symptom::peer_closed && !it->peer.empty() && it->peer == incident.peer;
    };
    if (incident.stage == Stage::peer_silent &&
        std::ranges::any_of(effect->incidents, is_same_peer))
      clues.add(Clue::peer_closed, incident.peer + " closed its TCP connections too");
  }
  find_port_clues(incident, job, clues);
  find_host_clues(incident, job, clues);
  return clues;
}

}  // namespace fabscope::jobs
