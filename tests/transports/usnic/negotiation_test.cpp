// Each hint that `fi_getinfo` looks at, and what the four fills give.

#include "tests/transports/usnic/lab.h"

namespace fabscope::test {
namespace {

namespace fi = usnic::fi;
using Hints = std::vector<std::pair<std::string_view, std::uint64_t>>;

struct Outcome {
  std::string refusal;  ///< "hint value error"
  usnic::Info info;

  [[nodiscard]] std::uint64_t operator[](std::string_view name) const {
    return std::ranges::find(usnic::info_fields(), name, &usnic::InfoField::name)->get(info);
  }
};

Outcome ask_with(const usnic::Info* hints, unsigned minor = 5,
                 usnic::Release release = usnic::Release::v1) {
  const usnic::DeviceFacts device{.ip = 0xc000'0201, .release = release};
  Outcome outcome;
  if (const auto refused =
          usnic::negotiate({usnic::version(1, minor), hints, &device}, outcome.info))
    outcome.refusal = fmt::format("{} {} {}", refused->hint, refused->value, refused->error);
  return outcome;
}

Outcome ask(const Hints& settings, unsigned minor = 5,
            usnic::Release release = usnic::Release::v1) {
  usnic::Info hints{.mode = fi::local_mr};
  for (const auto& [name, value] : settings)
    std::ranges::find(usnic::info_fields(), name, &usnic::InfoField::name)->set(hints, value);
  return ask_with(&hints, minor, release);
}

TEST(UsnicNegotiation, EachHintIsAcceptedUpToItsLimitAndRefusedByName) {
  struct Boundary {
    std::string_view hint;
    std::uint64_t accepted;
    std::uint64_t refused;
  };
  for (const auto& [hint, accepted, refused] :
       std::to_array<Boundary>({{"info.addr_format", 9, 3},
                                {"info.src_addrlen", 16, 15},
                                {"info.caps", 0x0200'0000'0000'0c02, 0x100},
                                {"fabric_attr.prov_version", 0x10000, 0x10001},
                                {"ep_attr.auth_key_size", 0, 1},
                                {"ep_attr.type", 2, 3},
                                {"ep_attr.max_msg_size", 1472, 1473},
                                {"ep_attr.protocol", 5, 4},
                                {"ep_attr.tx_ctx_cnt", 1, 2},
                                {"ep_attr.rx_ctx_cnt", 1, 2},
                                {"ep_attr.max_order_raw_size", 0, 1},
                                {"ep_attr.max_order_war_size", 0, 1},
                                {"ep_attr.max_order_waw_size", 0, 1},
                                {"domain_attr.auth_key_size", 0, 1},
                                {"domain_attr.threading", 2, 1},
                                {"domain_attr.control_progress", 2, 3},
                                {"domain_attr.data_progress", 2, 1},
                                {"domain_attr.resource_mgmt", 1, 2},
                                {"domain_attr.caps", 1ULL << 52U, 1ULL << 51U},
                                {"domain_attr.av_type", 1, 2},
                                {"domain_attr.mr_mode", 0x74, 0x4},
                                {"domain_attr.mr_mode", 1, 0x25},
                                {"domain_attr.mr_mode", 0x24, 0x26},
                                {"domain_attr.mr_cnt", 65535, 65536},
                                {"tx_attr.caps", 0x802, 4},
                                {"tx_attr.msg_order", 0, 1},
                                {"tx_attr.comp_order", 0, 1},
                                {"tx_attr.iov_limit", 8, 9},
                                {"tx_attr.inject_size", 950, 951},
                                {"tx_attr.rma_iov_limit", 0, 1},
                                {"rx_attr.caps", 0x402, 4},
                                {"rx_attr.msg_order", 0, 1},
                                {"rx_attr.comp_order", 0, 1},
                                {"rx_attr.iov_limit", 8, 9},
                                {"rx_attr.total_buffered_recv", 0, 1}})) {
    EXPECT_EQ(ask({{hint, accepted}}).refusal, "");
    EXPECT_THAT(ask({{hint, refused}}).refusal,
                ::testing::AnyOf(fmt::format("{} {} -61", hint, refused),
                                 fmt::format("{} {:#x} -61", hint, refused)));
  }
}

TEST(UsnicNegotiation, AddressesAndNamesHaveToBeTheDevices) {
  EXPECT_EQ(ask({{"info.src_addrlen", 16},
                 {"src_addr.ip", 0xc000'0201},
                 {"src_addr.port", 7}})["src_addr.port"],
            7);
  EXPECT_EQ(ask({{"info.src_addrlen", 16}, {"src_addr.ip", 0xc000'0202}}).refusal,
            "info.src_addr 192.0.2.2:0 -61");
  EXPECT_EQ(ask({{"info.dest_addrlen", 16}, {"dest_addr.ip", 0xc000'0263}}).refusal, "");
  EXPECT_EQ(ask({{"info.dest_addrlen", 16}, {"dest_addr.ip", 0xc000'0301}}).refusal,
            "info.dest_addr 192.0.3.1:0 -61");
  EXPECT_EQ(ask({{"info.addr_format", 9}, {"info.src_addrlen", 55}}).refusal,
            "info.src_addrlen 55 -61");

  const usnic::Info by_subnet{.mode = fi::local_mr,
                              .domain_attr = usnic::DomainAttributes{"usnic_0"},
                              .fabric_attr = usnic::FabricAttributes{"192.0.2.0/24"}};
  EXPECT_EQ(ask_with(&by_subnet, 4).refusal, "");
  EXPECT_EQ(ask_with(&by_subnet, 3).refusal, "fabric_attr.name 192.0.2.0/24 -61");
  const usnic::Info by_device{.mode = fi::local_mr,
                              .domain_attr = usnic::DomainAttributes{"usnic_1"},
                              .fabric_attr = usnic::FabricAttributes{"usnic_0"}};
  EXPECT_EQ(ask_with(&by_device, 3).refusal, "domain_attr.name usnic_1 -61");
}

TEST(UsnicNegotiation, DependsOnTheApiVersion) {
  const Hints prefix{{"info.mode", fi::local_mr | fi::msg_prefix}};
  EXPECT_EQ(ask({}, 2)["ep_attr.max_msg_size"], 1458);
  EXPECT_EQ(ask(prefix, 3)["ep_attr.max_msg_size"], 1536);
  EXPECT_EQ(ask(prefix, 0)["info.mode"], fi::local_mr);
  EXPECT_EQ(ask(prefix, 1)["info.mode"], usnic::supported_mode);
  EXPECT_EQ(ask({}, 4)["domain_attr.mr_mode"], 0x1);
  EXPECT_EQ(ask({}, 5)["domain_attr.mr_mode"], 0x24);
  EXPECT_EQ(ask({}, 4)["domain_attr.caps"], 0);
  EXPECT_EQ(ask({}, 5)["domain_attr.caps"], fi::remote_comm);
  EXPECT_EQ(ask({{"domain_attr.caps", fi::remote_comm}}, 4).refusal,
            "domain_attr.caps 0x10000000000000 -260");
  EXPECT_EQ(ask({{"domain_attr.mr_mode", 0x24}}, 4).refusal, "domain_attr.mr_mode 0x24 -61");
  EXPECT_EQ(ask({{"info.mode", 0}}).refusal, "domain_attr.mr_mode 0x0 -61");
  EXPECT_EQ(ask({{"info.mode", 0}, {"domain_attr.mr_mode", 0x24}}).refusal, "");
}

TEST(UsnicNegotiation, DependsOnTheRelease) {
  const auto second = [](const Hints& hints) { return ask(hints, 5, usnic::Release::v2); };
  EXPECT_EQ(ask({})["domain_attr.threading"], 5);
  EXPECT_EQ(second({})["domain_attr.threading"], 4);
  EXPECT_EQ(second({{"domain_attr.threading", 5}}).refusal, "domain_attr.threading 5 -61");
  EXPECT_EQ(second({{"tx_attr.comp_order", 1},
                    {"rx_attr.total_buffered_recv", 1},
                    {"info.addr_format", fi::format_sockaddr_ip}})
                .refusal,
            "");
}

TEST(UsnicNegotiation, EchoesSomeHintsAndKeepsUpstreamsQuirks) {
  const Outcome echoed = ask({{"domain_attr.threading", 3},
                              {"domain_attr.control_progress", 2},
                              {"domain_attr.mr_cnt", 7},
                              {"domain_attr.av_type", 1},
                              {"tx_attr.op_flags", 0x123}});
  EXPECT_THAT((std::array{echoed["domain_attr.threading"], echoed["domain_attr.control_progress"],
                          echoed["domain_attr.mr_cnt"], echoed["domain_attr.av_type"],
                          echoed["tx_attr.op_flags"], echoed["tx_attr.mode"]}),
              ElementsAre(3, 2, 7, 0, 0x123, fi::local_mr));
  EXPECT_EQ(ask({{"tx_attr.iov_limit", 1}})["tx_attr.iov_limit"], 0);
  EXPECT_EQ(ask({{"rx_attr.size", 16}})["rx_attr.iov_limit"], 254);
  EXPECT_EQ(ask({{"tx_attr.size", 4096}})["tx_attr.iov_limit"], SIZE_MAX);
  EXPECT_EQ(ask({{"info.mode", 0}, {"domain_attr", 0}})["rx_attr.mode"], usnic::supported_mode);
  EXPECT_EQ(ask({{"info.mode", usnic::supported_mode}, {"ep_attr", 0}})["ep_attr.msg_prefix_size"],
            0);
  EXPECT_EQ(ask_with(nullptr)["info.mode"], usnic::supported_mode);
  EXPECT_EQ(ask_with(nullptr)["ep_attr.msg_prefix_size"], 0);
}

}  // namespace
}  // namespace fabscope::test
