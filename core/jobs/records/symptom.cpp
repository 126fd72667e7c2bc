#include "core/jobs/records/symptom.h"

#include "core/base/bytes.h"
#include "core/base/lookup.h"
#include "core/trace/values.h"

namespace fabscope::jobs {
namespace {

constexpr auto symptom_table = std::to_array<SymptomInfo>({
    {Symptom::ignored, "ignored", Stage::context, Family::none, ""},
    {Symptom::detail, "detail", Stage::context, Family::none, ""},
    {Symptom::identity, "identity", Stage::context, Family::none, ""},
    {Symptom::gpudirect, "gpudirect", Stage::context, Family::none, ""},
    {Symptom::setting, "setting", Stage::context, Family::none, ""},
    {Symptom::port_down, "port-down", Stage::hardware, Family::port, "a port error"},
    {Symptom::adapter_failed, "adapter-failed", Stage::hardware, Family::adapter,
     "a failure of the adapter or its firmware"},
    {Symptom::driver_failed, "driver-failed", Stage::hardware, Family::adapter,
     "a driver that could not start its adapter"},
    {Symptom::command_timeout, "command-timeout", Stage::hardware, Family::adapter,
     "a command that the firmware never answered"},
    {Symptom::overheated, "overheated", Stage::hardware, Family::adapter, "an overheated adapter"},
    {Symptom::pcie_error, "pcie-error", Stage::hardware, Family::pcie, "an uncorrected PCIe error"},
    {Symptom::iommu_fault, "iommu-fault", Stage::hardware, Family::pcie, "an IOMMU fault"},
    {Symptom::gpu_lost, "gpu-lost", Stage::hardware, Family::gpu, "a GPU that fell off the bus"},
    {Symptom::gpu_memory_error, "gpu-memory-error", Stage::hardware, Family::gpu,
     "an uncorrected error in GPU memory"},
    {Symptom::gpu_link_error, "gpu-link-error", Stage::hardware, Family::gpu, "an NVLink error"},
    {Symptom::gpu_fault, "gpu-fault", Stage::hardware, Family::gpu, "a GPU fault"},
    {Symptom::host_lost, "host-lost", Stage::hardware, Family::process, "a host that failed"},
    {Symptom::gpu_program_fault, "gpu-program-fault", Stage::process, Family::gpu,
     "a fault in a GPU program"},
    {Symptom::gpu_out_of_memory, "gpu-out-of-memory", Stage::process, Family::process,
     "a process out of GPU memory"},
    {Symptom::out_of_memory, "out-of-memory", Stage::process, Family::process,
     "a process killed for lack of memory"},
    {Symptom::killed, "killed", Stage::process, Family::process, "a process that was killed"},
    {Symptom::crashed, "crashed", Stage::process, Family::process, "a process that crashed"},
    {Symptom::time_limit, "time-limit", Stage::process, Family::process, "a job at its time limit"},
    {Symptom::completion, "completion", Stage::local_fault, Family::completion,
     "an error completion"},
    {Symptom::access_violation, "access-violation", Stage::local_fault, Family::queue,
     "an access violation by a peer's request"},
    {Symptom::invalid_request, "invalid-request", Stage::local_fault, Family::queue,
     "an invalid request from a peer"},
    {Symptom::queue_failed, "queue-failed", Stage::local_fault, Family::queue, "a queue in error"},
    {Symptom::transmit_timeout, "transmit-timeout", Stage::local_fault, Family::queue,
     "a send queue that stopped"},
    {Symptom::command_failed, "command-failed", Stage::command, Family::call,
     "a failed firmware command"},
    {Symptom::memory_key_failed, "memory-key-failed", Stage::command, Family::call,
     "a failed command that registers memory"},
    {Symptom::gpu_pin_failed, "gpu-pin-failed", Stage::command, Family::call,
     "a failure to pin GPU memory"},
    {Symptom::register_failed, "register-failed", Stage::call, Family::call,
     "a failure to register memory"},
    {Symptom::create_failed, "create-failed", Stage::call, Family::call,
     "a failure to create a queue"},
    {Symptom::connect_failed, "connect-failed", Stage::call, Family::call,
     "a failure to connect a queue pair"},
    {Symptom::call_failed, "call-failed", Stage::call, Family::call, "a failed call"},
    {Symptom::gpu_call_failed, "gpu-call-failed", Stage::call, Family::call,
     "a failed call to the GPU"},
    {Symptom::ranks_disagree, "ranks-disagree", Stage::call, Family::call,
     "ranks that do not fit together"},
    {Symptom::listen_failed, "listen-failed", Stage::call, Family::call,
     "an address that the connection manager cannot use"},
    {Symptom::library_mismatch, "library-mismatch", Stage::call, Family::call,
     "a provider library that does not fit the kernel's driver"},
    {Symptom::no_device, "no-device", Stage::call, Family::call, "a missing RDMA device"},
    {Symptom::no_provider, "no-provider", Stage::call, Family::call,
     "a libfabric provider that is missing or cannot start"},
    {Symptom::provider_refused, "provider-refused", Stage::call, Family::call,
     "an operation that the provider refused"},
    {Symptom::no_context, "no-context", Stage::call, Family::call,
     "an adapter that PSM could not open"},
    {Symptom::bad_gid, "bad-gid", Stage::call, Family::call, "a GID that could not be read"},
    {Symptom::bad_topology, "bad-topology", Stage::call, Family::call,
     "an adapter that is missing from NCCL's topology"},
    {Symptom::port_inactive, "port-inactive", Stage::call, Family::port,
     "a port that is not active"},
    {Symptom::link_mismatch, "link-mismatch", Stage::call, Family::call, "a mix of link layers"},
    {Symptom::mtu_mismatch, "mtu-mismatch", Stage::call, Family::peer,
     "a path that large packets do not pass"},
    {Symptom::no_peer_details, "no-peer-details", Stage::call, Family::call,
     "a peer whose addresses never arrived"},
    {Symptom::shared_memory, "shared-memory", Stage::call, Family::call,
     "a failure to get shared memory"},
    {Symptom::rejected, "rejected", Stage::refused_by_peer, Family::peer,
     "a connection that the peer rejected"},
    {Symptom::unreachable, "unreachable", Stage::peer_silent, Family::peer,
     "a peer that cannot be reached"},
    {Symptom::peer_timeout, "peer-timeout", Stage::peer_silent, Family::peer,
     "a peer that stopped answering"},
    {Symptom::provider_error, "provider-error", Stage::peer_silent, Family::peer,
     "a transfer that the provider gave up"},
    {Symptom::socket_failed, "socket-failed", Stage::socket, Family::peer,
     "a TCP connection that could not be made"},
    {Symptom::connection_failed, "connection-failed", Stage::socket, Family::peer,
     "an RDMA connection that could not be made"},
    {Symptom::peer_closed, "peer-closed", Stage::socket, Family::peer,
     "a connection that the peer closed"},
    // Any failure to connect ends in this.
    {Symptom::no_transport, "no-transport", Stage::stalled, Family::peer,
     "two ranks with no transport between them"},
    {Symptom::collective_timeout, "collective-timeout", Stage::stalled, Family::stall,
     "a collective that timed out"},
    {Symptom::transfer_timeout, "transfer-timeout", Stage::stalled, Family::stall,
     "a transfer that did not complete"},
    {Symptom::remote_error, "remote-error", Stage::aborted, Family::stall, "an abort"},
    {Symptom::aborted, "aborted", Stage::aborted, Family::stall, "an abort"},
    {Symptom::failover, "failover", Stage::remark, Family::suspect,
     "an error completion that the program tried to survive"},
    {Symptom::rdma_unused, "rdma-unused", Stage::remark, Family::suspect,
     "an RDMA device that is not used"},
    {Symptom::no_gpu_transport, "no-gpu-transport", Stage::remark, Family::suspect,
     "a transport for GPUs that could not start"},
    {Symptom::setting_missing, "setting-missing", Stage::remark, Family::suspect,
     "a setting that the program asks for"},
    {Symptom::memlock_low, "memlock-low", Stage::remark, Family::suspect,
     "a low limit on locked memory"},
    {Symptom::slot_power, "slot-power", Stage::remark, Family::suspect,
     "a PCIe slot with too little power"},
    {Symptom::stale_pin, "stale-pin", Stage::remark, Family::suspect,
     "a callback for GPU memory that was already released"},
    {Symptom::pcie_corrected, "pcie-corrected", Stage::remark, Family::recovered,
     "a corrected PCIe error"},
    {Symptom::gpu_notice, "gpu-notice", Stage::remark, Family::recovered,
     "a GPU event that needs no immediate action"},
    {Symptom::fabric_changed, "fabric-changed", Stage::remark, Family::recovered,
     "a change of the port's state or addresses"},
    {Symptom::harmless, "harmless", Stage::remark, Family::harmless,
     "a message that its maintainers call harmless"},
});
static_assert(symptom_table.size() == raw(Symptom::harmless) + 1U);
static_assert(std::ranges::is_sorted(symptom_table, {}, &SymptomInfo::symptom));

}  // namespace

const SymptomInfo& info_of(Symptom symptom) { return symptom_table[raw(symptom)]; }

std::optional<Symptom> symptom_named(std::string_view name) {
  const SymptomInfo* info = element_or_null(symptom_table, name, &SymptomInfo::name);
  return info == nullptr ? std::nullopt : std::optional(info->symptom);
}

Stage stage_of(Symptom symptom, std::optional<std::uint64_t> status) {
  if (symptom != Symptom::completion) return info_of(symptom).stage;
  if (!status) return Stage::command;
  // A local fault silences its queue pair, and the peer then runs out of retries.
  switch (*status) {
    case 5: return Stage::flush;
    case 7:
    case 9:
    case 10:
    case 11:
    case 16: return Stage::refused_by_peer;
    case 13: return Stage::peer_not_ready;
    case 12: return Stage::peer_silent;
    default: return Stage::local_fault;
  }
}

std::optional<unsigned> cause_rank(Stage stage) {
  return stage < Stage::flush ? std::optional<unsigned>(raw(stage)) : std::nullopt;
}

}  // namespace fabscope::jobs
