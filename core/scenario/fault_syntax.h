#pragma once

// `fault TYPE [nth=N] [times=N] [rate=P%] [by=TIME] [status=N] [where FILTER] [once]`

#include "core/scenario/statement_parser.h"

namespace fabscope {

/// Parses what follows the word `fault`.
[[nodiscard]] FaultSpec parse_fault(Tokens& tokens, StatementParser& parser);
[[nodiscard]] std::string print_fault(const FaultSpec& fault);

}  // namespace fabscope
