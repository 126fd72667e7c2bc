// Open MPI. A help message is a paragraph, and then a line for each of its details.

#include "core/jobs/forms/forms.h"

namespace fabscope::jobs {

Forms open_mpi_forms() {
  using enum Symptom;
  static constexpr auto forms = std::to_array<LogForm>({
      {completion, "Open MPI", "polling",
       R"((from {host} to: {peer} )?error polling \w+ CQ with status [A-Z_\s]+status number )"
       R"({status}( for wr_id \w+ opcode -?\d+ vendor error {vendor})?)",
       "[[7,1],3][btl_openib_component.c:9:handle_wc] from n1 to: n2 error polling LP CQ with "
       "status RETRY EXCEEDED ERROR status number 12 for wr_id 1a opcode 0  vendor error 129 "
       "qp_idx 3",
       "host=n1, peer=n2, status=12, vendor=129"},
      {completion, "Open MPI", "InfiniBand",
       "The {status:InfiniBand retry count} between two MPI processes has been exceeded",
       "The InfiniBand retry count between two MPI processes has been\nexceeded.", "status=12",
       LogForm::Use::lead_in},
      {register_failed, "Open MPI", "OpenFabrics",
       "BTL failed to initialize while trying to allocate some locked memory",
       "The OpenFabrics (openib) BTL failed to initialize while trying to\nallocate some locked "
       "memory.",
       ""},
      {create_failed, "Open MPI", "OpenFabrics",
       "BTL failed to initialize while trying to create an internal queue",
       "The OpenFabrics (openib) BTL failed to initialize while trying to\ncreate an internal "
       "queue.",
       ""},
      {no_device, "Open MPI", "OpenFabrics",
       "Open MPI failed to (open|query) an OpenFabrics device",
       "Open MPI failed to open an OpenFabrics device.", ""},
      {queue_failed, "Open MPI", "polling", R"(error polling \w+ CQ with -\d+ errno says {error})",
       "[btl_openib_component.c:9:poll_device] error polling HP CQ with -2 errno says Bad "
       "address",
       "error=Bad address"},
      {rdma_unused, "Open MPI", "OpenFabrics",
       "There was an error initializing an OpenFabrics device|No OpenFabrics connection schemes "
       "reported|OpenFabrics device found, but there are no active ports",
       "WARNING: There was an error initializing an OpenFabrics device.", ""},
      {queue_failed, "Open MPI", "OpenFabrics",
       "The OpenFabrics stack has reported a network error event",
       "The OpenFabrics stack has reported a network error event.", ""},
      {mtu_mismatch, "Open MPI", "MTU|UDP",
       "The MTU does not match on local and remote hosts|small UDP messages seem to flow "
       R"(between the \w+, but large UDP messages do not)",
       "The MTU does not match on local and remote hosts.", ""},
      {unreachable, "Open MPI", "unable|failed",
       "BTL was unable to establish any connectivity|Open MPI failed to find a route to a peer "
       "IP address",
       "WARNING: Open MPI failed to find a route to a peer IP address via a", ""},
      {no_transport, "Open MPI", "unable",
       "At least one pair of MPI processes are unable to reach each other",
       "At least one pair of MPI processes are unable to reach each other for", ""},
      {no_transport, "Open MPI", "ucp_ep_create|proc:",
       R"((ucp_ep_create(\(proc=\d+\))? failed:|Failed to connect to proc: \d+,) Destination is unreachable)",
       "[n1:41] pml_ucx.c:9  Error: ucp_ep_create(proc=3) failed: Destination is unreachable",
       "host=n1"},
      {no_transport, "Open MPI", "cannot|components|failed",
       R"(PML \w+ cannot be selected|No components were able to be opened in the (pml|btl|mtl|spml) framework|)"
       "PML add procs failed",
       "[n1:41] PML ucx cannot be selected", "host=n1"},
      {no_peer_details, "Open MPI", "selected",
       R"(selected pml \w+, but peer \S+ on \S+ selected pml \w+)",
       "[n1:41] [[7,1],0] selected pml ob1, but peer [[7,1],1] on n2 selected pml ucx", "host=n1"},
      {no_provider, "Open MPI", "failed", R"(Open MPI failed an OFI Libfabric library call \(\w+)",
       "Open MPI failed an OFI Libfabric library call (fi_domain).  This is highly", ""},
      {link_mismatch, "Open MPI", "OpenFabrics",
       "detected two different OpenFabrics transport types",
       "Open MPI detected two different OpenFabrics transport types in the same", ""},
      {memlock_low, "Open MPI", "OpenFabrics",
       "OpenFabrics subsystem is configured to only allow registering part of your physical memory",
       "WARNING: It appears that your OpenFabrics subsystem is configured to only\nallow "
       "registering part "
       "of your physical memory.",
       ""},
      {rdma_unused, "Open MPI", "infiniband|unable",
       "infiniband ports on a device are not used by default|messaging module was unable to find "
       "any "
       "relevant network interfaces",
       "By default, for Open MPI 4.0 and later, infiniband ports on a device\nare not used by "
       "default.",
       ""},
      {socket_failed, "Open MPI", "btl_tcp",
       R"(connect\(\) to {peer:[\d.]+}(:\d+)? failed: {error})",
       "[n1][[7,1],0][btl_tcp_endpoint.c:9:f] connect() to 192.0.2.2 failed: No route to host "
       "(113)",
       "host=n1, peer=192.0.2.2"},
      {peer_closed, "Open MPI", "btl_tcp",
       "mca_btl_tcp_frag_(recv|send): (read|write)v failed: {error}",
       "mca_btl_tcp_frag_recv: readv failed: Connection reset by peer (104)", ""},
      {crashed, "Open MPI", "Signal:",
       R"(Signal: (Segmentation fault|Bus error|Illegal instruction|Floating point exception) \({code}\))",
       "[n1:41] Signal: Segmentation fault (11)", "host=n1, code=11"},
      {no_peer_details, "Open MPI", "pml_ucx",
       R"(pml_ucx\.c:\d+ Error: Failed to receive UCX worker address)",
       "[n1:41] pml_ucx.c:9  Error: Failed to receive UCX worker address: Not found (-13)",
       "host=n1"},
      {aborted, "Open MPI", "pml_ucx|occurred",
       R"(pml_ucx\w*\.c:\d+ Error: (ucp_ep_create\S* failed|Failed to (create UCP worker|resolve UCX endpoint))|)"
       R"(\*\*\* An error occurred in MPI_\w+)",
       "[n1:41] pml_ucx.c:9  Error: Failed to create UCP worker", "host=n1"},
      {no_peer_details, "Open MPI", "modex_recv",
       R"((Server: {host} Device: (<none>|{device}) Port: \d+ )?Failure: \w+_modex_recv\(\) )"
       R"(failed( \([\w.:]+\))?)",
       "Server: n2 Device: <none> Port: 0 Failure: ompi_modex_recv() failed (btl_proc.c:9)",
       "host=n2"},
      {call_failed, "Open MPI", "occurred",
       R"(An internal error has occurred in the Open MPI \w+ BTL)",
       "An internal error has occurred in the Open MPI usNIC BTL.", ""},
      {detail, "Open MPI", "host:|Server:", "^[ ]*(Local host|Server): {host}",
       "The MTU does not match on local and remote hosts.\n  Local host: n1", "host=n1"},
      {detail, "Open MPI", "host:", "^[ ]*(Remote|Peer) host: {peer}",
       "The MTU does not match on local and remote hosts.\n  Remote host: n2", "peer=n2"},
      {detail, "Open MPI",
       "evice:|interface:", R"(^[ ]*(Local device|Device|\w+ interface): {device})",
       "The MTU does not match on local and remote hosts.\n  Local device: ib_0", "device=ib_0"},
      {detail, "Open MPI", "Memlock", R"(Memlock limit: {value:\d+})",
       "OpenFabrics BTL failed to initialize while trying to allocate some locked memory.\n  "
       "Memlock limit: 65536",
       "value=65536"},
      {provider_error, "Open MPI", "fi_cq_read", "Error returned from fi_cq_read(err)?: {error}",
       "mtl_ofi.h:9: Error returned from fi_cq_readerr: Input/output error(5).",
       "error=Input/output error"},
      {peer_closed, "Open MPI", "RTE", "[OP]RTE has lost communication with a remote daemon",
       "ORTE has lost communication with a remote daemon.", ""},
      {killed, "Open MPI", "noticed",
       R"(process rank {rank} with PID \S+ on node ({host}|\S+) exited on signal 9\b)",
       "mpirun noticed that process rank 3 with PID 0 on node n2 exited on signal 9 (Killed).",
       "host=n2, rank=3"},
      {crashed, "Open MPI", "noticed",
       R"(process rank {rank} with PID \S+ on node ({host}|\S+) exited on signal {code:11|7|4|8}\b)",
       "mpirun noticed that process rank 3 with PID 0 on node n2 exited on signal 11 "
       "(Segmentation fault).",
       "host=n2, code=11"},
      {aborted, "Open MPI", "noticed",
       R"(process rank {rank} with PID \S+ on node ({host}|\S+) exited on signal \d+)",
       "mpirun noticed that process rank 3 with PID 0 on node n2 exited on signal 6 (Aborted).",
       "host=n2"},
      {create_failed, "Open MPI", "(CQ)", R"(create a completion queue \(CQ\))",
       "create a completion queue (CQ):", "", LogForm::Use::fallback},
      {aborted, "Open MPI", "MPI_ABORT|Signal:|failed",
       R"(MPI_ABORT was invoked on rank {rank}|Signal: Aborted \(6\)|Error: ucx \w+ failed)",
       "MPI_ABORT was invoked on rank 3 in communicator MPI_COMM_WORLD", "rank=3",
       LogForm::Use::fallback},
  });
  return forms;
}

}  // namespace fabscope::jobs
