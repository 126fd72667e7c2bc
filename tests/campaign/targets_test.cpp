// The decoders' and parsers' targets, and the transports' declarations, without libFuzzer.

#include "core/scenario/core_operations.h"
#include "fuzz/campaign/reach.h"
#include "fuzz/parsers/parser_targets.h"
#include "fuzz/targets/decoder_target.h"
#include "fuzz/targets/target_list.h"
#include "tests/support/fuzzing.h"

namespace fabscope::test {
namespace {

TEST(Reach, EveryTransitionThatRunsShowIsDeclared) {
  ModelCoverage reach(registry());
  run_builtin_scenarios(registry(), [&]() -> TraceObserver& { return reach; });
  const char* asked = std::getenv("FABSCOPE_FUZZ_ROUNDS");
  const std::uint64_t rounds = asked == nullptr ? 20 : std::stoul(asked);
  for (const TargetInfo& info : list_targets(registry())) {
    const auto target = make_target(registry(), info.name);
    for (std::uint64_t seed = 0; target->simulates() && seed < rounds; ++seed)
      static_cast<void>(target->run(target->generate(seed), reach));
  }
  EXPECT_THAT(reach.undeclared(), IsEmpty());
  // A misspelt layout, field or type would leave a whole group unreached.
  for (const ReachGroup& group : reach.groups())
    EXPECT_LT(group.unreached.size(), group.declared_count) << group.name;
}

TEST(Reach, NamesWhatARunLeavesOut) {
  ModelCoverage reach(registry());
  const auto target = make_target(registry(), "mlx5-echo");
  static_cast<void>(target->run({}, reach));
  std::vector<std::string> unreached;
  for (const ReachGroup& group : reach.groups()) {
    EXPECT_NE(group.transport, "scif");
    std::ranges::copy(group.unreached, std::back_inserter(unreached));
  }
  EXPECT_THAT(unreached, ::testing::IsSupersetOf({"RTS -> ERR", "req_err"}));
  EXPECT_THAT(unreached, Not(Contains("RTR -> RTS")));
  EXPECT_THAT(unreached, Not(Contains("resp_send")));
}

// A starting input that is refused would leave the search at the parser's first check.
TEST(Parsers, AcceptTheirStartingInputs) {
  for (const Parser& parser : all_parsers()) {
    const std::vector<Bytes> inputs =
        make_target(registry(), std::string(parser.name))->starting_inputs();
    EXPECT_GE(inputs.size(), 2U) << parser.name;
    for (const Bytes& input : inputs) {
      const auto check = [&] {
        EXPECT_EQ(parser.check(registry(), input), std::nullopt) << parser.name;
      };
      const std::string error = error_of(check);
      // Of the values, only one is also a hex dump.
      EXPECT_TRUE(error == "no error" || parser.name == "parse-value")
          << parser.name << ": " << error;
    }
  }
}

TEST(Decoders, HaveDictionariesAndPassTheirStartingInputs) {
  for (const TargetInfo& info : list_targets(registry())) {
    if (info.layout.empty()) continue;
    const auto target = make_target(registry(), info.name);
    EXPECT_THAT(target->dictionary(), Not(IsEmpty())) << info.name;
    for (const Bytes& input : target->starting_inputs())
      EXPECT_EQ(failure_of(*target, input).value_or(Failure()).message, "");
  }
  // CNCT_REQ is 5 in MPSS, as a little-endian word.
  EXPECT_THAT(make_target(registry(), "scif-decoder")->dictionary(), Contains(Bytes{5, 0, 0, 0}));
}

constexpr std::array toy_fields{BitField{"toy.length", 0, 2, Format::decimal, {11, 4}}};

std::string complaint_about(Layout layout) {
  const Registry toys({core_as_transport(), {.name = "toy", .layouts = {layout}}});
  return failure_of(*make_decoder_target(toys, "toy-decoder", "toy"), Bytes{0x12, 0x34})
      .value_or(Failure())
      .message;
}

TEST(Decoders, CatchACodecThatDoesNotRoundTrip) {
  const Layout sound = fixed_layout<toy_fields, 2>("toy", "", "toy.length");
  EXPECT_EQ(complaint_about(sound), "");
  Layout misreading = sound;
  misreading.decode = [](ByteView bytes, Fields& fields) -> std::string_view {
    decode_header(toy_fields, bytes, 0, fields);
    ++fields.back().number;
    return {};
  };
  EXPECT_THAT(complaint_about(misreading), HasSubstr("does not encode to the bytes"));
  Layout forgetful = sound;
  forgetful.reencode = [](ByteView bytes) -> std::optional<Bytes> { return Bytes{0, bytes[1]}; };
  EXPECT_THAT(complaint_about(forgetful), HasSubstr("toy.length changes"));
}

}  // namespace
}  // namespace fabscope::test
