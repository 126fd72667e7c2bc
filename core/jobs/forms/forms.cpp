#include "core/jobs/forms/forms.h"

namespace fabscope::jobs {

std::unique_ptr<LogFormat> program_format() {
  static const FormTable table{
      nccl_forms(),  ucx_forms(),    open_mpi_forms(), launcher_forms(), middleware_forms(),
      mpich_forms(), kernel_forms(), verbs_forms(),    call_forms(),     last_forms()};
  return form_format(table, LogFormat::Turn::last);
}

}  // namespace fabscope::jobs
