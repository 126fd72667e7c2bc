// Ten flows of MPSS 3, message by message, and its layouts.

#include <set>

#include "core/base/text.h"
#include "core/transports/scif/wire/message.h"
#include "replay/run/builtin_scenarios.h"
#include "tests/transports/scif/support.h"

namespace fabscope::test {
namespace {

using Lines = std::vector<std::string>;
using scif::Message;

struct Sending {
  std::string ring;  ///< "1>0"
  Message message;
  Time time;
};

std::vector<Sending> sendings(const Trace& trace) {
  std::map<ObjectId, std::uint64_t> node_of;
  for (const std::size_t position : trace.where("scif.node"))
    node_of[trace.events[position].plain.object] =
        trace.events[position].view().value("scif.node").value_or(0);
  std::vector<Sending> all;
  for (const std::size_t position : trace.where("name == nodemsg && action == sent")) {
    const Event event = trace.events[position].view();
    all.push_back({fmt::format("{}>{}", node_of[event.actor], node_of[event.object]),
                   Message::decode(event.bytes), event.time});
  }
  return all;
}

/// Compares messages with lines such as "1>0 CNCT_REQ A qA". A word that is no number stands for
/// the value that it first meets, "." for any, and what is left out for 0.
class Sheet {
 public:
  explicit Sheet(const Trace& trace) : sent_(sendings(trace)) {
    for (const std::string_view name : {"A", "B"})
      for (const std::uint64_t handle :
           trace.values(fmt::format("scif.part == endpoint && name == {}", name), "scif.handle"))
        known_[std::string(name)] = handle;
  }

  /// Goes on after the first message of that kind, or before it.
  Sheet& after(std::string_view name) {
    from(name);
    ++next_;
    return *this;
  }
  Sheet& from(std::string_view name) {
    while (scif::opcode_text(sent_.at(next_).message.uop) != name) ++next_;
    return *this;
  }

  /// The next messages are these, in this order.
  Sheet& has(const Lines& lines) {
    for (const std::string& line : lines) {
      const Sending& sending = sent_.at(next_++);
      EXPECT_TRUE(matches(sending, line))
          << line << " is " << sending.ring << ' ' << to_hex(sending.message.encode());
    }
    return *this;
  }

  /// The next messages are those of the chains, interleaved in any way.
  Sheet& interleaves(std::vector<Lines> chains) {
    while (!chains.empty()) {
      const Sending& sending = sent_.at(next_++);
      const auto chain = std::ranges::find_if(
          chains, [&](const Lines& it) { return matches(sending, it.front()); });
      if (chain == chains.end()) {
        ADD_FAILURE() << sending.ring << ' ' << to_hex(sending.message.encode());
        break;
      }
      chain->erase(chain->begin());
      if (chain->empty()) chains.erase(chain);
    }
    return *this;
  }

  void ends() const { EXPECT_EQ(next_, sent_.size()); }
  [[nodiscard]] const Sending& back(std::size_t count) const { return sent_.at(next_ - count); }
  std::uint64_t operator[](const std::string& name) const { return known_.at(name); }

 private:
  bool matches(const Sending& sending, std::string_view line) {
    std::vector<std::string_view> words = split(line, ' ');
    words.resize(6, "0");
    if (words[0] != sending.ring || words[1] != scif::opcode_text(sending.message.uop))
      return false;
    for (std::size_t slot = 0; slot < 4; ++slot) {
      const std::uint64_t value = sending.message.payload[slot];
      const std::optional<std::uint64_t> number = parse_number(words[slot + 2]);
      if (words[slot + 2] != "." &&
          value != (number ? *number : known_.emplace(words[slot + 2], value).first->second))
        return false;
    }
    return true;
  }

  std::vector<Sending> sent_;
  std::size_t next_ = 0;
  std::map<std::string, std::uint64_t> known_;
};

class Conformance : public ::testing::TestWithParam<std::uint64_t> {
 protected:
  /// The scenarios state the results of their calls themselves.
  const Trace& run(std::string_view name, const RunConfig& variation = {}) {
    trace_ = simulate(name, GetParam(), variation);
    EXPECT_TRUE(trace_->verdict.passed());
    EXPECT_THAT(trace_->findings, IsEmpty());
    return *trace_;
  }

 private:
  TracePtr trace_;
};

constexpr scif::PortId client_port{scif::NodeId{1}, scif::Port{1088}};
constexpr scif::PortId server_port{scif::NodeId{0}, scif::Port{2050}};

Lines registration() {
  return {"0>1 ALLOC_REQ A 2 h 14", "1>0 ALLOC_GNT P addr h 14", "0>1 REGISTER A P S",
          "1>0 REGISTER_ACK A P S"};
}

TEST_P(Conformance, BootAndQuery) {
  const Trace& trace = run("scif-boot");
  Sheet(trace)
      .has({"1>0 INIT q1 0xB180", "0>1 INIT 0xdeadbeef 0xB180", "1>0 GET_NODE_INFO 0 0 0 g",
            "0>1 GET_NODE_INFO 3 1 2 g"})
      .ends();
  std::map<ObjectId, std::uint64_t> published;
  for (const std::size_t position : trace.where("action == published"))
    if (const Event& event = trace.events[position].plain;
        position < trace.find("name == scif.get_node_ids"))
      published[event.object] = event.as<RingMove>().to;
  // The host's inbound ring is made twice.
  EXPECT_EQ(published.size(), 4 + 1);
  EXPECT_THAT(published, Each(::testing::Pair(::testing::_, 44)));
  EXPECT_EQ(trace.count("name == node_ids && scif.online == 3 && scif.self == 1"), 1);
  EXPECT_THAT(trace.values("name == NODE_ADDED && action == entered", "scif.node"), ElementsAre(1));
}

TEST_P(Conformance, BootWithAnotherVersion) {
  const Trace& trace = run(
      "scif-boot", {.settings = {{"version", "2"}, {"booted", "-ENXIO"}, {"online", "-ENODEV"}}});
  EXPECT_EQ(trace.count("name == nodemsg"), 0);
}

TEST_P(Conformance, Connect) {
  const Trace& trace = run("scif-connect");
  Sheet sheet(trace);
  sheet.from("CNCT_REQ").has({"1>0 CNCT_REQ A qA", "0>1 CNCT_GNT A qB B", "1>0 CNCT_GNTACK B qA"});
  EXPECT_EQ(sheet.back(3).message.src, client_port);
  EXPECT_EQ(sheet.back(3).message.dst, server_port);
  EXPECT_EQ(sheet.back(2).message.src, server_port);
  Lines states = trace.names("object == A && kind == state");
  states.resize(5);
  EXPECT_THAT(states, ElementsAre("UNBOUND", "BOUND", "CONNECTING", "MAPPING", "CONNECTED"));
  EXPECT_EQ(
      trace.count(
          "object == B && name == CONNECTED && scif.peer_node == 1 && scif.peer_port == 1088"),
      1);
}

TEST_P(Conformance, Refusal) {
  Sheet sheet(run("scif-refusal"));
  sheet.from("CNCT_REQ").has({"1>0 CNCT_REQ A qA", "0>1 CNCT_REJ A qA"}).ends();
  EXPECT_EQ(sheet.back(1).message.src, client_port);
  EXPECT_EQ(sheet.back(1).message.dst, server_port);
}

TEST_P(Conformance, AbandonedConnect) {
  const Trace& trace = run("scif-abandoned-connect");
  Sheet sheet(trace);
  sheet.from("CNCT_REQ").has({"1>0 CNCT_REQ A qA"});
  // The watchdog's exchanges are left out.
  const Time asked = sheet.back(1).time;
  sheet.from("CNCT_TERM").has({"1>0 CNCT_TERM A qA"});
  EXPECT_EQ(std::chrono::floor<std::chrono::milliseconds>(sheet.back(1).time - asked),
            std::chrono::seconds(30));
  sheet.has({"0>1 TERM_ACK A qA"}).ends();
  EXPECT_EQ(trace.count("object == A && name == BOUND"), 2);
}

TEST_P(Conformance, TermCrossesTheGrant) {
  const Trace& trace = run("scif-crossed-term");
  Sheet(trace)
      .from("CNCT_REQ")
      .has({"1>0 CNCT_REQ A qA", "1>0 CNCT_TERM A qA", "0>1 CNCT_GNT A qB B",
            "1>0 CNCT_GNTNACK B qA"})
      .ends();
  EXPECT_EQ(trace.count("object == A && name == BOUND"), 2);
  EXPECT_EQ(trace.count("object == B && action == destroyed"), 1);
}

TEST_P(Conformance, FlowControlAndWrap) {
  const Trace& trace = run("scif-flow-control");
  Sheet(trace)
      .after("CNCT_GNTACK")
      .has({"1>0 CLIENT_SENT B", "0>1 CLIENT_RCVD A", "1>0 CLIENT_SENT B", "0>1 CLIENT_RCVD A"});
  EXPECT_THAT(trace.values("object contains /B/ && name == local_write", "to"),
              ElementsAre(4095, 904));
  EXPECT_THAT(trace.values("object contains /A/ && name == local_read", "to"),
              ElementsAre(4095, 904));
  EXPECT_THAT(trace.values("object contains /B/ && object == ring && action == landed", "size"),
              ElementsAre(4095, 1, 904));
}

TEST_P(Conformance, CloseWithUnreadData) {
  Sheet(run("scif-close-unread"))
      .after("CNCT_GNTACK")
      .has({"1>0 CLIENT_SENT B", "1>0 DISCNCT A B", "0>1 DISCNT_ACK A B"})
      .ends();
}

TEST_P(Conformance, RegisterWriteAndFence) {
  const Trace& trace = run("scif-rma");
  Sheet sheet(trace);
  sheet.after("CNCT_GNTACK")
      .has(registration())
      .has({"0>1 MARK A f", "1>0 MARK_ACK B f m", "0>1 WAIT A f2 far", "1>0 WAIT_ACK B f2 far",
            "0>1 UNREGISTER P S", "1>0 UNREGISTER_ACK B S"});
  EXPECT_EQ(sheet["far"], sheet["m"] + (1U << 30U));
  EXPECT_LT(trace.find("uop == WAIT && action == delivered"), trace.find("name == piece"));
  EXPECT_LT(trace.find("name == piece", 1), trace.find("uop == WAIT_ACK"));
}

TEST_P(Conformance, UnregisterWhileMapped) {
  const Trace& trace = run("scif-unregister-mapped");
  Sheet(trace)
      .after("CNCT_GNTACK")
      .has(registration())
      .has({"1>0 NODE_CREATE_DEP 0", "0>1 UNREGISTER P S", "1>0 UNREGISTER_NACK B S",
            "1>0 MUNMAP S", "1>0 NODE_DESTROY_DEP 0"});
  EXPECT_THAT(trace.values("object == peer-window && kind == state", "scif.ref"),
              ElementsAre(2, 3, 1, 0));
  EXPECT_GT(trace.find("object == window && name == UNLISTED"),
            trace.find("uop == MUNMAP && action == delivered"));
}

TEST_P(Conformance, CardConnectsToCard) {
  const Trace& trace = run("scif-card-to-card");
  Sheet sheet(trace);
  sheet.from("NODE_CONNECT")
      .has({"1>0 NODE_CONNECT 2", "0>2 NODE_ADD . mmio1 . .", "0>1 NODE_ADD . mmio2 . ."});
  EXPECT_EQ(raw(sheet.back(2).message.src.node), 1);
  EXPECT_EQ(raw(sheet.back(2).message.dst.node), 2);
  EXPECT_EQ(raw(sheet.back(1).message.src.node), 2);
  EXPECT_EQ(raw(sheet.back(1).message.dst.node), 1);
  sheet
      .interleaves({{"2>0 NODE_ADD_ACK q2 mmio1 db2 numa", "0>1 NODE_ADD_ACK q2 2 db2 numa"},
                    {"1>0 NODE_ADD_ACK q1 mmio2 db1 numa", "0>2 NODE_ADD_ACK q1 2 db1 numa"}})
      .has({"1>2 CNCT_REQ A qA", "2>1 CNCT_GNT A qB B", "1>2 CNCT_GNTACK B qA"})
      .from("NODE_CONNECT")
      .has({"1>0 NODE_CONNECT 5", "0>1 NODE_CONNECT_NACK 5"})
      .ends();
  EXPECT_EQ(trace.count("name == ONLINE"), 2);
}

TEST_P(Conformance, LostNode) {
  const Trace& trace = run("scif-lost-node");
  Sheet sheet(trace);
  sheet.from("NODE_REMOVE")
      .has({"0>0 NODE_REMOVE 2 1 0 2", "0>1 NODE_REMOVE 2 1 0 2"})
      .interleaves({{"0>0 NODE_REMOVE_ACK 0 1 0 2"}, {"1>0 NODE_REMOVE_ACK 0 1 0 2"}});
  const Time probed = trace.events[trace.find("uop == NODE_ALIVE && dst.node == 2")].plain.time;
  EXPECT_EQ(std::chrono::round<std::chrono::milliseconds>(sheet.back(4).time - probed),
            std::chrono::seconds(30));
  EXPECT_EQ(trace.count("uop == DISCNCT"), 0);
  EXPECT_EQ(trace.count("object == A && name == DISCONNECTED"), 1);
  EXPECT_THAT(trace.values("name == NODE_REMOVED && action == entered", "scif.node"),
              ElementsAre(2, 2));
  EXPECT_EQ(trace.count("uop == GET_NODE_INFO && p0 == 3 && p2 == 2 && action == sent"), 1);
}

INSTANTIATE_TEST_SUITE_P(Seeds, Conformance, ::testing::ValuesIn(seeds));

TEST(Scenarios, TogetherTheyUseAll54Opcodes) {
  std::set<std::uint64_t> expected;
  for (std::uint64_t uop = 1; uop <= 62; ++uop)
    if ((uop < 38 || uop > 41) && (uop < 52 || uop > 55)) expected.insert(uop);
  ASSERT_EQ(expected.size(), 54);
  for (const std::uint64_t seed : seeds) {
    std::set<std::uint64_t> handled;
    for (const BuiltinScenario& scenario : builtin_scenarios()) {
      if (!scenario.name.starts_with("scif-")) continue;
      const TracePtr trace = simulate(scenario.name, seed);
      EXPECT_TRUE(trace->verdict.passed()) << scenario.name;
      for (const std::uint64_t uop : trace->values("uop && action == delivered", "uop"))
        handled.insert(uop);
    }
    EXPECT_EQ(handled, expected);
  }
}

TEST(Layouts, TheSheetsMessageDecodesAndEncodes) {
  const std::string hex =
      "01004004 00000208 05000000 0010000000000000 0020000000000000" + std::string(32, '0');
  const Message message{client_port, server_port, scif::Opcode::cnct_req, {0x1000, 0x2000}};
  EXPECT_EQ(Message::decode(from_hex(hex)), message);
  EXPECT_EQ(to_hex(message.encode()), to_hex(from_hex(hex)));
  const auto fields = decoded("scif", hex);
  EXPECT_EQ(fields.at("src.port"), "1088");
  EXPECT_EQ(fields.at("dst.port"), "2050");
  EXPECT_EQ(fields.at("p1"), "0x2000");
  EXPECT_EQ(fields.at("payload.sender_ep"), "0x1000");
  EXPECT_EQ(fields.at("payload.qp_address"), "0x2000");
}

TEST(Layouts, ThePayloadIsNamedByTheOpcode) {
  const auto names = [](std::string_view layout, std::uint32_t uop, std::uint64_t p1 = 0) {
    Fields fields;
    find_layout(registry().layouts(), layout)
        ->decode(Message{.uop = scif::Opcode{uop}, .payload = {0, p1}}.encode(), fields);
    std::string text;
    for (const Field& field : fields)
      if (field.name.starts_with("payload."))
        text += fmt::format("{}@{} ", field.name.substr(8), field.offset);
    return text;
  };
  EXPECT_EQ(names("scif", 12), "sender_ep@12 receiver_ep@20 ");
  EXPECT_EQ(names("scif-mainline", 14), names("scif", 12));
  EXPECT_EQ(names("scif", 15), "peer_window@20 self_window@28 ");
  EXPECT_EQ(names("scif", 44, 1), "node@12 removal@20 ");
  EXPECT_EQ(names("scif", 44), "node_bitmap@12 removal@20 round@28 node@36 ");
  EXPECT_EQ(names("scif-mainline", 8), "node@12 ");
  EXPECT_EQ(names("scif", 49), "");
  for (std::uint32_t uop = 0; uop < 70; ++uop)
    EXPECT_EQ(names("scif", uop).starts_with("word0@12"), scif::opcode_name(uop).empty()) << uop;
}

TEST(Layouts, EachFlavourHasItsOwnNumbers) {
  const auto name = [](std::string_view layout, std::uint32_t uop) {
    Fields fields;
    find_layout(registry().layouts(), layout)
        ->decode(Message{.uop = scif::Opcode{uop}}.encode(), fields);
    return std::ranges::find(fields, "uop", &Field::name)->text;
  };
  const std::vector<std::tuple<std::string, std::uint32_t, std::uint32_t>> both{
      {"INIT", 1, 1},
      {"NODE_ADD", 3, 4},
      {"NODE_ADD_NACK", 60, 6},
      {"NODE_REMOVE_ACK", 45, 8},
      {"CNCT_REQ", 5, 9},
      {"CNCT_REJ", 9, 13},
      {"DISCNT_ACK", 13, 15},
      {"CLIENT_RCVD", 26, 17},
      {"GET_NODE_INFO", 61, 18},
      {"REGISTER", 14, 19},
      {"ALLOC_REJ", 22, 27},
      {"FREE_VIRT", 24, 28},
      {"MUNMAP", 27, 29},
      {"MARK", 28, 30},
      {"SIG_NACK", 37, 39},
      {"", 63, 40}};
  for (const auto& [expected, mpss3, mainline] : both) {
    EXPECT_EQ(name("scif", mpss3), expected);
    EXPECT_EQ(name("scif-mainline", mainline), expected);
  }
  EXPECT_EQ(name("scif-mainline", 3), "EXIT_ACK");
  EXPECT_EQ(name("scif", 38), "");
  EXPECT_EQ(raw(scif::Opcode::test), 62);
}

TEST(Layouts, APeerIsWrittenAtTheSheetsOffsets) {
  const TracePtr trace = simulate("scif-unregister-mapped");
  EXPECT_THAT(trace->values("object == descriptor && action == landed", "offset"),
              ElementsAre(80, 32, 16, 8));
  EXPECT_THAT(trace->values("object == qp && action == landed", "offset"),
              Each(::testing::AnyOf(120, 124)));
  EXPECT_THAT(trace->values("name == qp && action == allocated", "size"), Each(176));
  EXPECT_EQ(
      simulate("scif-card-to-card")->count("object == qp && action == landed && offset == 160"), 2);
  Bytes entry(8);
  scif::chunk::page_count.set(entry, 3);
  scif::chunk::address.set(entry, 0x1000);
  EXPECT_EQ(read_little_endian(entry), 0x0030'0000'0000'1000);
}

}  // namespace
}  // namespace fabscope::test
