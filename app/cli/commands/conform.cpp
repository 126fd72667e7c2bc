#include <arpa/inet.h>
#include <fmt/format.h>
#include <fnmatch.h>
#include <netinet/ether.h>

#include "app/cli/commands/commands.h"
#include "app/cli/report/output.h"
#include "app/cli/report/verdict_output.h"
#include "app/host/wire/conform/search.h"
#include "app/host/wire/conform/suite.h"
#include "replay/io/interruption.h"

namespace fabscope::cli {
namespace {

using conform::Attempt;
using conform::Role;

struct ConformOptions {
  std::string wire;
  std::string peer;
  std::string peer_mac;
  std::string address;
  std::string command;
  std::optional<std::uint16_t> port;
  std::optional<std::uint32_t> qpn;
  std::uint32_t own_qpn = 0x11;
  std::uint32_t psn = 0;
  std::string region;
  std::string role;
  std::string ops;
  std::uint32_t mtu = conform::Settings().mtu;
  std::uint32_t timeout_code = conform::Settings().timeout_code;
  std::string patience = "1s";
  std::vector<std::string> patterns;
  std::vector<std::string> skipped;
  std::vector<std::string> trials;
  std::uint64_t explore = 0;
  std::uint64_t seed = 1;
  std::string folder = "conform-failures";
  std::string junit;
  bool lists = false;
};

IpAddress parse_host_address(std::string_view option, const std::string& text) {
  std::array<std::uint8_t, 16> bytes{};
  const bool is_ipv6 = text.contains(':');
  const bool is_parsed = inet_pton(is_ipv6 ? AF_INET6 : AF_INET, text.c_str(), bytes.data()) == 1;
  const IpAddress address = IpAddress::from(ByteView(bytes).first(is_ipv6 ? 16 : 4));
  if (!is_parsed || !address.is_unicast())
    throw InputError("{} takes the IP address of one host, not '{}'", option, text);
  return address;
}

Station peer_station(const ConformOptions& options) {
  Station peer{.ip = parse_host_address("--peer", options.peer)};
  ether_addr mac{};
  if (!options.peer_mac.empty() && ether_aton_r(options.peer_mac.c_str(), &mac) == nullptr)
    throw InputError("--peer-mac takes a MAC address, not '{}'", options.peer_mac);
  copy_bytes(mac.ether_addr_octet, peer.mac);
  return peer;
}

Station tester_station(const ConformOptions& options, const IpAddress& peer) {
  Station own{{0x02, 0, 0, 0, 0xfa, 0xb0}, peer};
  own.ip.bytes.back() = peer.bytes.back() == 1 ? 2 : 1;
  if (!options.address.empty()) own.ip = parse_host_address("--address", options.address);
  if (own.ip.is_ipv4() != peer.is_ipv4() || own.ip == peer)
    throw InputError("--address and --peer have to be two addresses of one family");
  if (options.port && !peer.is_ipv4()) throw InputError("--cm needs an IPv4 address as --peer");
  return own;
}

roce::Target parse_region(const std::string& text) {
  std::vector<std::uint64_t> numbers;
  for (const std::string_view part : split(text, ','))
    numbers.push_back(parse_number(part).value_or(UINT64_MAX));
  if (numbers.size() != 3 || numbers[0] == UINT64_MAX || numbers[1] > UINT32_MAX ||
      numbers[2] > INT32_MAX)
    throw InputError("--region takes ADDRESS,RKEY,BYTES, not '{}'", text);
  return {numbers[0], roce::Key{static_cast<std::uint32_t>(numbers[1])},
          static_cast<std::uint32_t>(numbers[2])};
}

conform::Settings settings_from(const ConformOptions& options) {
  if (options.wire.empty() || options.peer.empty())
    throw InputError("say where the stack is, with --wire PLACE and --peer ADDRESS");
  if (std::ranges::count(
          std::array{!options.command.empty(), options.port.has_value(), options.qpn.has_value()},
          true) != 1)
    throw InputError("say how to connect, with one of --setup COMMAND, --cm PORT and --qpn N");
  const auto patience = parse_duration(options.patience);
  if (!patience || *patience < std::chrono::microseconds(1) || *patience > std::chrono::hours(1))
    throw InputError("--patience takes a time from 1us to an hour, not '{}'", options.patience);
  conform::Settings settings{.mtu = options.mtu,
                             .timeout_code = options.timeout_code,
                             .patience = *patience,
                             .command = options.command,
                             .port = options.port};
  for (const std::string_view name :
       options.ops.empty() ? std::vector(conform::op_names.begin(), conform::op_names.end())
                           : split(options.ops, ','))
    settings.ops.insert(
        static_cast<conform::Op>(conform::index_among(conform::op_names, name, "operation")));
  if (!options.region.empty()) settings.region = parse_region(options.region);
  if (options.qpn)
    settings.numbers = {roce::Qpn{*options.qpn}, roce::Qpn{options.own_qpn},
                        roce::Psn(options.psn)};
  return settings;
}

std::vector<Role> roles_from(const ConformOptions& options) {
  const bool has_agent = !options.command.empty() || options.lists;
  if (options.role == "both" || (options.role.empty() && has_agent)) {
    if (has_agent) return {Role::responder, Role::requester};
  } else if (options.role.empty() ||
             conform::index_among(conform::role_names, options.role, "role") == 0) {
    return {Role::responder};
  }
  if (!has_agent) throw InputError("a requester has to be told what to send, so it needs --setup");
  return {Role::requester};
}

std::vector<conform::Case> chosen_cases(const ConformOptions& options,
                                        std::span<const Role> roles) {
  const auto matches = [](const std::string& pattern, const conform::Case& it) {
    return fnmatch(pattern.c_str(), it.name.c_str(), 0) == 0;
  };
  std::vector<conform::Case> cases = conform::all_cases();
  std::erase_if(cases, [&](const conform::Case& it) {
    return std::ranges::count(roles, conform::Trial::parse(it.trial, options.mtu).role) == 0;
  });
  for (const auto* patterns : {&options.patterns, &options.skipped})
    for (const std::string& pattern : *patterns)
      if (std::ranges::none_of(cases, std::bind_front(matches, pattern)))
        throw InputError("no case of that role matches '{}'; --list names them", pattern);
  const bool wants_all = options.patterns.empty() && options.trials.empty();
  std::erase_if(cases, [&](const conform::Case& it) {
    const auto matches_it = [&](const std::string& pattern) { return matches(pattern, it); };
    return std::ranges::any_of(options.skipped, matches_it) ||
           (!wants_all && std::ranges::none_of(options.patterns, matches_it));
  });
  for (std::size_t number = 0; const std::string& trial : options.trials)
    cases.push_back(
        {fmt::format("trial-{}", ++number), conform::Trial::parse(trial, options.mtu).text()});
  return cases;
}

void list_cases(const Context& context, std::span<const conform::Case> cases) {
  Table table;
  for (const conform::Case& it : cases)
    if (context.json)
      print_json(JsonObject().add("case", it.name).add("trial", it.trial).add("rule", it.rule));
    else
      table.push_back({it.name, std::string(it.rule.substr(0, it.rule.find(':'))), it.trial});
  print_table(table);
}

/// Prints each result as it comes, and keeps them for the JUnit report.
class ConformReport {
 public:
  ConformReport(const Context& context, const ConformOptions& options)
      : context_(context), options_(options) {
    if (!options.junit.empty()) static_cast<void>(OutputFile(options.junit, context.overwrite()));
    std::error_code ignored;
    if (!context.force && exists(std::filesystem::path(options.folder), ignored) &&
        !is_empty(std::filesystem::path(options.folder), ignored))
      throw InputError("{} has the captures of an earlier run; give --force or another --output",
                       options.folder);
  }

  void add(const conform::Case& tried, const Attempt& attempt) {
    using conform::Result;
    const Result result = attempt.result;
    ++counts_[raw(result)];
    const std::string_view word = conform::result_names[raw(result)];
    const std::filesystem::path path =
        std::filesystem::path(options_.folder) / (tried.name + ".pcapng");
    const bool is_saved = result == Result::fail && !attempt.frames.empty();
    std::error_code ignored;
    if (is_saved) {
      make_folder(options_.folder);
      attempt.save(path, context_.overwrite());
    } else if (context_.force) {
      remove(path, ignored);
    }

    std::vector<std::string> notes;
    if (result != Result::pass) notes.push_back(attempt.detail);
    if (result == Result::fail) {
      if (!tried.rule.empty()) notes.push_back(fmt::format("rule: {}", tried.rule));
      notes.push_back(fmt::format("again: --trial '{}'", attempt.trial.text()));
      if (is_saved) notes.push_back(fmt::format("capture: {}", path.string()));
    }
    TestCase& test = cases_.emplace_back(tried.name, notes.empty() ? std::string(word) : notes[0]);
    test.is_skipped = result == Result::not_supported;
    if (result == Result::fail)
      test.verdict.unmet.push_back({.message = fmt::format("{}", fmt::join(notes, "; "))});
    if (result == Result::no_answer) test.verdict.unexamined = notes;
    if (result == Result::pass && !attempt.detail.empty()) notes.push_back(attempt.detail);

    if (context_.json) {
      JsonObject object;
      object.add("case", tried.name).add("result", word).add("detail", attempt.detail);
      object.add("trial", attempt.trial.work.empty() ? "" : attempt.trial.text())
          .add("rule", tried.rule);
      print_json(is_saved ? object.add("capture", path.string()) : object.add_null("capture"));
    } else {
      print_line("{:<36}{}{}", tried.name, word, notes.empty() ? "" : ": " + notes[0]);
      for (std::size_t index = 1; index < notes.size(); ++index) print_line("    {}", notes[index]);
    }
    flush_results();
  }

  [[nodiscard]] Exit finish() const {
    const auto [passed, failed, unsupported, unanswered] = counts_;
    if (!context_.json)
      print_line("{} passed, {} failed, {} not supported{}", passed, failed, unsupported,
                 unanswered == 0 ? "" : fmt::format(", {} with no answer", unanswered));
    if (!options_.junit.empty())
      OutputFile(options_.junit, context_.overwrite()).commit(junit_xml("conform", cases_));
    if (passed + failed + unanswered != 0) return static_cast<Exit>(answer_of(cases_));
    print_error("nothing was examined, since no case is supported");
    return Exit::no_answer;
  }

 private:
  const Context& context_;
  const ConformOptions& options_;
  std::vector<TestCase> cases_;
  std::array<std::size_t, conform::result_names.size()> counts_{};
};

Attempt result_of_search(const conform::Search& search) {
  if (search.stop) {
    Attempt last = *search.stop;
    last.detail += fmt::format(" (after {} passed)", counted(search.passed_count, "trial"));
    return last;
  }
  if (search.passed_count == 0)
    return {.result = conform::Result::not_supported, .detail = "no random trial was supported"};
  return {.detail = fmt::format("{} with {}; {} more were not supported",
                                counted(search.passed_count, "random trial"),
                                counted(search.packet_count, "frame"), search.skipped_count)};
}

Exit conform_command(const Context& context, const ConformOptions& options) {
  if (std::ranges::count(roce::mtu_sizes, options.mtu) == 0)
    throw InputError("--mtu takes one of {}", fmt::join(roce::mtu_sizes, ", "));
  const std::vector<Role> roles = roles_from(options);
  const std::vector<conform::Case> cases = chosen_cases(options, roles);
  if (options.lists) {
    list_cases(context, cases);
    return Exit::clean;
  }
  conform::Settings settings = settings_from(options);
  settings.is_one_trial = cases.size() == 1 && options.explore == 0;
  const Station peer = peer_station(options);
  const Station own = tester_station(options, peer.ip);
  ConformReport report(context, options);
  const std::unique_ptr<outside::Wire> wire = outside::open_wire(options.wire);
  catch_interruptions();
  conform::Tester tester(*wire, own, peer, std::move(settings));
  for (const conform::Case& it : cases)
    report.add(it, tester.attempt(conform::Trial::parse(it.trial, options.mtu)));
  if (options.explore != 0)
    report.add({"explore"},
               result_of_search(conform::explore(tester, roles, options.explore, options.seed)));
  return report.finish();
}

}  // namespace

void declare_conform(Command& root) {
  constexpr std::uint64_t max_number = roce::Psn::modulus - 1;
  Command& command = root.add("conform", "Test your own RoCE stack on a wire");
  ConformOptions& options = command.runs(conform_command);
  command.takes("--wire PLACE", options.wire, fmt::format("Where it is: {}", outside::wire_forms));
  command.takes("--peer ADDRESS", options.peer, "Its IPv4 or IPv6 address");
  command.takes("--peer-mac MAC", options.peer_mac, "Its MAC address, if it has no ARP");
  command.takes("--address ADDRESS", options.address,
                "The tester's own (default: the peer's, ending in 1, or else 2)");
  command.takes("--setup COMMAND", options.command, "Connect through this agent, which drives it");
  command.number("--cm PORT", options.port, "Connect to its listener on this port", 1);
  command.number("--qpn N", options.qpn, "Use its queue pair that is connected already", 2,
                 max_number);
  command.number("--own-qpn N", options.own_qpn, "To which that one sends (default 0x11)", 2,
                 max_number);
  command.number("--psn N", options.psn, "The PSN that it expects next (default 0)", 0, max_number);
  command.takes("--region ADDRESS,RKEY,BYTES", options.region, "Its memory, which is overwritten")
      .excludes("--setup");
  command
      .takes("--role ROLE", options.role, "responder, requester or both (the default with --setup)")
      .offers(conform::role_names);
  command.takes("--ops LIST", options.ops,
                fmt::format("Those that it has (default {})", fmt::join(conform::op_names, ",")));
  command.number("--mtu BYTES", options.mtu, "The path MTU (default 1024)");
  command.number("--timeout CODE", options.timeout_code,
                 "Its ACK timeout, 4.096us * 2^CODE (default 17)", 1, 24);
  command.takes("--patience TIME", options.patience, "How long an answer may take (default 1s)");
  command.takes("--case PATTERN", options.patterns, "Only the cases that match, as in a shell");
  command.takes("--skip PATTERN", options.skipped, "Not the cases that match");
  command.takes("--trial TEXT", options.trials, "A trial of your own, in place of the suite");
  command.number("--explore N", options.explore, "Then try N random trials, and shrink a failure",
                 1);
  command.number("--seed", options.seed, "Chooses those (default 1)");
  command.takes("--list", options.lists, "Print the cases, and send nothing");
  command.takes("-o,--output DIR", options.folder,
                "For the capture of each failure (default conform-failures)");
  command.allow_junit(options.junit);
  command.allow_force("Replace the captures and the report of an earlier run");
}

}  // namespace fabscope::cli
