#pragma once

#include "app/host/wire/conform/trial.h"

namespace fabscope::conform {

struct Case {
  std::string name;  ///< "responder.write-mtu"
  std::string trial;
  std::string_view rule;
};

[[nodiscard]] std::vector<Case> all_cases();

}  // namespace fabscope::conform
