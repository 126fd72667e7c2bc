// The wires that run by the wall clock: Unix datagrams, and a TAP interface.

#include <fcntl.h>
#include <linux/if_tun.h>
#include <net/if.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <deque>
#include <thread>

#include "app/host/wire/sockets.h"

namespace fabscope::outside {
namespace {

using namespace std::chrono_literals;

class RealTimeWire : public Wire {
 public:
  void send(ByteView frame) final {
    constexpr std::size_t max_backlog = 65'536;
    if (backlog_.size() < max_backlog) backlog_.emplace_back(frame.begin(), frame.end());
    drain();
  }

  std::optional<Bytes> receive(Time deadline) final {
    while (true) {
      drain();
      const Time left = deadline - now();
      if (wait_to_read(file(), backlog_.empty() ? left : std::min(left, retry_interval))) {
        const ssize_t size = read(file(), buffer_.data(), buffer_.size());
        if (size < 0 && errno != EAGAIN && errno != EINTR)
          throw WireClosed("the wire has gone: {}", std::generic_category().message(errno));
        if (size > 0) return Bytes(buffer_.begin(), buffer_.begin() + size);
      }
      if (now() >= deadline) return std::nullopt;
    }
  }

  [[nodiscard]] Time now() const final { return std::chrono::steady_clock::now() - start_; }
  [[nodiscard]] std::optional<int> descriptor() const final { return file(); }

 protected:
  [[nodiscard]] virtual int file() const = 0;
  /// False if there is no room for it yet.
  virtual bool offer(ByteView frame) = 0;

  /// The last acknowledgement must not be lost just because the peer is slow.
  void linger() {
    for (const Time end = now() + 1s; drain(), !backlog_.empty() && now() < end;)
      std::this_thread::sleep_for(retry_interval);
  }

 private:
  static constexpr Time retry_interval = 200us;

  void drain() {
    while (!backlog_.empty() && offer(backlog_.front())) backlog_.pop_front();
  }

  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  std::deque<Bytes> backlog_;
  Bytes buffer_ = Bytes(max_frame_size);
};

class DatagramWire final : public RealTimeWire {
 public:
  DatagramWire(const std::string& local, const std::string& remote)
      : remote_(socket_address(remote)), socket_(local, SOCK_DGRAM) {
    std::error_code ignored;
    if (std::filesystem::weakly_canonical(local, ignored) ==
        std::filesystem::weakly_canonical(remote, ignored))
      throw InputError("--wire: dgram needs two different paths, this end's and the peer's");
  }
  ~DatagramWire() override { linger(); }

 private:
  [[nodiscard]] int file() const override { return socket_.get(); }
  bool offer(ByteView frame) override {
    return sendto(file(), frame.data(), frame.size(), MSG_NOSIGNAL,
                  reinterpret_cast<const sockaddr*>(&remote_), sizeof remote_) >= 0 ||
           errno != EAGAIN;
  }

  sockaddr_un remote_;
  BoundSocket socket_;
};

class TapWire final : public RealTimeWire {
 public:
  explicit TapWire(const std::string& name) {
    // Linux would make one, which would be down and lead nowhere.
    if (name.size() >= IFNAMSIZ || if_nametoindex(name.c_str()) == 0)
      throw InputError(
          "--wire: there is no interface {0}; make it with 'ip tuntap add {0} mode tap', and set "
          "it up",
          name);
    file_ = File(open("/dev/net/tun", O_RDWR | O_CLOEXEC | O_NONBLOCK));
    ifreq request{};
    request.ifr_flags = IFF_TAP | IFF_NO_PI;
    name.copy(request.ifr_name, name.size());
    if (!file_ || ioctl(file_.get(), TUNSETIFF, &request) != 0)
      fail_to(fmt::format("attach to {} as a TAP interface", name));
  }

 private:
  [[nodiscard]] int file() const override { return file_.get(); }
  bool offer(ByteView frame) override {
    return write(file(), frame.data(), frame.size()) >= 0 || errno != EAGAIN;
  }

  File file_;
};

}  // namespace

std::unique_ptr<Wire> open_datagram_wire(const std::string& local, const std::string& remote) {
  return std::make_unique<DatagramWire>(local, remote);
}

std::unique_ptr<Wire> open_tap_wire(const std::string& name) {
  return std::make_unique<TapWire>(name);
}

}  // namespace fabscope::outside
