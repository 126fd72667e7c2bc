// The provider through its C++ interface: the paths of each operation, and the calls around them.

#include <random>

#include "tests/transports/usnic/lab.h"

namespace fabscope::test {
namespace {

using usnic::AddressVector;
using usnic::Buffer;
using usnic::Completion;
using usnic::CompletionQueue;
using usnic::Endpoint;
using usnic::Verb;

TEST(UsnicPaths, EachOperationTakesTheDescriptorsOfItsPath) {
  struct Row {
    std::string_view options;
    std::string_view line;
    std::vector<std::uint64_t> lengths;
    bool signalled = true;
  };
  const std::vector<Row> rows{
      {"", "recv ep bytes=100", {42, 100}},
      {"", "recvv ep bytes=70 parts=7", {42, 10, 10, 10, 10, 10, 10, 10}},
      {"", "recvmsg ep bytes=20 parts=2", {42, 10, 10}},
      {"", "sendv ep peer bytes=950 parts=10", {992}},
      {"", "sendv ep peer bytes=951 parts=3", {42, 317, 317, 317}},
      {"", "sendmsg ep peer bytes=951 flags=inject -> -ENOSPC", {}},
      {"", "sendmsg ep peer bytes=0 flags=inject", {42}},
      {"flags=inject", "send ep peer bytes=951 -> -ENOSPC", {}},
      {"flags=inject", "sendv ep peer bytes=951 -> -ENOSPC", {}},
      {"flags=inject", "sendmsg ep peer bytes=951", {42, 951}},
      {"flags=selective_completion+completion", "sendv ep peer", {50}},
      {"flags=selective_completion+completion", "sendmsg ep peer", {50}, false},
      {"flags=selective_completion+completion", "inject ep peer", {50}, false},
      {"mode=prefix", "recvv ep bytes=80 parts=8 -> 0", {52, 10, 10, 10, 10, 10, 10, 10}},
      {"mode=prefix", "recvmsg ep bytes=20 parts=2", {52, 10}},
      {"mode=prefix", "sendv ep peer bytes=950 parts=4", {992}},
      {"mode=prefix", "sendv ep peer bytes=10 parts=5 -> -ENOSPC", {}},
      {"mode=prefix", "sendv ep peer bytes=952 parts=2", {518, 476}},
      {"mode=prefix", "sendmsg ep peer bytes=951 flags=inject -> -ENOSPC", {}},
      {"mode=prefix flags=inject", "send ep peer bytes=950", {992}},
      {"mode=prefix flags=inject", "send ep peer bytes=951 -> -ENOSPC", {}},
      {"mode=prefix flags=inject", "sendmsg ep peer bytes=951", {993}},
      {"mode=prefix", "rx_size_left ep -> 7", {}},
      {"mode=prefix iov_limit=2 size=8", "tx_size_left ep -> 15", {}},
      {"iov_limit=1 size=16", "rx_size_left ep -> 31", {}}};
  for (const Row& row : rows) {
    const auto trace = simulate(on_switch("usnic." + std::string(row.line), row.options));
    const bool receives = row.line.starts_with("recv");
    EXPECT_TRUE(trace->verdict.passed()) << row.line;
    EXPECT_EQ(
        trace->values("name == descriptor && action == sent", receives ? "rq.length" : "wq.length"),
        row.lengths)
        << row.line;
    EXPECT_EQ(trace->count("action == sent && wq.cq_entry == 1"),
              !receives && row.signalled && !row.lengths.empty())
        << row.line;
  }
}

TEST_F(UsnicLab, TheFrameDependsOnlyOnTheAddressesAndThePayload) {
  std::mt19937_64 random(seeds[0]);
  for (int round = 0; round < 20; ++round) {
    const Bytes payload = pattern_bytes(random() % 1473, random());
    const std::size_t sent_before = frames().size();
    for (const bool prefix : {false, true}) {
      const Station sender = open(a, small_info(5000, prefix));
      const usnic::FiAddr peer = insert(sender, "192.0.2.2:5001");
      Bytes message(prefix ? 64 : 0, 0xee);
      message.insert(message.end(), payload.begin(), payload.end());
      const std::size_t cut = sender.endpoint->prefix() + random() % (payload.size() + 1);
      const auto halves = [&] {
        return std::array{buffer_of(a, ByteView(message).first(cut)),
                          buffer_of(a, ByteView(message).subspan(cut))};
      };
      EXPECT_EQ(sender.endpoint->post(Verb::send, {std::array{buffer_of(a, message)}, peer}), 0);
      EXPECT_EQ(sender.endpoint->post(Verb::sendv, {halves(), peer}), 0);
      EXPECT_EQ(sender.endpoint->post(Verb::sendmsg, {halves(), peer}), 0);
      settle();
      EXPECT_EQ(sender.endpoint->close(), 0);
    }
    const std::vector<Bytes> all = frames();
    ASSERT_EQ(all.size(), sent_before + 6);
    EXPECT_THAT(std::vector(all.end() - 6, all.end()), Each(all.back()));
    EXPECT_TRUE(std::ranges::equal(ByteView(all.back()).subspan(42, payload.size()), payload));
  }
  EXPECT_THAT(errors(), IsEmpty());
}

TEST_F(UsnicLab, ACopiedBufferIsFreeOnReturnAndAnotherAtItsCompletion) {
  const Station sender = open(a, small_info(5000));
  const usnic::FiAddr peer = insert(sender, "192.0.2.2:5001");
  const Buffer unregistered = Buffer::whole(a.node.memory.provide(a.node.subject, "plain", 20));
  int retired = 0;
  EXPECT_EQ(
      sender.endpoint->post(Verb::send, {std::array{unregistered}, peer, {1, [&] { ++retired; }}}),
      0);
  EXPECT_TRUE(a.node.memory.write(*unregistered.block, 0, Bytes(20, 0xff)));
  EXPECT_EQ(sender.endpoint->post(
                Verb::send, {std::array{buffer_of(a, Bytes(951))}, peer, {2, [&] { ++retired; }}}),
            0);
  settle();
  EXPECT_THAT(Bytes(frames().at(0)), ::testing::Truly([](const Bytes& frame) {
                return frame.size() == 62 && frame.back() == 0;
              }));
  EXPECT_EQ(retired, 1);
  std::array<Completion, 4> entries;
  EXPECT_EQ(sender.tx->read(entries), 2);
  EXPECT_EQ(retired, 2);
  EXPECT_THAT(errors(), IsEmpty());
}

TEST(UsnicReceive, TruncatesExactlyWhenThePayloadExceedsTheRoom) {
  for (const std::string_view mode : {"mode=plain", "mode=prefix"}) {
    std::string lines = "wait idle";
    std::vector<std::uint64_t> errors;
    for (const int room : {0, 1, 17, 18, 19})
      for (const int size : {0, 1, 2, 17, 18, 19, 20}) {
        lines += "; usnic.recvv far parts=2 bytes=" + std::to_string(room) +
                 "; wait idle; usnic.inject ep peer bytes=" + std::to_string(size) +
                 "; wait idle; usnic.read far rx; usnic.readerr far rx";
        errors.push_back(size > room ? 265 : 0);
      }
    const auto trace = simulate(on_switch(lines, mode));
    EXPECT_TRUE(trace->verdict.passed());
    EXPECT_EQ(trace->values("name == completion", "err"), errors) << mode;
  }
}

TEST(UsnicReceive, DoesNotTrustTheIpLengthOfAShortFrame) {
  for (const std::string_view length : {"27", "47", "60000"}) {
    const auto trace = simulate(on_switch(
        "usnic.recv far bytes=100; wait idle; usnic.forge_frame vic_a vic_b 5001 ip_length=" +
        std::string(length) + "; wait idle; usnic.read far rx -> -FI_EAVAIL"));
    EXPECT_TRUE(trace->verdict.passed()) << length;
    EXPECT_THAT(trace->values("name == completion", "err"), ElementsAre(264));
  }
}

TEST(UsnicReceive, AClosedEndpointsEntriesDoNotReachItsSuccessor) {
  const std::string make =
      "usnic.endpoint vic_a info; usnic.bind_cq shared cq flags=send+recv; usnic.enable shared; ";
  const auto trace = simulate(on_switch(
      "info = usnic.getinfo vic_a; cq = usnic.cq_open vic_a; shared = " + make +
      "usnic.send shared peer context=1; wait idle; usnic.close shared; shared = " + make +
      "usnic.send shared peer context=2; wait idle; usnic.read shared tx count=4 -> 1"));
  EXPECT_TRUE(trace->verdict.passed());
  EXPECT_THAT(trace->values("name == completion", "context"), ElementsAre(2));
}

TEST(UsnicSetup, NoFailedAllocationOrMappingLeavesAnythingBehind) {
  for (const std::string_view fault : {"fail_alloc", "fail_map"})
    for (int nth = 1; nth <= 12; ++nth) {
      const auto trace =
          simulate(on_switch("usnic.close ep; usnic.close far", "",
                             "fault " + std::string(fault) + " nth=" + std::to_string(nth)));
      EXPECT_EQ(trace->count("name == usnic.open && result == -12"), 1) << fault << nth;
      EXPECT_TRUE(trace->verdict.passed());
      EXPECT_EQ(trace->count("action == allocated"), trace->count("action == freed"));
      EXPECT_EQ(trace->count("action == mapped"), trace->count("action == unmapped"));
    }
}

TEST(UsnicSetup, WhatRefusesToCloseCanBeClosedLater) {
  const auto trace = simulate(on_switch(
      "usnic.av_close av -> -EBUSY; usnic.close ep; usnic.av_close av -> 0; usnic.close far; "
      "usnic.av_close av_b -> 0"));
  EXPECT_TRUE(trace->verdict.passed());
  EXPECT_THAT(trace->rules(), IsEmpty());
}

TEST_F(UsnicLab, OpeningChecksItsAttributes) {
  const auto endpoint_error = [&](usnic::Info info) { return Endpoint::open(a, "ep", info).error; };
  EXPECT_EQ(endpoint_error({.caps = usnic::fi::read}), -9);
  EXPECT_EQ(endpoint_error({.handle = 1}), -22);
  EXPECT_EQ(endpoint_error({}), -22);
  EXPECT_EQ(endpoint_error({.mode = usnic::fi::msg_prefix, .ep_attr = std::nullopt}), -9);
  EXPECT_EQ(endpoint_error(small_info(7)), 0);
  EXPECT_EQ(endpoint_error(small_info(7)), -EADDRINUSE);
  usnic::Info prefix{.mode = usnic::fi::msg_prefix};
  EXPECT_EQ(Endpoint::open(a, "ep", prefix).error, 0);
  EXPECT_EQ(prefix.ep_attr.value_or(usnic::EndpointAttributes()).msg_prefix_size, 64);

  const auto queue_error = [&](const CompletionQueue::Attributes& attributes) {
    return CompletionQueue::open(a, "cq", attributes).error;
  };
  EXPECT_THAT((std::array{queue_error({65535}), queue_error({65536}),
                          queue_error({.format = CompletionQueue::EntryFormat::tagged}),
                          queue_error({.wait = CompletionQueue::Wait::fd}),
                          queue_error({.wait = CompletionQueue::Wait::mutex_cond})}),
              ElementsAre(0, -22, -38, -22, -38));
  const auto vector_error = [&](const AddressVector::Attributes& attributes) {
    return AddressVector::open(a, "av", attributes).error;
  };
  EXPECT_THAT((std::array{vector_error({1}), vector_error({2}), vector_error({3}),
                          vector_error({.flags = usnic::fi::read}),
                          vector_error({.flags = usnic::fi::more}),
                          vector_error({.rx_ctx_bits = 1}), vector_error({.shared = true})}),
              ElementsAre(0, -38, -22, -38, -22, -22, -38));
  const Buffer memory = buffer_of(a, Bytes(8));
  EXPECT_EQ(a.register_memory(a.provider, "mr", {&memory, 1}, 1).error, -260);
  EXPECT_EQ(a.register_memory(a.provider, "mr", std::array{memory, memory}).error, -22);
}

TEST_F(UsnicLab, BindingEnablingAndClosingComeInOrder) {
  namespace fi = usnic::fi;
  usnic::Info info = small_info(5000);
  const auto endpoint = Endpoint::open(a, "ep", info).object;
  const auto queue = CompletionQueue::open(a, "cq", {}).object;
  const auto vector = AddressVector::open(a, "av", {}).object;
  std::array<std::uint8_t, 16> name{};
  std::size_t length = 0;
  EXPECT_EQ(endpoint->getname(name, length), 0);
  EXPECT_EQ(to_hex(name), "02000000c00002010000000000000000");
  EXPECT_EQ(endpoint->tx_size_left(), -258);
  EXPECT_EQ(endpoint->bind(queue, fi::send | fi::more), -260);
  EXPECT_EQ(endpoint->bind(vector, fi::recv), -260);
  EXPECT_EQ(endpoint->bind(queue, fi::send | fi::recv | fi::selective_completion), -95);
  EXPECT_EQ(endpoint->bind(queue, fi::send), -22);
  EXPECT_EQ(endpoint->enable(), -258);
  EXPECT_EQ(endpoint->bind(queue, fi::recv), 0);
  EXPECT_EQ(endpoint->enable(), 0);
  EXPECT_EQ(endpoint->bind(vector, 0), 0);
  EXPECT_EQ(endpoint->bind(vector, 0), -22);
  name = {};
  EXPECT_EQ(endpoint->getname(MutableBytes(name).first(4), length), -257);
  EXPECT_EQ(to_hex(name), "02001388000000000000000000000000");
  EXPECT_EQ(length, 16);
  EXPECT_THAT(trace.values("action == created && name == cq && type == ring", "slots"),
              ElementsAre(65536));

  EXPECT_THAT((std::array{queue->close(), vector->close(), endpoint->close(), queue->close(),
                          vector->close()}),
              ElementsAre(-16, -16, 0, 0, 0));
  EXPECT_THAT(trace.findings, IsEmpty());

  info.fabric_attr = usnic::FabricAttributes{.api_version = raw(usnic::version(1, 4))};
  EXPECT_EQ(Endpoint::open(a, "old", info)
                .object->bind(AddressVector::open(a, "av", {}).object, fi::recv),
            0);
}

TEST_F(UsnicLab, InsertingResolvesOrWaitsForArp) {
  const auto vector = AddressVector::open(a, "av", {}).object;
  const std::vector<usnic::SocketAddress> addresses{
      {0xc000'0202, 1}, {0xc000'0263, 1}, {0xc000'0202, 1}};
  EXPECT_EQ(finish(vector->insert(addresses, usnic::fi::inject)).result, -260);
  AddressVector::Inserted inserted = finish(vector->insert(addresses, usnic::fi::sync_err));
  EXPECT_EQ(inserted.result, 2);
  EXPECT_EQ(machine.tracer.now, std::chrono::seconds(10));
  EXPECT_THAT(inserted.errors, ElementsAre(0, 113, 0));
  EXPECT_THAT(inserted.handles, ElementsAre(Not(inserted.handles.at(2)), usnic::addr_notavail,
                                            Not(usnic::addr_notavail)));

  std::array<std::uint8_t, 8> address{};
  std::size_t length = 0;
  EXPECT_EQ(vector->lookup(usnic::addr_notavail, address, length), -22);
  EXPECT_EQ(vector->lookup(inserted.handles[0], address, length), 0);
  EXPECT_EQ(to_hex(address), "02000001c0000202");
  EXPECT_EQ(length, 16);
  EXPECT_EQ(vector->remove(inserted.handles), 0);
  EXPECT_THAT(inserted.handles, Each(usnic::addr_notavail));
  EXPECT_EQ(finish(vector->insertsvc("192.0.2.2", "9", 0)).result, 1);
  EXPECT_EQ(finish(vector->insertsvc("192.0.2.256", "9", 0)).result, -22);
  EXPECT_EQ(usnic::SocketAddress::parse("fi_sockaddr_in://192.0.2.2:1"), addresses[0]);
  EXPECT_THAT(trace.findings, IsEmpty());
}

TEST_F(UsnicLab, AnAsynchronousInsertReportsEachFailureAndThenItsEnd) {
  const auto vector = AddressVector::open(a, "av", {.flags = usnic::fi::event}).object;
  const std::vector<usnic::SocketAddress> addresses{{0xc000'0202, 1}, {0xc000'0263, 1}};
  EXPECT_EQ(finish(vector->insert(addresses, 0)).result, -261);
  const auto events = std::make_shared<usnic::EventQueue>(machine.tracer);
  EXPECT_EQ(vector->bind(events), 0);
  EXPECT_EQ(finish(vector->insert(addresses, usnic::fi::sync_err)).result, -260);
  EXPECT_EQ(finish(vector->insert(addresses, 0, 7)).result, 0);
  usnic::EventQueue::Entry entry;
  machine.tracer.now = std::chrono::milliseconds(2999);
  EXPECT_EQ(events->read(entry), -11);
  machine.tracer.now = std::chrono::seconds(3);
  EXPECT_EQ(events->read(entry), -259);
  EXPECT_EQ(events->readerr(entry), 1);
  EXPECT_THAT(entry, ::testing::FieldsAre(7, 1, 113));
  EXPECT_EQ(events->read(entry), 1);
  EXPECT_THAT(entry, ::testing::FieldsAre(7, 1, 0));
}

TEST_F(UsnicLab, ReadfromGivesTheNewestHandleAndDeliversAStrangersDatagram) {
  const Station sender = open(a, small_info(5000));
  const Station stranger = open(a, small_info(5002));
  const Station receiver = open(b, small_info(5001));
  insert(receiver, "192.0.2.1:5000");
  const usnic::FiAddr newest = insert(receiver, "192.0.2.1:5000");
  for (const Station& from : {sender, stranger}) {
    EXPECT_EQ(receiver.endpoint->post(Verb::recv, {std::array{buffer_of(b, Bytes(50))}}), 0);
    EXPECT_EQ(from.endpoint->post(Verb::inject, {std::array{buffer_of(a, Bytes(50))},
                                                 insert(from, "192.0.2.2:5001")}),
              0);
    settle();
  }
  std::array<Completion, 2> entries;
  std::array<usnic::FiAddr, 2> sources{};
  EXPECT_EQ(receiver.rx->readfrom(entries, sources), 2);
  EXPECT_THAT(sources, ElementsAre(newest, usnic::addr_notavail));
  EXPECT_EQ(sender.endpoint->post(Verb::inject, {std::array{buffer_of(a, Bytes(1))}, newest}), -22);
  EXPECT_THAT(errors(), ElementsAre("usnic.bad-address"));
}

TEST_F(UsnicLab, SreadPollsAtDoublingIntervals) {
  using std::chrono::microseconds;
  std::array<Completion, 1> entries;
  EXPECT_EQ(finish(CompletionQueue::open(a, "cq", {}).object->sread(entries, Time(1))), -95);
  const Station station = open(a, small_info(5000));
  EXPECT_EQ(finish(station.rx->sread(entries, microseconds(100))), -11);
  EXPECT_EQ(machine.tracer.now, microseconds(127));
  EXPECT_EQ(finish(station.rx->sread(entries, microseconds(10'000))), -11);
  EXPECT_EQ(machine.tracer.now, microseconds(127 + 8191 + 5000));
}

TEST(UsnicReceive, AWaitForALostDatagramIsReportedAsBlocked) {
  const auto trace = simulate(
      on_switch("usnic.recv far; wait idle; usnic.inject ep peer; usnic.sread far rx timeout=0s",
                "", "fault drop"));
  EXPECT_THAT(trace->rules(), ::testing::IsSupersetOf({"usnic.dropped", "stall.blocked"}));
}

}  // namespace
}  // namespace fabscope::test
