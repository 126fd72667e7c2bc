#include "tests/packets/packet_files.h"

#include "replay/run/record.h"

namespace fabscope::test {
namespace {

std::string little_words(std::initializer_list<std::uint64_t> numbers) {
  std::string text;
  for (const std::uint64_t number : numbers) {
    std::array<std::uint8_t, 4> word{};
    write_little_endian(word, number);
    text += as_text(word);
  }
  return text;
}

/// An option of eight bytes, and the end of the options.
std::string counter_option(std::uint32_t code, std::uint32_t count) {
  return little_words({8U << 16U | code, count, 0, 0});
}

}  // namespace

Pcapng::Pcapng() { block(0x0a0d0d0a, little_words({0x1a2b3c4d, 1, UINT32_MAX, UINT32_MAX})); }

Pcapng& Pcapng::block(std::uint32_t type, const std::string& body) {
  const std::size_t size = 12 + body.size();
  bytes += little_words({type, size}) + body + little_words({size});
  block_ends.push_back(bytes.size());
  return *this;
}

Pcapng& Pcapng::interface(std::uint32_t link_type) {
  return block(1, little_words({link_type, 0}));
}

Pcapng& Pcapng::packet(std::uint32_t interface, Time time, ByteView frame,
                       std::uint32_t dropped_count) {
  const auto ticks = static_cast<std::uint64_t>(time.count() / 1000);
  std::string body = little_words({interface, ticks >> 32U, ticks, frame.size(), frame.size()});
  body += as_text(frame);
  body.resize((body.size() + 3) / 4 * 4);
  return block(6, dropped_count == 0 ? body : body + counter_option(4, dropped_count));
}

Pcapng& Pcapng::packets(const Traffic& traffic, std::uint32_t interface) {
  for (const auto& [time, frame] : traffic.frames) packet(interface, time, frame);
  return *this;
}

Pcapng& Pcapng::statistics(std::uint32_t dropped_count) {
  return block(5, little_words({0, 0, 0}) + counter_option(5, dropped_count));
}

Imports import_file(const std::string& bytes, const PacketOptions& options) try {
  ImportInputs inputs;
  inputs.add(InputStream(as_bytes(bytes), "a"));
  Metadata metadata;
  ImportReport report;
  const std::vector<Finding> findings = check_events(registry(), [&](EventSink& sink) {
    report = import_inputs(inputs, options, registry(), sink, metadata);
  });
  Imports result{.examined = report.examined,
                 .unexamined = report.unexamined,
                 .answer = report.verdict(findings, registry()).answer()};
  for (const Finding& finding : findings) result.rules.push_back(finding.rule);
  return result;
} catch (const InputError& error) {
  return {.unexamined = {error.what()}, .answer = Answer::inconclusive};
}

}  // namespace fabscope::test
