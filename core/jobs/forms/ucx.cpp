// UCX. The errors that it reads from an adapter's own completion queue are that transport's.

#include "core/jobs/forms/forms.h"

namespace fabscope::jobs {

Forms ucx_forms() {
  using enum Symptom;
  static constexpr auto forms = std::to_array<LogForm>({
      {ignored, "UCX", "rror|exceeded", R"(_log\.c:\d+ (UCX \w+ )?{status:words})",
       "ib_log.c:9 Local protection error on", ""},
      {ignored, "UCX", "wqe[", R"(QP 0x\w+ wqe\[\d+\]:)", "RC QP 0x1a wqe[3]: SEND", ""},
      {completion, "UCX", "completion",
       R"((send|receive) completion(\[\d+\])? with error( on \S+)?: {status:words}( \[?qpn {qp} )"
       R"(wrid \w+ ?vendor_err {vendor})?)",
       "[n1:41 :0] ib_device.c:9 UCX ERROR send completion with error: remote access error [qpn "
       "0x1a wrid 0x3 vendor_err 0x88]",
       "host=n1, status=10, qp=0x1a, vendor=0x88"},
      {port_down, "UCX", "Async", "IB Async event on {device}: (port error on port {port})",
       "[n1:41 :0] ib_device.c:9 UCX ERROR IB Async event on ib_0: port error on port 1",
       "host=n1, device=ib_0"},
      {adapter_failed, "UCX", "Async", "IB Async event on {device}: (local catastrophic error)",
       "[n1:41 :0] ib_device.c:9 UCX ERROR IB Async event on ib_0: local catastrophic error on "
       "port 1",
       "host=n1, device=ib_0"},
      {access_violation, "UCX", "Async",
       "IB Async event on {device}: (local access violation work queue error( on QPN {qp})?|DCT "
       "access error)",
       "[n1:41 :0] ib_device.c:9 UCX ERROR IB Async event on ib_0: local access violation work "
       "queue error on QPN 0x1a",
       "host=n1, device=ib_0"},
      {invalid_request, "UCX", "Async",
       "IB Async event on {device}: (invalid request local work queue error( on QPN {qp})?)",
       "[n1:41 :0] ib_device.c:9 UCX ERROR IB Async event on ib_0: invalid request local work "
       "queue error on QPN 0x1a",
       "host=n1, device=ib_0"},
      {queue_failed, "UCX", "Async",
       "IB Async event on {device}: (CQ error|(local work queue|SRQ) catastrophic error( on QPN "
       "{qp})?)",
       "[n1:41 :0] ib_device.c:9 UCX ERROR IB Async event on ib_0: CQ error on CQ 0x5500",
       "host=n1, device=ib_0"},
      {fabric_changed, "UCX", "Async",
       "IB Async event on {device}: (port active|client reregistration|(GID table|LID|P_Key|SM) "
       "change)",
       "[n1:41 :0] ib_device.c:9 UCX ERROR IB Async event on ib_0: GID table change on port 1",
       "host=n1, device=ib_0"},
      {unreachable, "UCX", "ibv_create_ah",
       R"(ibv_create_ah\(dlid={peer_lid} sl=\d+ port={port} src_path_bits=\d+( dgid={peer_gid}( )"
       R"(flow_label=\w+)? sgid_index={gid_index})?[^)]*\)( for [\w ]+ on {device})? failed: )"
       "{error}",
       "[n1:41 :0] ib_device.c:9 UCX ERROR ibv_create_ah(dlid=49152 sl=0 port=1 src_path_bits=0 "
       "dgid=::ffff:192.0.2.2 sgid_index=3 traffic_class=0) for UD verbs connect on ib_0 "
       "failed: Connection timed out",
       "device=ib_0, peer_gid=::ffff:192.0.2.2, gid_index=3"},
      {register_failed, "UCX", "reg_mr|reg_dmabuf_mr",
       R"(ibv_(exp_)?reg_\w+\(address=[^)]*\) failed: {error})",
       "[n1:41 :0] ib_device.c:9 UCX ERROR ibv_reg_mr(address=0x7f00, length=4096, access=0xf) "
       "failed: Bad address",
       "host=n1, error=Bad address"},
      {detail, "UCX", "ulimit", R"(\(ulimit -l\) to 'unlimited' \(current: {value:\d+ kbytes}\))",
       "ibv_reg_mr(address=0x1) failed: Bad address. Please set max locked memory (ulimit -l) "
       "to 'unlimited' (current: 64 kbytes)",
       "value=64 kbytes"},
      {register_failed, "UCX", "failed",
       R"(failed to register (address )?\S+ (\S+ ){0,3}length \d+ on md\[\d+\]=[\w-]+: {error})",
       "[n1:41 :0] ucp_mm.c:9 UCX ERROR failed to register address 0x7f00 (host) length 64 on "
       "md[4]=ib_0: Input/output error",
       "host=n1, error=Input/output error"},
      {gpudirect, "UCX", "(cuda)|(rocm)", R"(\((cuda|rocm)\) length \d+ on md)",
       "[n1:41 :0] ucp_mm.c:9 0x7f00 (cuda) length 64 on md[4]=ib_0", "host=n1"},
      {create_failed, "UCX", "failed",
       R"((ibv_create_[cs]r?q\([^)]*\) failed|failed to create \w+ QP[^\n]*?( failed)?): {error})",
       "[n1:41 :0] ib_device.c:9 UCX ERROR ibv_create_cq(cqe=4096) failed: Cannot allocate "
       "memory",
       "error=Cannot allocate memory"},
      {register_failed, "UCX", "umem_reg", R"(\w+_umem_reg\([^)]*\)[\w ]* failed: {error})",
       "[n1:41 :0] ib_device.c:9 UCX ERROR devx_umem_reg() zero umem failed: Cannot allocate "
       "memory",
       "error=Cannot allocate memory"},
      {socket_failed, "UCX",
       "dest_addr=", R"(connect\(fd=\d+, dest_addr={peer:[\d.]+}:\d+\) failed: {error})",
       "[n1:41 :0] ib_device.c:9 UCX ERROR connect(fd=7, dest_addr=192.0.2.2:4100) failed: No "
       "route to host",
       "peer=192.0.2.2"},
      {peer_closed, "UCX", "reset", "Connection reset by remote peer",
       "[n1:41 :0] ib_device.c:9 UCX ERROR ep 0x7f00: error 'Connection reset by remote peer' "
       "on NULL lane will not be handled",
       "host=n1"},
      {transfer_timeout, "UCX", "Endpoint", "Endpoint timeout",
       "[n1:41 :0] ib_device.c:9 UCX ERROR ep 0x7f00: error 'Endpoint timeout' on "
       "rc_verbs/ib_0:1 will not be handled",
       "host=n1"},
      {create_failed, "UCX", "_create",
       R"(\w+_(obj_create|create_[cs]r?q)\([^)]*\) failed( on {device})?(, syndrome \w+)?: {error})",
       "[n1:41 :0] ib_device.c:9 UCX ERROR devx_obj_create(QP) failed, syndrome 0: Cannot "
       "allocate memory",
       "error=Cannot allocate memory"},
      {connect_failed, "UCX", "_obj_modify",
       R"(\w+_obj_modify\([^)]*\) failed( on {device})?(, syndrome \w+)?: {error})",
       "[n1:41 :0] ib_device.c:9 UCX ERROR devx_obj_modify(503) failed, syndrome 0x1a: Remote "
       "I/O error",
       "host=n1"},
      {bad_gid, "UCX", "ibv_query_gid",
       R"(ibv_query_gid\(dev={device} port={port} index={gid_index}\) failed: {error})",
       "[n1:41 :0] ib_device.c:9 UCX ERROR ibv_query_gid(dev=ib_0 port=1 index=3) failed: Invalid "
       "argument",
       "host=n1, device=ib_0, gid_index=3"},
      {no_device, "UCX", "select", "failed to select lane",
       "[n1:41 :0] ib_device.c:9 UCX ERROR failed to select lane for local device GPU0", "host=n1"},
      {peer_timeout, "UCX",
       "unhandled|Fatal:", R"(UD endpoint \w+ to \S+( \S+){0,3}: unhandled timeout error)",
       "[n1:41:0:41] ud_ep.c:9 Fatal: UD endpoint 0x5500 to <no debug data>: unhandled timeout "
       "error",
       "host=n1"},
      {no_device, "UCX", "messages|registered",
       "no (active messages|remote registered memory access) transport to",
       "[n1:41 :0] ib_device.c:9 UCX ERROR no active messages transport to <no debug data>: "
       "posix/memory - Destination is unreachable",
       "host=n1"},
      {no_transport, "UCX", "atomic", R"(no atomic operations on \w+ memory transport to)",
       "[n1:41 :0] select.c:9 UCX ERROR no atomic operations on registered memory transport to "
       "n2:40",
       "host=n1"},
      {rdma_unused, "UCX", "available",
       R"((network device|transport)s? '[^\n]*' (is|are) not available)",
       "[n1:41 :0] ucp_context.c:9 UCX WARN network device 'ib_9:1' is not available, please use",
       "host=n1"},
      {no_device, "UCX", "usable|pkey",
       "no usable transports/devices|there is no valid pkey to use|unable to find specified pkey",
       "[n1:41 :0] ucp_context.c:9 UCX ERROR no usable transports/devices (asked rc on all "
       "devices)",
       "host=n1"},
      {no_transport, "UCX", "ERROR",
       R"(ERROR (no [\w -]+ transport to|ep \w+: no remote ep address for lane)|Destination is unreachable)",
       "[n1:41 :0] select.c:9 UCX ERROR no auxiliary transport to n2:40", "host=n1",
       LogForm::Use::fallback},
      {gpu_pin_failed, "UCX", "GPUDirect", "Couldn't enable GPUDirect RDMA",
       "[n1:41 :0] ib_md.c:9 UCX ERROR ib_0: Couldn't enable GPUDirect RDMA. Please", "host=n1"},
      {gpu_call_failed, "UCX", "failed",
       R"(UCX ERROR (cu|cuda|hip)[A-Z]\w+\([^:]*\) failed: [\w ]+)",
       "[n1:41 :0] cuda_ipc_md.c:9 UCX ERROR cuIpcGetMemHandle(&key, ptr) failed: invalid argument",
       "host=n1"},
      {shared_memory, "UCX", "failed",
       R"(UCX ERROR (shm(get|at|_open)\(|open\(file_name=/proc/|process_vm_(read|write)v\()[^)]*\)[^:]*failed)"
       R"(([^\n:]*: {error})?)",
       "[n1:41 :0] mm_posix.c:9 UCX ERROR open(file_name=/proc/40/fd/9 flags=0x0) failed: "
       "Permission denied",
       "host=n1, error=Permission denied"},
      {socket_failed, "UCX", "failed",
       R"(UCX ERROR (bind|listen|accept|socket)\([^)]*\) failed: {error})",
       "[n1:41 :0] sock.c:9 UCX ERROR bind(fd=7 addr=0.0.0.0:4100) failed: Address already in use",
       "host=n1"},
      {peer_closed, "UCX", "failed", R"(UCX ERROR (recv|send)v?\([^)]*\) failed: {error})",
       "[n1:41 :0] sock.c:9 UCX ERROR recv(fd=7) failed: Connection reset by peer", "host=n1"},
      {crashed, "UCX", "Assertion",
       R"(\[{host}:\d+ ?:\w+(:\d+)?\] \w+\.(c|inl|h):\d+ Assertion `[^\n]*' failed)",
       "[n1:41:0:41] rc_ep.c:9 Assertion `ep->unsignaled == 0' failed", "host=n1"},
      {crashed, "UCX", "Caught", R"(Caught signal {code:11|7|4|8} \([\w ]+)",
       "[n1:41:0:41] Caught signal 11 (Segmentation fault: address not mapped)",
       "host=n1, code=11"},
  });
  return forms;
}

}  // namespace fabscope::jobs
