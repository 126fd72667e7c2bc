#pragma once

// Fuzz targets on seeded random input, without libFuzzer.

#include <random>

#include "tests/support/trace.h"

namespace fabscope::test {

Bytes random_input(std::mt19937_64& random);

/// Runs each target of the transport `rounds` times. Gives each failure with its input and
/// scenario. The environment variable FABSCOPE_FUZZ_ROUNDS asks for a longer search.
std::vector<std::string> random_failures(std::string_view transport, unsigned rounds);

/// The defects of the transport that `rounds` runs of their targets do not find.
std::vector<std::string_view> defects_missed(std::string_view transport, unsigned rounds);

}  // namespace fabscope::test
