#pragma once

// The messages of real programs, as their sources print them. `docs/diagnosis.md` lists those.

#include "core/jobs/records/log_form.h"

namespace fabscope::jobs {

using Forms = std::span<const LogForm>;

[[nodiscard]] Forms nccl_forms();
[[nodiscard]] Forms ucx_forms();
[[nodiscard]] Forms open_mpi_forms();
/// With Intel MPI, MVAPICH and PSM.
[[nodiscard]] Forms mpich_forms();
/// PyTorch, Slurm and what else starts and watches ranks.
[[nodiscard]] Forms launcher_forms();
/// libfabric, NIXL, NVSHMEM, Mooncake and SPDK.
[[nodiscard]] Forms middleware_forms();
[[nodiscard]] Forms kernel_forms();
/// perftest and rdma-core, and the statuses and events that any program may log.
[[nodiscard]] Forms verbs_forms();
/// Any program's failed calls of verbs, the connection manager and libfabric.
[[nodiscard]] Forms call_forms();
/// Errors that tell only which library gave up.
[[nodiscard]] Forms last_forms();

/// Reads them all.
[[nodiscard]] std::unique_ptr<LogFormat> program_format();

}  // namespace fabscope::jobs
