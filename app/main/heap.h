#pragma once

namespace fabscope {

/// Has the heap keep what is freed, and grow in huge pages where the system allows. With thousands
/// of connections, page faults and address translation otherwise take a quarter of the time.
void prepare_heap();

}  // namespace fabscope
