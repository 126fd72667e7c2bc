#pragma once

// Fuzz targets on seeded random input, without libFuzzer.

#include <random>

#include "fuzz/targets/target.h"
#include "tests/support/trace.h"

namespace fabscope::test {

Bytes random_input(std::mt19937_64& random);
/// By the target's own generator, if it has one.
Bytes input_for(const Target& target, std::mt19937_64& random);
std::optional<Failure> failure_of(const Target& target, ByteView input);

/// Runs each target of the transport `rounds` times. Gives each failure with its input and
/// scenario. The environment variable FABSCOPE_FUZZ_ROUNDS asks for a longer search.
std::vector<std::string> random_failures(std::string_view transport, unsigned rounds);

/// The defects of the transport that `rounds` runs of their targets do not find.
std::vector<std::string_view> defects_missed(std::string_view transport, unsigned rounds);

}  // namespace fabscope::test
