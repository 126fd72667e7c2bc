// A wire in lock step with a simulator's clock. docs/wire.md gives the messages.

#include <sys/socket.h>

#include "app/host/wire/sockets.h"

namespace fabscope::outside {
namespace {

class StepWire final : public Wire {
 public:
  explicit StepWire(const std::string& path) : listener_(path, SOCK_SEQPACKET) {
    if (listen(listener_.get(), 1) != 0) fail_to("listen at " + path);
  }

  void send(ByteView frame) override { unsent_.emplace_back(frame.begin(), frame.end()); }

  std::optional<Bytes> receive(Time deadline) override {
    for (const Bytes& frame : std::exchange(unsent_, {})) tell(frame_message, now_, frame);
    if (deadline <= now_) return std::nullopt;
    tell(run_message, deadline, {});
    wait_to_read(bench(), std::nullopt);
    const ssize_t size = recv(bench(), buffer_.data(), buffer_.size(), 0);
    if (size <= 0) throw WireClosed("the testbench has ended");
    const ByteView message = ByteView(buffer_).first(static_cast<std::size_t>(size));
    const bool has_frame = message[0] == frame_message;
    if (message.size() < header_size || (!has_frame && message[0] != reached_message))
      throw WireClosed("the testbench sent what is no message of the step protocol");
    const std::uint64_t time = read_little_endian(message.subspan(1, 8));
    if (std::cmp_less(time, (has_frame ? now_ : deadline).count()) ||
        std::cmp_greater(time, max_time.count() / 2))
      throw WireClosed("the testbench gave the time {} ns, when it was to run from {} to {} ns",
                       time, now_.count(), deadline.count());
    now_ = Time(time);
    if (!has_frame) return std::nullopt;
    return Bytes(message.begin() + header_size, message.end());
  }

  [[nodiscard]] Time now() const override { return now_; }
  [[nodiscard]] std::optional<int> descriptor() const override { return std::nullopt; }

 private:
  static constexpr std::uint8_t frame_message = 'F';
  static constexpr std::uint8_t run_message = 'R';
  static constexpr std::uint8_t reached_message = 'T';
  static constexpr std::size_t header_size = 9;

  int bench() {
    constexpr std::chrono::seconds patience(60);
    if (!bench_ && wait_to_read(listener_.get(), patience))
      bench_ = File(accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC));
    if (!bench_) throw WireClosed("no testbench connected within {} s", patience.count());
    return bench_.get();
  }

  void tell(std::uint8_t type, Time time, ByteView frame) {
    Bytes message(header_size + frame.size(), type);
    write_little_endian(MutableBytes(message).subspan(1, 8),
                        static_cast<std::uint64_t>(time.count()));
    copy_bytes(frame, MutableBytes(message).subspan(header_size));
    if (::send(bench(), message.data(), message.size(), MSG_NOSIGNAL) < 0)
      throw WireClosed("the testbench has ended");
  }

  BoundSocket listener_;
  File bench_;
  Time now_{};
  /// They wait for the next turn, so that nothing is thrown through the machine.
  std::vector<Bytes> unsent_;
  Bytes buffer_ = Bytes(header_size + max_frame_size);
};

}  // namespace

std::unique_ptr<Wire> open_step_wire(const std::string& path) {
  return std::make_unique<StepWire>(path);
}

}  // namespace fabscope::outside
