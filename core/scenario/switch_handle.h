#pragma once

#include "core/scenario/operation.h"
#include "core/sim/switch.h"

namespace fabscope {

struct SwitchHandle final : Resource {
  static constexpr std::string_view type_name = "switch";

  SwitchHandle(Machine& machine, std::string_view name, std::uint32_t first_host = 1)
      : network(machine, first_host) {
    subject = machine.tracer.create(machine.subject, ObjectType::resource, name);
  }
  Switch network;
};

}  // namespace fabscope
