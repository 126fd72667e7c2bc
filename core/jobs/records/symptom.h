#pragma once

// What a line of a log tells of, whichever program wrote it.

#include <cstdint>
#include <optional>
#include <string_view>

namespace fabscope::jobs {

/// `symptom.cpp` has a row for each, in this order.
enum class Symptom : std::uint8_t {
  ignored,
  detail,
  identity,
  gpudirect,
  setting,

  port_down,
  adapter_failed,
  driver_failed,
  command_timeout,
  overheated,
  pcie_error,
  iommu_fault,
  gpu_lost,
  gpu_memory_error,
  gpu_link_error,
  gpu_fault,
  host_lost,

  gpu_program_fault,
  gpu_out_of_memory,
  out_of_memory,
  killed,
  crashed,
  time_limit,

  completion,
  access_violation,
  invalid_request,
  queue_failed,
  transmit_timeout,

  command_failed,
  memory_key_failed,
  gpu_pin_failed,
  register_failed,
  create_failed,
  connect_failed,
  call_failed,
  gpu_call_failed,
  ranks_disagree,
  listen_failed,
  library_mismatch,
  no_device,
  no_provider,
  provider_refused,
  no_context,
  bad_gid,
  bad_topology,
  port_inactive,
  link_mismatch,
  mtu_mismatch,
  no_peer_details,
  shared_memory,

  rejected,
  unreachable,
  peer_timeout,

  provider_error,
  socket_failed,
  connection_failed,
  peer_closed,
  no_transport,
  collective_timeout,
  transfer_timeout,
  remote_error,
  aborted,

  failover,
  rdma_unused,
  no_gpu_transport,
  setting_missing,
  memlock_low,
  slot_power,
  stale_pin,
  pcie_corrected,
  gpu_notice,
  fabric_changed,
  harmless,
};

/// How far down the chain of causes a failure is. It can cause only those of later stages.
enum class Stage : std::uint8_t {
  hardware,
  process,
  local_fault,
  command,  ///< In the kernel, on behalf of a call.
  call,
  refused_by_peer,
  peer_not_ready,
  peer_silent,
  // These follow almost any failure, and tell little of it.
  flush,
  socket,
  stalled,
  aborted,
  // These are no failures.
  remark,
  context,
};

/// Which rule reports a symptom.
enum class Family : std::uint8_t {
  port,
  adapter,
  pcie,
  gpu,
  process,
  completion,
  queue,
  call,
  peer,
  stall,
  suspect,
  recovered,
  harmless,
  none,
};

struct SymptomInfo {
  Symptom symptom;
  std::string_view name;  ///< Of its events.
  Stage stage;
  Family family;
  std::string_view summary;  ///< A noun phrase.
};

[[nodiscard]] const SymptomInfo& info_of(Symptom symptom);
[[nodiscard]] std::optional<Symptom> symptom_named(std::string_view name);
/// That of a completion depends on its status.
[[nodiscard]] Stage stage_of(Symptom symptom, std::optional<std::uint64_t> status);
/// For `RecordTraits`.
[[nodiscard]] std::optional<unsigned> cause_rank(Stage stage);

}  // namespace fabscope::jobs
