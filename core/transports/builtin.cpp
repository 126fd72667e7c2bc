#include "core/transports/builtin.h"

#include "core/transports/mlx5/transport.h"
#include "core/transports/roce/transport.h"

namespace fabscope {

std::vector<Transport> builtin_transports() { return {roce::transport(), mlx5::transport()}; }

}  // namespace fabscope
