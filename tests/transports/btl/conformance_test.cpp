// The conformance scenarios, constants and layouts of the PCIe BTL. Every expected value is the
// protocol description's.

#include "core/transports/btl/model/adapter.h"
#include "tests/transports/btl/support.h"

namespace fabscope::test {
namespace {

constexpr std::string_view entries_at_a =
    "object == bridge.near/port && name == entry && action == delivered";
constexpr std::string_view entries_at_b =
    "object == bridge.far/port && name == entry && action == delivered";
constexpr std::string_view completed = "name == complete && action == entered";

std::string hex_at(const Trace& trace, std::string_view filter, std::size_t nth = 0) {
  return to_hex(trace.events[trace.find(filter, nth)].bytes);
}

std::string plain_hex(std::string_view text) { return to_hex(from_hex(text)); }

/// Of the first endpoint to have been made, just before it is finalized.
RingState last_ring(const Trace& trace, std::string_view name) {
  return trace.ring(name, trace.find("name == btl.finalize"));
}

class Btl : public ::testing::TestWithParam<std::uint64_t> {
 protected:
  static TracePtr passing(std::string_view scenario, const RunConfig& variation = {}) {
    TracePtr trace = simulate(scenario, GetParam(), variation);
    EXPECT_TRUE(trace->verdict.passed()) << ::testing::PrintToString(trace->rules());
    return trace;
  }
};
INSTANTIATE_TEST_SUITE_P(Seed, Btl, ::testing::ValuesIn(seeds));

TEST_P(Btl, Init) {
  const auto trace = passing("btl-init");
  EXPECT_THAT(results_of(*trace, "btl.init"), ElementsAre(0, -1, -1));
  EXPECT_THAT(results_of(*trace, "btl.progress"), ElementsAre(0));
  EXPECT_EQ(last_ring(*trace, "send_fifo").slots - 1, 255);
  EXPECT_EQ(last_ring(*trace, "send_fifo").producer, 0);
  EXPECT_EQ(last_ring(*trace, "recv_fifo").consumer, 1);
  EXPECT_THAT(trace->values("area_used", "area_used"), ElementsAre(0x4000, 81'920));
  EXPECT_EQ(trace->count("object == sma && action == written && offset == 16 && size == 2048"), 1);
  EXPECT_EQ(trace->count("obstacle == queue_length"), 2);
  EXPECT_THAT(trace->names("object == left && kind == state"),
              ElementsAre("CREATED", "ACTIVE", "CLOSED"));
}

TEST_P(Btl, Hello) {
  const auto trace = passing("btl-hello");
  EXPECT_THAT(trace->values(entries_at_b, "sma_offset"), ElementsAre(0x18));
  EXPECT_EQ(hex_at(*trace, entries_at_b), plain_hex("80 00 00 00 00 00 3C 00"));
  const std::string fragment = hex_at(*trace, "object == bridge.far/port && sma_offset == 0x4410");
  EXPECT_EQ(fragment.substr(0, 16), plain_hex("40 00 00 00 00 00 00 05"));
  EXPECT_EQ(fragment.substr(32), to_hex(as_bytes("hello")));

  EXPECT_THAT(results_of(*trace, "btl.progress"), ElementsAre(1, 1));
  EXPECT_EQ(trace->count("object == bridge.far/sma && action == written && offset == 0x18"), 1);
  EXPECT_THAT(trace->values(entries_at_a, "sma_offset"), ElementsAre(0x18));
  EXPECT_EQ(hex_at(*trace, entries_at_a), fragment.substr(16, 16));
  ASSERT_EQ(trace->count(completed), 1);
  EXPECT_EQ(trace->ring("send_fifo", trace->find(completed)).used(), 1);
  EXPECT_EQ(last_ring(*trace, "send_fifo").used(), 0);
}

TEST_P(Btl, AnEntryIsInItsReadersByteOrder) {
  for (const std::string sender : {"little", "big"}) {
    for (const std::string reader : {"little", "big"}) {
      const RunConfig orders{.settings = {{"a_order", sender}, {"b_order", reader}}};
      EXPECT_EQ(hex_at(*passing("btl-hello", orders), entries_at_b),
                plain_hex(reader == "big" ? "80 00 00 00 00 00 3C 00" : "00 3C 00 00 00 00 00 80"));
      EXPECT_THAT(results_of(*passing("btl-put", orders), "btl.compare"), ElementsAre(1, 0));
    }
  }
}

TEST_P(Btl, Sizes) {
  const auto trace = passing("btl-sizes");
  EXPECT_THAT(trace->values("frag_type", "frag_type"), ElementsAre(1, 2, 2));
  EXPECT_THAT(results_of(*trace, "btl.alloc"), ElementsAre(0, 0, 0, -2));
  EXPECT_THAT(trace->values(entries_at_a, "sma_offset"), ElementsAre(0x18, 0x20));
  EXPECT_EQ(hex_at(*trace, entries_at_a, 0), plain_hex("00 3C 00 00 00 00 00 80"));
  EXPECT_EQ(hex_at(*trace, entries_at_a, 1), plain_hex("00 30 01 00 00 00 00 80"));
}

TEST(BtlRounds, Wrap) {
  const auto trace = simulate("btl-wrap");
  EXPECT_TRUE(trace->verdict.passed());
  const std::vector<std::uint64_t> slots = trace->values(entries_at_b, "slot");
  ASSERT_EQ(slots.size(), 257);
  EXPECT_THAT(std::vector(slots.end() - 3, slots.end()), ElementsAre(255, 0, 1));
  EXPECT_THAT(trace->values(entries_at_b, "fifo.data"), Each(0x3c00));
  EXPECT_EQ(last_ring(*trace, "send_fifo").producer, 257);
  EXPECT_EQ(trace->values("name == current_index && object == right/recv_fifo", "to").back(), 2);
}

TEST_P(Btl, Pools) {
  const auto trace = passing("btl-pools");
  const std::vector<std::uint64_t> offsets = trace->values(entries_at_b, "fifo.data");
  ASSERT_EQ(offsets.size(), 64);
  const std::map<std::size_t, std::uint64_t> expected{{1, 0x3c00},   {16, 0},       {17, 0x15c00},
                                                      {25, 0x17c00}, {33, 0x13000}, {49, 0x1f000},
                                                      {57, 0x27000}};
  for (const auto& [number, offset] : expected) EXPECT_EQ(offsets[number - 1], offset) << number;
  EXPECT_THAT(results_of(*trace, "btl.alloc"), ElementsAre(-2));
  EXPECT_EQ(trace->ring("send_fifo", trace->find("name == btl.alloc")).used(), 64);
  EXPECT_EQ(trace->values("area_used", "area_used").back(), 163'840);
  EXPECT_EQ(trace->count(completed), 64);
}

TEST_P(Btl, FullFifo) {
  const auto trace = passing("btl-full-fifo");
  EXPECT_THAT(trace->values(entries_at_b, "slot"), ElementsAre(1, 2, 3, 0));
  EXPECT_THAT(results_of(*trace, "btl.message"), ElementsAre(0, 0, 0, 0, -4));
  const std::size_t refused = trace->find("result == -4");
  EXPECT_EQ(trace->ring("send_fifo", refused).used(), 4);
  EXPECT_EQ(
      trace->values(fmt::format("object == left/sma_buf_eager && seq <= {}", refused + 1), "in_use")
          .back(),
      4);
}

TEST_P(Btl, Put) {
  const auto trace = passing("btl-put");
  const Bytes request = trace->events[trace->find("name == dma && action == sent")].bytes;
  ASSERT_EQ(request.size(), 520);
  // Type, flags, the two status offsets, size, the two counts and the reserved word.
  EXPECT_EQ(to_hex(ByteView(request).first(40)),
            plain_hex("01000000 01000000 00000000 08000000 0000010000000000 01000000 01000000 "
                      "0000000000000000"));
  EXPECT_EQ(read_little_endian(ByteView(request).subspan(40 + 16, 8)), 65'536);
  EXPECT_EQ(read_little_endian(ByteView(request).subspan(280 + 8, 8)),
            trace->values("action == mapped", "address").at(1));
  EXPECT_THAT(results_of(*trace, "btl.compare"), ElementsAre(1, 0));

  const std::string_view done = "name == put_complete && action == entered";
  ASSERT_EQ(trace->count(done), 1);
  EXPECT_LT(trace->where("action == dma_write").back(),
            trace->find("object == bridge.far/sma && action == landed && offset == 8"));
  EXPECT_LT(trace->find("object == bridge.near/sma && action == landed && offset == 0"),
            trace->find(done));
  EXPECT_LT(trace->find(done), trace->find("name == btl.put && kind == return"));
  EXPECT_EQ(trace->count("kind == ring"), 0);

  const std::vector<std::int64_t> prepared = results_of(*trace, "btl.prepare_src");
  EXPECT_EQ(std::ranges::count(prepared, 0), 1 + 15);
  EXPECT_EQ(prepared.back(), -2);
}

TEST_P(Btl, Config) {
  const auto trace = passing("btl-config");
  EXPECT_EQ(as_text(trace->events[trace->find("cfg.core")].bytes),
            "a:0 /dev/axon0\na:10 /dev/axon9\na:1 /dev/axon1\n");
  EXPECT_EQ(as_text(trace->events[trace->find("cfg.end")].bytes), "a:/dev/axon0 b:/dev/axon1\n");
  EXPECT_THAT(results_of(*trace, "btl.find_local"), ElementsAre(0, -1, -1));
  EXPECT_THAT(results_of(*trace, "btl.find_remote"), ElementsAre(1, -1));
}

TEST(BtlConstants, AreUpstreams) {
  using namespace btl;
  EXPECT_THAT((std::array{Result::success, Result::error, Result::out_of_resource,
                          Result::temp_out_of_resource, Result::resource_busy, Result::bad_param,
                          Result::not_implemented}),
              ElementsAre(Result{0}, Result{-1}, Result{-2}, Result{-3}, Result{-4}, Result{-5},
                          Result{-7}));
  EXPECT_THAT(
      (std::array{raw(FragmentType::unknown), raw(FragmentType::eager), raw(FragmentType::max),
                  raw(FragmentType::rdma), raw(FragmentType::recv)}),
      ElementsAre(0, 1, 2, 3, 4));
  EXPECT_THAT((std::array{sma::size, sma::slot(1), sma::fragment_base(256), fragment_align,
                          header::size, modex::record_size, command_block::size}),
              ElementsAre(1'048'576, 0x18, 0x810, 16, 16, 4608, 7936));
  EXPECT_THAT((std::array{entry::type_mask, entry::data_mask, entry::type_send, entry::type_ack}),
              ElementsAre(0x8000'0000'0000'0000, 0x7fff'ffff'ffff'ffff, 0x8000'0000'0000'0000, 0));
  EXPECT_THAT((std::array{advertised::rndv_eager_limit, advertised::rdma_pipeline_send_length,
                          advertised::rdma_pipeline_frag_size, advertised::min_rdma_pipeline_size}),
              ElementsAre(2032, 12'288, 2'097'152, 16'384));
  EXPECT_THAT((std::array{advertised::exclusivity, advertised::flags, axon::all_access}),
              ElementsAre(1025, 0x103, 0x77));
  // _IOWR('x', number, an argument of that size).
  const auto ioctl = [](std::uint32_t number, std::uint32_t size) {
    return 3U << 30U | size << 16U | std::uint32_t{'x'} << 8U | number;
  };
  EXPECT_THAT((std::array{axon::dma_register, axon::dma_deregister, axon::issue_dma_fast}),
              ElementsAre(ioctl(7, 32), ioctl(8, 8), ioctl(0x11, 4)));
}

TEST(BtlDecoders, ReadBothByteOrders) {
  for (const auto& fields : {decoded("btl-entry", "80 00 00 00 00 00 3C 00"),
                             decoded("btl-entry-little", "00 3C 00 00 00 00 00 80")})
    EXPECT_EQ(fields, (std::map<std::string, std::string>{{"fifo.type", "1 (send)"},
                                                          {"fifo.data", "0x3c00"}}));
  EXPECT_EQ(decoded("btl-fragment-little", "40000000 00000005 0700000000000000 68656c6c6f"),
            (std::map<std::string, std::string>{
                {"frag.tag", "0x40"}, {"frag.length", "5"}, {"frag.send_frag", "0x7"}}));
}

TEST(BtlDecoders, SayWhatIsWrong) {
  const auto problem = [](std::string_view layout, std::string_view hex) {
    return decoded(layout, hex)["problem"];
  };
  EXPECT_THAT(problem("btl-entry", "00 00 00 00 00 00 00 00"), HasSubstr("empty"));
  EXPECT_THAT(problem("btl-entry", "80"), HasSubstr("8 bytes"));
  EXPECT_THAT(problem("btl-fragment", "40000000"), HasSubstr("cut short"));
  EXPECT_THAT(problem("btl-fragment", "ff000000 00000000 0000000000000001"), HasSubstr("254"));
  EXPECT_THAT(problem("btl-fragment", "40000000 00000002 0000000000000001 68"),
              HasSubstr("shorter"));
  const std::string little_put = "01" + std::string(std::size_t{2} * 519, '0');
  EXPECT_EQ(problem("btl-dma-little", little_put), "");
  EXPECT_THAT(problem("btl-dma", little_put), HasSubstr("byte order"));
  const std::string cut_record = "61" + std::string(std::size_t{2} * 511, '0') + "7800";
  EXPECT_THAT(problem("btl-modex", cut_record), HasSubstr("4608"));
  EXPECT_EQ(decoded("btl-modex", cut_record)["modex.devicename"], "x");
  EXPECT_THAT(problem("btl-modex", std::string(std::size_t{2} * 4608, '6')), HasSubstr("NUL"));
  EXPECT_THAT(problem("btl-local-cfg", to_hex(as_bytes("a:0 /dev/x\na:10 /dev/y\n"))),
              HasSubstr("one digit"));
}

}  // namespace
}  // namespace fabscope::test
