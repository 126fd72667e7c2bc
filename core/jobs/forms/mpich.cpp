// MPICH and what is built on it, such as Intel MPI and MVAPICH, and the PSM libraries under any
// MPI.

#include "core/jobs/forms/forms.h"

namespace fabscope::jobs {

Forms mpich_forms() {
  using enum Symptom;
  static constexpr auto forms = std::to_array<LogForm>({
      {completion, "MVAPICH", "code=",
       R"(Got completion with error {status}, vendor code={vendor:0x[0-9a-f]+}, dest rank=\d+)",
       "[] Got completion with error 12, vendor code=0x81, dest rank=7", "status=12, vendor=0x81"},

      // Each failed call of libfabric ends in its place and error, in brackets.
      {no_provider, "MPICH", "OFI|fallback",
       R"(OFI (addrinfo\(\) failed|(fi_)?getinfo(\(\))? fail\w+|fi_(open domain|fabric) failure|)"
       R"((endpoint open|EP enable) failed)( \([^)\n]*\))?|fabric is )"
       "not available and fallback fabric is not enabled",
       "MPIDI_OFI_mpi_init_hook(9): OFI addrinfo() failed (ofi_init.c:9:f:No data available)", ""},
      {register_failed, "MPICH", "OFI", R"(OFI memory registration failed \([^)\n]*: ?{error}\))",
       "MPIDI_OFI_send(9): OFI memory registration failed (ofi_send.h:9:f:Cannot allocate memory)",
       "error=Cannot allocate memory"},
      {provider_refused, "MPICH", "OFI",
       R"(OFI [\w ]{2,40} failed \([^)\n]*: ?{error:Invalid argument|Function not implemented|)"
       R"(Operation not supported}\))",
       "MPIDI_OFI_do_put(9): OFI rdma write failed (ofi_rma.h:9:f:Invalid argument)",
       "error=Invalid argument"},
      {provider_error, "MPICH", "OFI",
       R"(OFI (tagged|rdma|inject|peek|atomic)[\w ]{0,30} failed \([^)]{0,200}\))",
       "MPIDI_OFI_send(9): OFI tagged inject failed (ofi_impl.h:9:f:Connection timed out)", ""},
      {aborted, "MPICH", "Fatal", R"(Fatal error in (P?MPI|internal)_\w+:)",
       "Abort(15) on node 3 (rank 3 in comm 0): Fatal error in PMPI_Wait: Other MPI error", ""},
      // The launcher kills the other ranks with signal 9, so only another signal is a cause.
      {crashed, "MPICH", "SIGNAL:",
       R"((RANK {rank} PID \d+ RUNNING AT {host} = )?KILLED BY SIGNAL: {code:11|7|4|8}\b)",
       "=   RANK 3 PID 40 RUNNING AT n2\n=   KILLED BY SIGNAL: 11 (Segmentation fault)",
       "host=n2, rank=3, code=11"},
      {aborted, "MPICH", "TERMINATION", "BAD TERMINATION OF ONE OF YOUR APPLICATION PROCESSES",
       "=   BAD TERMINATION OF ONE OF YOUR APPLICATION PROCESSES", ""},

      {no_context, "PSM", "PSM2|PSM3", R"(PSM[23] can't open (hfi|nic) unit: -?\d+)",
       "n1:rank0: PSM3 can't open nic unit: 0 (err=23)", ""},
      {no_context, "PSM", "hfi_userinit:|infiniband/",
       R"(hfi_userinit: (assign_context command|mmap of \w+ at \w+) failed: {error}|Unable to )"
       R"(initialize verbs NIC /sys/class/infiniband/{device})",
       "hfi_userinit: assign_context command failed: Device or resource busy",
       "error=Device or resource busy"},
      {no_context, "PSM", "Failed",
       R"(:(rank|pid)\d+\.\S+: Failed to modify UD QP to INIT on {device}: {error})",
       "n1:rank0.app: Failed to modify UD QP to INIT on ib_0: Invalid argument", "device=ib_0"},
      // Open MPI and Intel MPI go on with another transport.
      {rdma_unused, "PSM", "PSM2|PSM3", "PSM[23] no (hfi|nic) units are (active|available)",
       "n1.40PSM2 no hfi units are active (err=23)", ""},
  });
  return forms;
}

}  // namespace fabscope::jobs
