// libfabric, NIXL, NVSHMEM, Mooncake and SPDK.

#include "core/jobs/forms/forms.h"

namespace fabscope::jobs {

Forms middleware_forms() {
  using enum Symptom;
  static constexpr auto forms = std::to_array<LogForm>({
      {completion, "libfabric", "prov_err", R"(err: [\w /]+ \(\d+\), prov_err: {status:words})",
       "libfabric:40:ofi_rxm:cq:f():9<warn> fi_cq_readerr: err: Input/output error (5), "
       "prov_err: remote access error (10)",
       "status=10"},
      {provider_error, "libfabric", "OFI",
       R"(OFI (poll|read|send\w*) failed \([^)]*\)|NET/OFI Request (\w+ )?completed with error[^\n]*)",
       "MPIDI_OFI_handle_cq_error(9): OFI poll failed (ofi_events.c:9:f:Input/output error)", "",
       LogForm::Use::fallback},
      {register_failed, "libfabric", "NET/OFI",
       R"(NET/OFI Unable to register memory[\s\S]{0,80}?(Error|ERROR): {error})",
       "n1:30:39 [0] f:9 NCCL WARN NET/OFI Unable to register memory (type = 2) for device 0. "
       "RC: -14, Error: Bad address",
       "host=n1, error=Bad address"},
      {no_provider, "libfabric", "NET/OFI",
       R"(NET/OFI (Couldn't (open|allocate|enable|bind) [\w -]{1,40}\. RC: -\d+, ERROR: {error}|)"
       R"(Creating new endpoint for domain \w+ failed: {error}))",
       "n1:30:39 [0] f:9 NCCL WARN NET/OFI Couldn't open CQ. RC: -22, ERROR: Invalid argument",
       "host=n1, error=Invalid argument"},

      {peer_closed, "NIXL", "NIXL_ERR_", "NIXL_ERR_REMOTE_DISCONNECT",
       "nixlRemoteDisconnectError: NIXL_ERR_REMOTE_DISCONNECT", ""},
      {aborted, "NIXL", "NIXL_ERR_", "NIXL_ERR_BACKEND", "nixlBackendError: NIXL_ERR_BACKEND", ""},

      {connect_failed, "NVSHMEM", "mlx5dv_devx_obj_modify",
       R"((non-zero status: \d+ )?Error in mlx5dv_devx_obj_modify for \w+ with syndrome {code})",
       "ibgda.cpp:9: non-zero status: 121 Error in mlx5dv_devx_obj_modify for INIT2RTR_QP with "
       "syndrome 1a2b3c",
       "code=1a2b3c"},
      {connect_failed, "NVSHMEM", "ibv_modify_qp|Unable",
       R"(non-zero status: \d+ ibv_modify_qp failed|NULL value Unable to create ah)",
       "ibrc.cpp:9: non-zero status: 22 ibv_modify_qp failed", ""},
      {completion, "NVSHMEM", "ibv_poll_cq", "ibv_poll_cq failed, status: {status}",
       "ibrc.cpp:9: non-zero status: 5 ibv_poll_cq failed, status: 12", "status=12"},
      {register_failed, "NVSHMEM", "registration",
       R"(mem registration failed(\. Reason: {error})?)",
       "ib_common.cpp:9: NULL value mem registration failed. Reason: Bad address",
       "error=Bad address"},
      {gpu_pin_failed, "NVSHMEM", "nv_peer_mem", "neither nv_peer_mem, or nvidia_peermem detected",
       "ibrc.cpp:9: neither nv_peer_mem, or nvidia_peermem detected. Skipping transport.", ""},
      {no_gpu_transport, "NVSHMEM", "failed", R"(init failed for (remote )?transport: \w+)",
       "transport.cpp:9: init failed for transport: IBGDA", ""},
      {socket_failed, "NVSHMEM", "bootstrap|Bootstrap",
       R"(non-zero status: -?\d+ [Bb]ootstrap\w*( failed)?)",
       "init.cu:9: non-zero status: 7 bootstrap_init failed", ""},
      {transfer_timeout, "DeepEP", "DeepEP",
       R"(DeepEP ([\w ]+ timeout|timeout check failed|error: (CPU recv )?timeout))",
       "DeepEP dispatch NVL receiver timeout, channel: 3, RDMA: 1", ""},
      {aborted, "NVSHMEM", "non-zero|nvshmem",
       R"(\w+\.(cpp|cu|h):\d+: non-zero status: -?\d+[^\n]*|aborting due to error in nvshmem\w+)",
       "init.cu:9: non-zero status: 7 nvshmem setup connections failed", "",
       LogForm::Use::fallback},
      {completion, "Mooncake", "local_nic:",
       R"(Process failed for slice \([^)]*local_nic: {device}, peer_nic: )"
       R"({peer:[\w.-]+}(:\d+)?@{peer_device}[^)]*\): {status:words})",
       "E0304 08:11:02.1 40 worker_pool.cpp:9] Worker: Process failed for slice (opcode: 0, "
       "source_addr: 0x7f00, length: 4096, dest_addr: 0x7e00, local_nic: ib_0, peer_nic: "
       "192.0.2.2:1234@ib_1, dest_rkey: 7, retry_cnt: 0): transport retry counter exceeded",
       "device=ib_0, peer=192.0.2.2, peer_device=ib_1, status=12"},
      {unreachable, "Mooncake", "RTR",
       "Failed to modify QP to RTR, check mtu, gid, peer lid, peer qp num: {error:Connection "
       "timed out|Network is unreachable|No route to host}",
       "Failed to modify QP to RTR, check mtu, gid, peer lid, peer qp num: Connection timed out "
       "[110]",
       "error=Connection timed out"},
      {connect_failed, "Mooncake", "RTR",
       "Failed to modify QP to RTR, check mtu, gid, peer lid, peer qp num(: {error})?",
       "Failed to modify QP to RTR, check mtu, gid, peer lid, peer qp num: Invalid argument [22]",
       "error=Invalid argument"},
      {register_failed, "Mooncake", "Failed", R"(Failed to register memory 0x\w+: {error})",
       "rdma_context.cpp:9] Failed to register memory 0x7f00: Bad address [14]",
       "error=Bad address"},
      {create_failed, "Mooncake", "Failed", "Failed to create (QP|completion queue): {error}",
       "rdma_endpoint.cpp:9] Failed to create QP: Cannot allocate memory [12]",
       "error=Cannot allocate memory"},
      {no_device, "Mooncake", "RNIC|matched", "No available RNIC|No matched device found",
       "rdma_transport.cpp:9] RdmaTransport: No available RNIC", ""},
      {transfer_timeout, "Mooncake", "Failed|failed",
       R"(Failed to complete transfers after \d+ seconds|Transfer failed for (task|batch))",
       "transfer_task.cpp:9] Failed to complete transfers after 60 seconds for batch 7", ""},
      {access_violation, "Mooncake", "async",
       "context async event local access violation work queue error for context {device}",
       "Worker: Received context async event local access violation work queue error for "
       "context ib_0",
       "device=ib_0"},
      {port_down, "Mooncake", "async", "context async event port error for context {device}",
       "Worker: Received context async event port error for context ib_0", "device=ib_0"},
      {completion, "SPDK", "rror",
       R"((WC error|Error on CQ)[^\n]*status: \({status}\): ?{status:words}?)",
       "nvme_rdma.c:9:f: *ERROR*: WC error, qp state 3, request 0x7 type 1, status: (12): "
       "transport retry counter exceeded",
       "status=12"},
      {completion, "SPDK", "error",
       R"(CQ error on [^\n]*Request \w+ \({status}\): ?{status:words}?)",
       "rdma.c:9:f: *WARNING*: CQ error on CQ 0x55, Request 0x7 (4): local protection error",
       "status=4"},
      {rejected, "SPDK", "RDMA_CM_EVENT_",
       R"(but received RDMA_CM_EVENT_REJECTED \(\d+\) from CM event channel \(status = {code}\))",
       "Expected RDMA_CM_EVENT_ESTABLISHED but received RDMA_CM_EVENT_REJECTED (8) from CM "
       "event channel (status = 8)",
       "code=8"},
      {connection_failed, "SPDK", "error|rqpair",
       R"(RDMA connect error( -\d+)?|(Failed|Unable) to connect (the )?rqpair)",
       "nvme_rdma.c:9:f: *ERROR*: RDMA connect error -74", ""},
      {unreachable, "SPDK", "resolution", "RDMA (address|route) resolution error",
       "nvme_rdma.c:9:f: *ERROR*: RDMA address resolution error", ""},
      {queue_failed, "SPDK", "rqpair", "Fatal event received for rqpair",
       "rdma.c:9:f: *ERROR*: Fatal event received for rqpair 0x55", ""},
      {adapter_failed, "SPDK", "Fatal", R"(Device Fatal event\[[\w ]+\] received on {device})",
       "*ERROR*: Device Fatal event[local catastrophic error] received on ib_0. device: 0x55",
       "device=ib_0"},
      {peer_closed, "SPDK", "error", R"(CQ transport error -\d+ \({error}\))",
       "nvme_qpair.c:9:f: *ERROR*: CQ transport error -6 (No such device or address) on qpair "
       "id 1",
       "error=No such device or address"},
  });
  return forms;
}

}  // namespace fabscope::jobs
