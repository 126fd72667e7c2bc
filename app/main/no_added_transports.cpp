#include "app/main/added_transports.h"

namespace fabscope {

std::vector<Transport> added_transports() { return {}; }

}  // namespace fabscope
