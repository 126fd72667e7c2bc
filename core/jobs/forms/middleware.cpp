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

      {provider_error, "libfabric", "_error",
       R"((efa|rxr)_\w+_error\(\):\d+<warn> [^\n]*err: -?\d+[^\n]*)",
       "libfabric:40:1::efa:cq:efa_rdm_txe_handle_error():9<warn> err: 103, message: Unresponsive "
       "remote (13)",
       ""},
      {rejected, "libfabric", "fi_eq_readerr", "fi_eq_readerr: err: Connection refused",
       "libfabric:40:ofi_rxm:ep_ctrl:f():9<warn> fi_eq_readerr: err: Connection refused (111)", ""},
      {connection_failed, "libfabric", "fi_eq_readerr", "fi_eq_readerr: err: {error}",
       "libfabric:40:ofi_rxm:ep_ctrl:f():9<warn> fi_eq_readerr: err: No route to host (113)", ""},
      // NCCL goes on with its own transports, or says that it has none.
      {rdma_unused, "libfabric", "NET/OFI",
       R"(NET/OFI (aws-ofi-nccl initialization failed|Failed to initialize \w+ protocol|Only EFA provider )"
       "is supported|Unable to find a protocol that worked|Couldn't find any optimal provider)",
       "n1:30:39 [0] f:9 NCCL WARN NET/OFI aws-ofi-nccl initialization failed", "host=n1"},
      {command_failed, "the kernel", "comp_status",
       R"(Failed to process command \w+ \(opcode \d+\) comp_status \d+ err -{code})",
       "infiniband efa_0: Failed to process command REG_MR (opcode 7) comp_status 7 err -22",
       "device=efa_0"},

      {peer_closed, "NIXL", "NIXL_ERR_", "NIXL_ERR_REMOTE_DISCONNECT",
       "nixlRemoteDisconnectError: NIXL_ERR_REMOTE_DISCONNECT", ""},
      {aborted, "NIXL", "NIXL_ERR_", "NIXL_ERR_BACKEND", "nixlBackendError: NIXL_ERR_BACKEND", ""},

      {connect_failed, "NVSHMEM", "mlx5dv_devx_obj_modify",
       R"((non-zero status: \d+ )?Error in mlx5dv_devx_obj_modify for \w+ with syndrome {code})",
       "ibgda.cpp:9: non-zero status: 121 Error in mlx5dv_devx_obj_modify for INIT2RTR_QP with "
       "syndrome 1a2b3c",
       "code=1a2b3c"},
      {unreachable, "NVSHMEM", "ibv_modify_qp",
       "non-zero status: (110|101|113) ibv_modify_qp failed",
       "ibrc.cpp:9: non-zero status: 110 ibv_modify_qp failed", ""},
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
      {no_gpu_transport, "NVSHMEM", "enumerated|IoMemory|cannot",
       R"(device {device} (is not enumerated as an \w+ device|cannot allocate buffer on the specified memory )"
       "type)|cudaHostRegister with IoMemory failed",
       "WARN: device ib_0 cannot allocate buffer on the specified memory type. Skipping...",
       "device=ib_0"},
      {no_device, "NVSHMEM", "failed|NICs|Unable",
       R"(\bget_device_list failed|No NICs were assigned to our PE|Unable to initialize any transports)",
       "ibrc.cpp:9: NULL value get_device_list failed", ""},
      {no_transport, "NVSHMEM", "accessible|failed",
       R"(Peer GPU \d+ is not accessible|building transport map failed)",
       "topo.cpp:9: [GPU 1] Peer GPU 0 is not accessible, exiting ...", ""},
      {gpu_call_failed, "NVSHMEM", "non-zero", R"(non-zero status: \d+ cu(da)?[A-Z]\w+ failed)",
       "mem_heap.cpp:9: non-zero status: 2 cuMemCreate failed", ""},
      {socket_failed, "NVSHMEM", "bootstrap|Bootstrap",
       R"(non-zero status: -?\d+ [Bb]ootstrap\w*( failed)?)",
       "init.cu:9: non-zero status: 7 bootstrap_init failed", ""},
      {transfer_timeout, "DeepEP", "DeepEP",
       R"(DeepEP ([\w ]+ timeout|timeout check failed|error: (CPU recv )?timeout))",
       "DeepEP dispatch NVL receiver timeout, channel: 3, RDMA: 1", ""},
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
      {bad_gid, "Mooncake", "suitable|MC_GID_INDEX",
       "No suitable GID found on {device}|GID is NULL, please check",
       "rdma_context.cpp:9] No suitable GID found on ib_0/1", "device=ib_0"},
      {rdma_unused, "Mooncake", "rdma_context.cpp|rdma_transport.cpp|topology.cpp",
       R"(\] (Device {device} (port not active|is not active|has no active ports)|Disable device {device}))",
       "rdma_transport.cpp:9] Disable device ib_0", "device=ib_0"},
      {socket_failed, "Mooncake", "ShakePlugin:|StoragePlugin:",
       R"(SocketHandShakePlugin: (connect\(\) ?{peer:[\w.-]+}|bind \(port|failed to get IP address)[^\n]*|)"
       R"((Etcd|Redis)StoragePlugin: unable to (connect|[^\n]*(connections to all|deadline exceeded))[^\n]*)",
       "transfer_metadata_plugin.cpp:9] SocketHandShakePlugin: connect()192.0.2.2:4100: Connection "
       "refused [111]",
       "peer=192.0.2.2"},
      {no_peer_details, "Mooncake", "Failed|Cannot|found|mismatch",
       R"(Failed to retrieve segment descriptor|Cannot (get target segment description|reload target segment)|)"
       R"(Peer NIC \S+ not found in|received packet mismatch)",
       "transfer_metadata.cpp:9] Failed to retrieve segment descriptor, name n2:4100", ""},
      {aborted, "Mooncake", "Cannot|cannot",
       R"(Worker: Cannot make connection for endpoint|RdmaTransport: cannot \w+[\w ]*)",
       "worker_pool.cpp:9] Worker: Cannot make connection for endpoint: n2@ib_0", ""},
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
      {peer_closed, "SPDK", "error", R"(CQ transport error -\d+( \({error}\))?)",
       "nvme_qpair.c:9:f: *ERROR*: CQ transport error -6 (No such device or address) on qpair "
       "id 1",
       "error=No such device or address"},
      {peer_timeout, "SPDK", "timeout",
       R"(Disconnecting host \S+ from subsystem \S+ due to keep alive timeout)",
       "Disconnecting host nqn.a from subsystem nqn.b due to keep alive timeout.", ""},
      {no_device, "Mooncake", "Failed", R"(Failed to open device {device} on port)",
       "rdma_context.cpp:9] Failed to open device ib_0 on port 1 with GID 0", "device=ib_0"},
      {aborted, "SPDK", "Failed", "Failed to initialize nvmf_rdma_qpair",
       "rdma.c:9:f: *ERROR*: Failed to initialize nvmf_rdma_qpair with qpair=0x55", ""},
  });
  return forms;
}

}  // namespace fabscope::jobs
