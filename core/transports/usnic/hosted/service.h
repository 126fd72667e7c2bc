#pragma once

#include "core/hosting/service.h"
#include "core/transports/usnic/model/device.h"

namespace fabscope::usnic {

/// The calls that the libfabric provider forwards from the programs on the device's node.
[[nodiscard]] std::unique_ptr<Service> make_service(Device& device);

}  // namespace fabscope::usnic
