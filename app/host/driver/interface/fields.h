#pragma once

#include "app/host/driver/interface/dispatch.h"

namespace fabscope::driver {

/// The structures that members point to, by their names in the source.
using Pointees = std::map<std::string, CType>;

/// The structure of one command: the type that is copied, or else the one that its macro names, or
/// else so many words as are copied. It is empty if the argument seems to be no address.
[[nodiscard]] std::vector<CommandField> fields_of(const Dispatch& dispatch, CType declared,
                                                  std::uint64_t declared_size, const Flows& flows,
                                                  Pointees& pointees);

/// A name of C's, changed only as far as a scenario needs. It is none of `taken`, and joins those.
[[nodiscard]] std::string scenario_name(std::string_view name, std::set<std::string>& taken);

}  // namespace fabscope::driver
