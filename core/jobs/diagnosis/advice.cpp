#include "core/jobs/diagnosis/advice.h"

#include <fmt/format.h>

namespace fabscope::jobs {
namespace {

/// How a program is told to do something else.
struct ProgramSettings {
  std::string_view program;
  std::string_view gid = "the program's GID index";
  std::string_view devices = "the program's choice of device";
  std::string_view timeout = "the queue pair's timeout";
  std::string_view no_gpudirect = "buffers in host memory";
  std::string_view rails = "devices of one rail only";
  std::string_view interface = "the program's settings";
  std::string_view debug = "the program's most detailed logging";
};

constexpr auto program_settings = std::to_array<ProgramSettings>({
    {""},
    {"NCCL", "NCCL_IB_GID_INDEX (from NCCL 2.21 on, leave it unset)", "NCCL_IB_HCA",
     "NCCL_IB_TIMEOUT", "NCCL_NET_GDR_LEVEL=0", "NCCL_CROSS_NIC=0", "NCCL_SOCKET_IFNAME",
     "NCCL_DEBUG=INFO"},
    {.program = "NCCL's caller", .debug = "NCCL_DEBUG=INFO"},
    {.program = "PyTorch", .debug = "NCCL_DEBUG=INFO"},
    {"UCX", "UCX_IB_GID_INDEX", "UCX_NET_DEVICES", "UCX_RC_TIMEOUT", "UCX_IB_GPU_DIRECT_RDMA=no",
     "one device in UCX_NET_DEVICES", "UCX_NET_DEVICES", "UCX_LOG_LEVEL=info"},
    {.program = "Open MPI",
     .gid = "btl_openib_gid_index",
     .devices = "btl_openib_if_include",
     .timeout = "btl_openib_ib_timeout"},
    {.program = "perftest",
     .gid = "the GID index (-x)",
     .devices = "the device (-d)",
     .timeout = "the timeout (-u)"},
    {.program = "NVSHMEM",
     .gid = "NVSHMEM_IB_GID_INDEX",
     .devices = "NVSHMEM_HCA_LIST",
     .interface = "NVSHMEM_BOOTSTRAP_UID_SOCK_IFNAME",
     .debug = "NVSHMEM_DEBUG=INFO"},
    {.program = "NIXL", .debug = "UCX_LOG_LEVEL=info"},
    {.program = "DeepEP", .gid = "NVSHMEM_IB_GID_INDEX", .devices = "NVSHMEM_HCA_LIST"},
    {.program = "Mooncake",
     .gid = "MC_GID_INDEX",
     .devices = "device_name",
     .rails = "MC_ENABLE_DEST_DEVICE_AFFINITY=1"},
});

std::string filled_in(std::string_view text, const Incident& incident) {
  const ProgramSettings* known =
      element_or_null(program_settings, incident.record[Key::program], &ProgramSettings::program);
  const ProgramSettings& settings = known == nullptr ? program_settings[0] : *known;
  const auto or_else = [](std::string_view name, std::string_view otherwise) {
    return name.empty() ? otherwise : name;
  };
  const Record& record = incident.record;
  return fmt::format(
      fmt::runtime(text), fmt::arg("host", or_else(incident.host, "this host")),
      fmt::arg("peer", or_else(incident.peer, "the peer")),
      fmt::arg("device", or_else(record[Key::device], "DEVICE")),
      fmt::arg("pci", or_else(record[Key::pci], "ADDRESS")), fmt::arg("gid", settings.gid),
      fmt::arg("devices", settings.devices), fmt::arg("timeout", settings.timeout),
      fmt::arg("no_gpudirect", settings.no_gpudirect), fmt::arg("rails", settings.rails),
      fmt::arg("interface", settings.interface), fmt::arg("debug", settings.debug));
}

}  // namespace

const Advice* find_advice(const Incident& incident, const Clues& clues) {
  for (const Advice& advice :
       incident.symptom == Symptom::completion ? completion_advice() : other_advice())
    if (advice.symptom == incident.symptom && clues.found.contains(advice.clue) &&
        (advice.status == 0 || advice.status == incident.status()))
      return &advice;
  return nullptr;
}

std::vector<std::string> write_advice(const Advice& advice, const Incident& incident) {
  std::vector<std::string> parts;
  if (!advice.meaning.empty()) parts.push_back("Meaning: " + filled_in(advice.meaning, incident));
  if (!advice.causes.empty()) {
    parts.emplace_back("Likeliest causes:");
    for (std::size_t place = 0; const std::string_view cause : split(advice.causes, '\n'))
      parts.push_back(fmt::format("{}. {}", ++place, filled_in(cause, incident)));
  }
  if (!advice.next.empty()) parts.push_back("Next: " + filled_in(advice.next, incident));
  return parts;
}

}  // namespace fabscope::jobs
