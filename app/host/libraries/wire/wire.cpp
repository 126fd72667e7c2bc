#include "app/host/libraries/wire/wire.h"

#include "replay/store/capnp_compat.h"
// The mend above has to come first.
#include <capnp/message.h>
#include <capnp/serialize.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstring>

#include "app/host/libraries/wire/wire.capnp.h"

namespace fabscope::wire {
namespace {

struct alignas(cmsghdr) RoomForFile {
  std::array<char, CMSG_SPACE(sizeof(int))> bytes{};
};

File open_socket(const std::string& path, int (*place)(int, const sockaddr*, socklen_t)) {
  sockaddr_un address{.sun_family = AF_UNIX};
  if (path.size() >= sizeof address.sun_path) {
    errno = ENAMETOOLONG;
    return {};
  }
  path.copy(address.sun_path, path.size());
  File file(socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0));
  if (file && place(file.get(), reinterpret_cast<sockaddr*>(&address), sizeof address) != 0)
    return {};
  return file;
}

}  // namespace

File::~File() {
  const int error = errno;
  // `close` could cancel the thread, which a destructor cannot survive.
  if (descriptor_ >= 0) syscall(SYS_close, descriptor_);
  errno = error;
}

int send_bytes(int socket, const void* bytes, std::size_t size, int file) {
  iovec data{const_cast<void*>(bytes), size};
  msghdr header{.msg_iov = &data, .msg_iovlen = 1};
  RoomForFile room;
  if (file >= 0) {
    header.msg_control = &room;
    header.msg_controllen = sizeof room.bytes;
    cmsghdr* control = CMSG_FIRSTHDR(&header);
    control->cmsg_len = CMSG_LEN(sizeof file);
    control->cmsg_level = SOL_SOCKET;
    control->cmsg_type = SCM_RIGHTS;
    std::memcpy(CMSG_DATA(control), &file, sizeof file);
  }
  return sendmsg(socket, &header, MSG_NOSIGNAL | MSG_DONTWAIT) < 0 ? errno : 0;
}

int send(int socket, const Message& message, int file) {
  constexpr std::size_t overhead_words = 24;
  capnp::MallocMessageBuilder builder(static_cast<unsigned>(
      overhead_words + message.values.numbers.size() + message.bytes.size() / sizeof(capnp::word)));
  auto root = builder.initRoot<schema::Message>();
  root.setName({message.name.c_str(), message.name.size()});
  root.setResult(message.result);
  root.setValues(kj::arrayPtr(message.values.numbers.data(), message.values.numbers.size()));
  root.setBytes({reinterpret_cast<const kj::byte*>(message.bytes.data()), message.bytes.size()});
  root.setStack(message.origin.stack);
  if (!message.origin.frames.empty()) root.setFrames(message.origin.frames.c_str());
  root.setState(message.origin.state);
  root.setFruitless(message.is_fruitless);
  auto watched = root.initWatched(static_cast<unsigned>(2 * message.watched.size()));
  for (unsigned index = 0; const Span& span : message.watched) {
    watched.set(index++, span.address);
    watched.set(index++, span.size);
  }
  const kj::Array<capnp::word> words = capnp::messageToFlatArray(builder);
  return send_bytes(socket, words.begin(), words.asBytes().size(), file);
}

Receiver::Receiver() : words_(max_values + 4096) {}

int Receiver::receive(int socket, Message& message) {
  iovec data{words_.data(), words_.size() * sizeof(capnp::word)};
  RoomForFile room;
  msghdr header{
      .msg_iov = &data, .msg_iovlen = 1, .msg_control = &room, .msg_controllen = sizeof room.bytes};
  const ssize_t size = recvmsg(socket, &header, MSG_CMSG_CLOEXEC);
  if (size <= 0) return size == 0 ? EPIPE : errno;
  message = {};
  if (const cmsghdr* control = CMSG_FIRSTHDR(&header); control != nullptr &&
                                                       control->cmsg_type == SCM_RIGHTS &&
                                                       control->cmsg_len >= CMSG_LEN(sizeof(int))) {
    int file = -1;
    std::memcpy(&file, CMSG_DATA(control), sizeof file);
    message.file = File(file);
  }
  try {
    capnp::ReaderOptions options;
    options.traversalLimitInWords = 2 * words_.size();
    capnp::FlatArrayMessageReader reader({reinterpret_cast<const capnp::word*>(words_.data()),
                                          static_cast<std::size_t>(size) / sizeof(capnp::word)},
                                         options);
    const auto root = reader.getRoot<schema::Message>();
    message.name = root.getName().cStr();
    message.result = root.getResult();
    const auto values = root.getValues();
    message.values.numbers.reserve(values.size());
    for (const std::uint64_t value : values) message.values.numbers.push_back(value);
    const auto bytes = root.getBytes();
    message.bytes.assign(bytes.begin(), bytes.end());
    message.origin = {root.getStack(), root.getFrames().cStr(), root.getState()};
    message.is_fruitless = root.getFruitless();
    const auto watched = root.getWatched();
    for (unsigned index = 0; index + 1 < watched.size(); index += 2)
      message.watched.push_back({watched[index], watched[index + 1]});
  } catch (const kj::Exception&) {
    return EPROTO;
  }
  return 0;
}

File connect_to(const std::string& path) { return open_socket(path, connect); }

File listen_at(const std::string& path) {
  File file = open_socket(path, bind);
  if (file && listen(file.get(), SOMAXCONN) != 0) return {};
  return file;
}

}  // namespace fabscope::wire
