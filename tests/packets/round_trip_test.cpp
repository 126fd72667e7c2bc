// Simulated runs are written as pcapng and read back. What the simulator says that it did to the
// wire has to be what the analyser finds there, from either end of the cable.

#include <fmt/format.h>

#include <random>
#include <sstream>

#include "core/base/text.h"
#include "core/transports/roce/wire/packet.h"
#include "replay/export/pcapng_writer.h"
#include "replay/import/import.h"
#include "replay/run/record.h"
#include "tests/support/rule_cases.h"

namespace fabscope::test {
namespace {

using ::testing::IsSubsetOf;
using ::testing::IsSupersetOf;
using Names = std::set<std::string>;

/// A scenario with at most one kind of trouble.
struct Plot {
  std::string trouble;
  std::string text;
  bool over_ipv4 = true;
};

Plot draw_plot(std::mt19937_64& random, std::string_view trouble) {
  const auto pick = [&](std::initializer_list<unsigned> values) {
    return values.begin()[random() % values.size()];
  };
  const bool over_ipv4 = random() % 4 != 0;
  const std::uint64_t connection_count = 1 + random() % 2;
  std::string lines = "memory = roce.register wire at=far\n";
  for (std::uint64_t index = 0; index < connection_count; ++index)
    lines += fmt::format("c{} = roce.connect wire near_psn={} mtu={} timeout={} rnr_timer={}\n",
                         index, index == 0 ? pick({0, 77, 0xfffffa}) : 0x400000,
                         pick({256, 1024, 4096}), pick({10, 14, 17}), pick({12, 18}));
  const auto receives = [&] {
    for (std::uint64_t index = 0; index < connection_count; ++index)
      lines += fmt::format("roce.receive c{} count=20 bytes=3000\n", index);
  };
  if (trouble != "rnr") receives();
  for (std::uint64_t count = 6 + random() % 6; count > 0; --count) {
    const std::array verbs{"send c{0} bytes={1}", "write c{0} memory bytes={1}",
                           "read c{0} memory bytes={1}", "fetch_add c{0} memory"};
    lines += "roce." +
             fmt::format(fmt::runtime(verbs[random() % verbs.size()]), random() % connection_count,
                         pick({0, 7, 300, 1024, 2050})) +
             '\n';
    if (random() % 4 == 0) lines += fmt::format("sleep {}us\n", pick({1, 5, 300}));
  }
  lines += "roce.send c0\n";
  if (trouble == "rnr") {
    lines += "sleep 12ms\n";
    receives();
  }
  if (trouble == "access") lines += "roce.write c0 memory offset=100000 bytes=8\n";
  if (trouble == "invalid") lines += "roce.send c0 bytes=3001\n";
  std::string fault;
  if (trouble == "drop" || trouble == "duplicate" || trouble == "reorder" || trouble == "delay")
    fault = fmt::format("fault {} nth={}", trouble, 3 + random() % 12);
  if (trouble == "corrupt") fault = "fault corrupt rate=15% once where time_ns > 0";
  if (trouble == "outage") fault = "fault drop nth=5 times=100000";
  if (trouble == "chaos")
    fault =
        "fault drop rate=4%\nfault reorder rate=4%\nfault duplicate rate=4%\nfault corrupt rate=2%";
  return {
      std::string(trouble),
      fmt::format("node a\nnode b\ncable wire on a to b ip={}\nthread app on a\n  {}\n{}\n",
                  over_ipv4 ? 4 : 6, fmt::join(split(lines + "wait idle", '\n'), "\n  "), fault),
      over_ipv4};
}

std::vector<Finding> read_back(
    const Trace& trace, const std::string& tap, bool lossless,
    const std::function<bool()>& is_captured = [] { return true; }) {
  std::ostringstream file;
  PcapngWriter writer(file, {.tap = tap}, {});
  State state;
  for (const KeptEvent& event : trace.events) {
    state.apply(event.view());
    writer.add(event.view(), state, writer.packet_count() == 0 || is_captured());
  }
  writer.finish();
  ImportInputs inputs;
  inputs.add(InputStream(as_bytes(file.view()), "run.pcapng"));
  Metadata metadata;
  return check_events(registry(), [&](EventSink& sink) {
    import_inputs(inputs, {.lossless = lossless}, registry(), sink, metadata,
                  Ahead::on_another_thread);
  });
}

/// What a run's own events say of its first fault, with no help from any rule.
struct Truth {
  explicit Truth(const Trace& trace) {
    std::set<std::tuple<ObjectId, roce::Qpn, std::uint32_t>> requests;
    roce::Packet latest;
    for (const KeptEvent& kept : trace.events) {
      const Event event = kept.view();
      if (event.action == Action::injected && !struck) struck = latest;
      if (event.name != "packet") continue;
      const roce::Packet packet = roce::dissect(roce::Framing::ethernet, event.bytes);
      if (event.action == Action::delivered) {
        arrived_damaged |= packet.icrc == roce::Crc::bad;
        naks_heard |=
            packet.icrc == roce::Crc::good && packet.syndrome() == roce::aeth::sequence_nak;
      }
      if (event.action != Action::sent) continue;
      latest = packet;
      if (packet.info.is_request())
        resent |= !requests.emplace(event.object, packet.dest_qp, packet.psn.value()).second ||
                  (packet.info.verb == roce::Verb::read && is_partial(packet));
    }
  }

  static bool is_partial(const roce::Packet& read) {
    return roce::reth::address.get(read.reth) % 4096 != 0;
  }

  std::optional<roce::Packet> struck;
  bool arrived_damaged = false;
  bool naks_heard = false;
  bool resent = false;
};

struct Expected {
  Names all_of;
  Names one_of;  ///< If any.
  Names allowed;
};

Expected expected_for_loss(const Truth& truth, bool at_requester) {
  const roce::OpcodeInfo info = truth.struck.value_or(roce::Packet()).info;
  if (!truth.resent) return {};
  if (info.is_request() && truth.naks_heard) return {{"roce.loss"}, {}, {"roce.go-back-n"}};
  // The last packet of a burst leaves no gap, and where it did not pass, not even a resend.
  if (info.is_request())
    return {at_requester ? Names{"roce.timeout"} : Names{}, {}, {"roce.timeout"}};
  if (info.verb == roce::Verb::acknowledge) return {{"roce.timeout"}};
  return {{}, {"roce.read-loss", "roce.timeout"}};
}

Expected expected_for(const Plot& plot, const Truth& truth, bool at_requester) {
  const bool struck_request = truth.struck && truth.struck->info.is_request();
  const bool after_the_fault = struck_request != at_requester;
  if (plot.trouble == "rnr") return {{"roce.rnr"}};
  if (plot.trouble == "access") return {{"roce.access-error"}};
  if (plot.trouble == "invalid") return {{"roce.remote-error"}};
  if (plot.trouble == "outage")
    return at_requester ? Expected{{"roce.retry-exhausted", "roce.timeout"}, {}, {"roce.read-loss"}}
                        : Expected{.allowed = {"roce.unfinished-message"}};
  // Where the last answer passes the capture point for the third time, it may be lost once more.
  if (plot.trouble == "chaos")
    return {.allowed = {"roce.loss", "roce.read-loss", "roce.reorder", "roce.go-back-n",
                        "roce.timeout", "roce.bad-icrc", "roce.unanswered"}};
  if (plot.trouble == "corrupt" && truth.arrived_damaged && after_the_fault)
    return {{"roce.bad-icrc"}, {}, {"roce.go-back-n", "roce.timeout"}};
  if (plot.trouble == "drop" || plot.trouble == "corrupt")
    return expected_for_loss(truth, at_requester);
  if (plot.trouble != "reorder" || !truth.resent) return {};
  // Before the fault, or without IP ids, a packet that is late looks like one that is lost.
  const std::string lost = struck_request ? "roce.loss" : "roce.read-loss";
  if (after_the_fault && plot.over_ipv4) return {{"roce.reorder"}, {}, {"roce.go-back-n"}};
  return {{}, {"roce.reorder", lost}, {"roce.go-back-n"}};
}

void expect_diagnosis(const std::vector<Finding>& findings, Expected expected) {
  Names found;
  std::string listing;
  for (const Finding& finding : findings) {
    if (finding.severity != Severity::note || expected.allowed.size() < 6)
      found.insert(finding.rule);
    listing += fmt::format("frame {} {}: {}\n", finding.frame, finding.rule, finding.message);
  }
  SCOPED_TRACE(listing);
  EXPECT_THAT(found, IsSupersetOf(expected.all_of));
  if (!expected.one_of.empty())
    EXPECT_THAT(found, Contains(::testing::AnyOfArray(expected.one_of)));
  expected.allowed.merge(expected.all_of);
  expected.allowed.merge(expected.one_of);
  EXPECT_THAT(found, IsSubsetOf(expected.allowed));
}

std::uint64_t run_count(std::uint64_t usual) {
  const char* asked = std::getenv("FABSCOPE_FUZZ_ROUNDS");
  return asked == nullptr ? usual : std::stoull(asked);
}

class RoundTrip : public ::testing::TestWithParam<std::string_view> {};

TEST_P(RoundTrip, IsDiagnosedAsWhatItWas) {
  std::uint64_t telling_count = 0;
  for (std::uint64_t seed = 1; seed <= run_count(110); ++seed) {
    std::mt19937_64 random(seed);
    const Plot plot = draw_plot(random, GetParam());
    const TracePtr trace = simulate(plot.text, seed);
    const Truth truth(*trace);
    for (const std::string tap : {"a", "b"}) {
      SCOPED_TRACE(fmt::format("seed {}, tap {}\n{}", seed, tap, plot.text));
      const Expected expected = expected_for(plot, truth, tap == "a");
      expect_diagnosis(read_back(*trace, tap, seed % 2 == 0), expected);
      if (!expected.all_of.empty() || !expected.one_of.empty()) ++telling_count;
    }
  }
  const Names harmless{"none", "duplicate", "delay", "chaos"};
  if (!harmless.contains(std::string(GetParam()))) EXPECT_GT(telling_count, run_count(110) / 2);
}

TEST_P(RoundTrip, ACaptureThatMissesPacketsInventsNoError) {
  const bool is_clean = GetParam() == "none" || GetParam() == "delay";
  const Names fatal{"roce.access-error", "roce.remote-error", "roce.retry-exhausted"};
  for (std::uint64_t seed = 1; seed <= run_count(30); ++seed) {
    std::mt19937_64 random(seed);
    const Plot plot = draw_plot(random, GetParam());
    const TracePtr trace = simulate(plot.text, seed);
    const bool dies =
        plot.trouble == "access" || plot.trouble == "invalid" || plot.trouble == "outage";
    for (const std::string tap : {"a", "b"})
      for (const Finding& finding :
           read_back(*trace, tap, false, [&] { return random() % 5 != 0; }))
        EXPECT_TRUE(finding.severity == Severity::note ||
                    (finding.severity == Severity::warning && !is_clean) ||
                    (dies && fatal.contains(finding.rule)))
            << fmt::format("seed {}, tap {}, frame {} {}: {}", seed, tap, finding.frame,
                           finding.rule, finding.message);
  }
}

/// Some connections with any settings, on a wire that loses packets for a while or for good.
std::string draw_risky_plot(std::mt19937_64& random, std::uint64_t retry_count, bool in_step) {
  const std::array verbs{"send c{0} bytes={1}", "write c{0} memory bytes={1}",
                         "read c{0} memory bytes={1}", "fetch_add c{0} memory"};
  const std::array sizes{0, 300, 1024, 2050};
  const std::array places{"", " where bth.opcode in {acknowledge, atomic_acknowledge}",
                          " where payload.len > 1000"};
  const std::uint64_t connection_count = 1 + random() % 3;
  const bool lacks_receives = random() % 5 == 0;
  std::string lines = "memory = roce.register wire at=far;";
  for (std::uint64_t index = 0; index < connection_count; ++index) {
    lines += fmt::format(
        "c{} = roce.connect wire near_psn={} mtu=1024 timeout={} retry_count={} rnr_retry={};",
        index, in_step ? 0 : 0x400000 * index + random() % 100, 6 + random() % 14, retry_count,
        random() % 7);
    if (!lacks_receives) lines += fmt::format("roce.receive c{} count=20 bytes=3000;", index);
  }
  for (std::uint64_t count = 6 + random() % 8; count > 0; --count)
    lines += fmt::format("roce.{};sleep {}us;",
                         fmt::format(fmt::runtime(verbs[random() % verbs.size()]),
                                     random() % connection_count, sizes[random() % sizes.size()]),
                         random() % 3 * 10);
  return on_cable(lines + "wait idle;sleep 10s",
                  lacks_receives ? ""
                                 : fmt::format("fault drop nth={} times={}{}", 1 + random() % 8,
                                               random() % 2 == 0 ? 100'000 : 1 + random() % 4,
                                               places[random() % places.size()]));
}

struct Deaths {
  explicit Deaths(const std::vector<Finding>& findings) {
    for (const Finding& finding : findings) {
      if (finding.severity == Severity::error) ++certain_count;
      if (finding.severity == Severity::error || registry().find_rule(finding.rule)->inconclusive)
        ++possible_count;
      listing += fmt::format("frame {} {}: {}\n", finding.frame, finding.rule, finding.message);
    }
  }

  std::size_t certain_count = 0;
  std::size_t possible_count = 0;
  std::string listing;
};

/// Returns how many connections died.
std::size_t expect_deaths_found(std::uint64_t seed) {
  std::mt19937_64 random(seed);
  const std::uint64_t retry_count = seed % 8;
  const bool in_step = seed % 3 == 0;
  const std::string plot = draw_risky_plot(random, retry_count, in_step);
  SCOPED_TRACE(fmt::format("seed {}\n{}", seed, plot));
  const TracePtr trace = simulate(plot, seed);
  const std::size_t death_count = trace->count("name == completion && status in {12, 13}");
  if (trace->count("name == packet && action == delivered") != 0) {
    const Deaths at_responder(read_back(*trace, "b", false));
    EXPECT_LE(at_responder.certain_count, death_count) << at_responder.listing;
  }
  const Deaths found(read_back(*trace, "a", false));
  SCOPED_TRACE(found.listing);
  EXPECT_LE(found.certain_count, death_count);
  // With no resend and nothing that comes back, it looks like a capture of one direction.
  if (retry_count == 0 &&
      trace->count("name == packet && action == delivered && actor == wire.near") == 0)
    return death_count;
  // Connections in step cannot always be told apart, and so not counted.
  EXPECT_TRUE(death_count == 0 || found.possible_count != 0);
  if (!in_step) EXPECT_EQ(found.possible_count, death_count);
  if (!in_step && retry_count >= 2) EXPECT_EQ(found.certain_count, death_count);
  return death_count;
}

// The requester's own completions are the truth, and its capture has to agree with them.
TEST(RoundTrips, AConnectionThatDiesNeverPassesAndOneThatLivesNeverFails) {
  std::uint64_t fatal_count = 0;
  for (std::uint64_t seed = 1; seed <= run_count(400); ++seed)
    if (expect_deaths_found(seed) != 0) ++fatal_count;
  EXPECT_GT(fatal_count, run_count(400) / 4);
  EXPECT_LT(fatal_count, run_count(400) * 3 / 4);
}

TEST(RoundTrips, ManyHealthyConnectionsInStepPassThoughSilenceFollows) {
  const std::array verbs{"send c{} bytes=2050", "write c{} memory bytes=300",
                         "read c{} memory bytes=2050", "fetch_add c{} memory"};
  constexpr int connection_count = 40;
  for (std::uint64_t seed = 1; seed <= run_count(12); ++seed) {
    std::mt19937_64 random(seed);
    std::string lines = "memory = roce.register wire at=far;";
    for (int index = 0; index < connection_count; ++index)
      lines += fmt::format(
          "c{0} = roce.connect wire near_psn=0 mtu=1024;roce.receive c{0} count=8 bytes=3000;",
          index);
    for (int index = 0; index < 4 * connection_count; ++index)
      lines += fmt::format("roce.{};", fmt::format(fmt::runtime(verbs[random() % verbs.size()]),
                                                   index % connection_count));
    const Deaths found(
        read_back(*simulate(on_cable(lines + "wait idle;sleep 5s"), seed), "a", false));
    EXPECT_EQ(found.possible_count, 0) << seed << '\n' << found.listing;
  }
}

INSTANTIATE_TEST_SUITE_P(Each, RoundTrip,
                         ::testing::Values("none", "drop", "duplicate", "reorder", "delay",
                                           "corrupt", "rnr", "access", "invalid", "outage",
                                           "chaos"),
                         [](const auto& info) { return std::string(info.param); });

}  // namespace
}  // namespace fabscope::test
