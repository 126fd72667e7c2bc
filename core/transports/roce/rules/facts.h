#pragma once

#include "core/rules/judge.h"
#include "core/sim/machine.h"
#include "core/transports/roce/wire/events.h"

namespace fabscope::roce {

[[nodiscard]] constexpr Interest own(Interest it) { return it.from(transport_name); }

class Facts final : public Subscriber {
 public:
  explicit Facts(const Court& court) : Subscriber(court) {
    on(Interest(Action::created).named(network_actor), [this](const Event& event) {
      if (network == ObjectId::none) network = event.object;
    });
  }

  ObjectId network = ObjectId::none;  ///< The actor that answers for what is lost or damaged.
};

}  // namespace fabscope::roce
