#include "tests/support/fuzzing.h"

#include "fuzz/targets/target_list.h"

namespace fabscope::test {

std::optional<Failure> failure_of(const Target& target, ByteView input) {
  TraceObserver nobody;
  return target.run(input, nobody).failure;
}

Bytes input_for(const Target& target, std::mt19937_64& random) {
  return target.simulates() ? target.generate(random()) : random_input(random);
}

Bytes random_input(std::mt19937_64& random) {
  Bytes input(random() % 400);
  for (std::uint8_t& byte : input) byte = static_cast<std::uint8_t>(random());
  return input;
}

std::vector<std::string> random_failures(std::string_view transport, unsigned rounds) {
  constexpr std::size_t max_failures = 5;
  const char* asked = std::getenv("FABSCOPE_FUZZ_ROUNDS");
  const std::uint64_t count = asked == nullptr ? rounds : std::stoull(asked);
  std::vector<std::string> failures;
  for (const TargetInfo& info : list_targets(registry())) {
    if (info.transport != transport) continue;
    std::mt19937_64 random(seeds[0]);
    const auto target = make_target(registry(), info.name);
    for (std::uint64_t round = 0; round < count && failures.size() < max_failures; ++round) {
      const Bytes input = input_for(*target, random);
      if (const auto failure = failure_of(*target, input))
        failures.push_back(fmt::format(
            "{}: {}: {}\ninput {}\n{}", info.name, failure->cause, failure->message, to_hex(input),
            target->simulates() ? target->story_of(input).config.text : ""));
    }
  }
  return failures;
}

std::vector<std::string_view> defects_missed(std::string_view transport, unsigned rounds) {
  std::vector<std::string_view> missed;
  for (const Defect& defect :
       std::ranges::find(registry().transports(), transport, &Transport::name)->defects) {
    const auto target =
        make_target(registry(), std::string(defect.target), {std::string(defect.name)});
    std::mt19937_64 random(seeds[2]);
    unsigned round = 0;
    while (round < rounds && !failure_of(*target, input_for(*target, random))) ++round;
    if (round == rounds) missed.push_back(defect.name);
  }
  return missed;
}

}  // namespace fabscope::test
