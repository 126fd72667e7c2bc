#include "tests/transports/usnic/lab.h"

namespace fabscope::test {

std::string on_switch(std::string_view lines, std::string_view options, std::string_view rest) {
  return fmt::format(
      "node a\nnode b\nswitch lan\nvic vic_a on a to lan\nvic vic_b on b to lan\n"
      "thread other on b\n  av_b = usnic.av_open vic_b\n  far = usnic.open av_b port=5001 {0}\n"
      "thread app on a\n  av = usnic.av_open vic_a\n  ep = usnic.open av port=5000 {0}\n"
      "  peer = usnic.av_insert av vic_b 5001\n  join other\n{1}{2}\n",
      options, indented(lines), rest);
}

UsnicLab::UsnicLab() { settle(); }

usnic::Info UsnicLab::small_info(std::uint16_t port, bool prefix, std::uint64_t op_flags) {
  const usnic::QueueAttributes queue{
      .op_flags = op_flags, .size = 7, .iov_limit = prefix ? 4U : 3U};
  return {.mode = prefix ? usnic::fi::msg_prefix : 0,
          .src_addrlen = 16,
          .src_addr = {0, port},
          .tx_attr = queue,
          .rx_attr = queue};
}

UsnicLab::Station UsnicLab::open(usnic::Device& device, usnic::Info info, std::uint64_t tx_flags) {
  const usnic::CompletionQueue::Attributes attributes{.size = 63,
                                                      .wait = usnic::CompletionQueue::Wait::unspec};
  Station station{usnic::Endpoint::open(device, "ep", info).object,
                  usnic::CompletionQueue::open(device, "tx", attributes).object,
                  usnic::CompletionQueue::open(device, "rx", attributes).object,
                  usnic::AddressVector::open(device, "av", {}).object};
  EXPECT_EQ(station.endpoint->bind(station.tx, usnic::fi::send | tx_flags), 0);
  EXPECT_EQ(station.endpoint->bind(station.rx, usnic::fi::recv), 0);
  EXPECT_EQ(station.endpoint->bind(station.av, 0), 0);
  EXPECT_EQ(station.endpoint->enable(), 0);
  return station;
}

usnic::Buffer UsnicLab::buffer_of(usnic::Device& device, ByteView contents) {
  const auto buffer = usnic::Buffer::whole(
      device.node.memory.provide(device.node.subject, "buffer", contents.size()));
  buffer.block->store(0, contents);
  EXPECT_EQ(device.register_memory(device.provider, "mr", {&buffer, 1}).error, 0);
  return buffer;
}

Bytes UsnicLab::contents_of(const usnic::Buffer& buffer) {
  Bytes bytes(buffer.size);
  buffer.block->load(buffer.offset, bytes);
  return bytes;
}

void UsnicLab::settle() {
  while (!machine.scheduler.idle()) machine.scheduler.step();
  machine.tracer.context = {thread.subject().id, thread.subject().id};
}

usnic::FiAddr UsnicLab::insert(const Station& station, std::string_view address) {
  return finish(station.av->insert(
                    {usnic::SocketAddress::parse(address).value_or(usnic::SocketAddress())}, 0))
      .handles.at(0);
}

std::vector<Bytes> UsnicLab::frames() const {
  std::vector<Bytes> sent;
  for (const KeptEvent& event : trace.events)
    if (event.plain.action == Action::sent && event.name == "packet") sent.push_back(event.bytes);
  return sent;
}

std::vector<std::string> UsnicLab::errors() const {
  std::vector<std::string> found;
  for (const Finding& finding : trace.findings)
    if (finding.severity == Severity::error) found.push_back(finding.rule);
  return found;
}

}  // namespace fabscope::test
