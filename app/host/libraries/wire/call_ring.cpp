#include "app/host/libraries/wire/call_ring.h"

#include <fcntl.h>
#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <cstring>

namespace fabscope::wire {
namespace {

constexpr std::size_t ring_size = std::size_t{1} << 18U;

/// The name, the values and the bytes follow it.
struct RecordHeader {
  Sender sender;
  std::uint32_t name_size = 0;
  std::uint32_t value_count = 0;
  std::uint64_t byte_count = 0;
  std::uint64_t stack = 0;

  [[nodiscard]] std::uint64_t total_size() const {
    return sizeof *this + name_size + std::uint64_t{value_count} * sizeof(std::uint64_t) +
           std::min(byte_count, ring_size);
  }
};

}  // namespace

struct CallRing::Shared {
  /// Robust, since a writer may be killed at any time.
  pthread_mutex_t writers;
  std::atomic<std::uint64_t> written;
  std::atomic<bool> is_host_asleep;
  std::atomic<bool> has_message;
  alignas(64) std::atomic<std::uint64_t> read;
  alignas(64) std::array<char, ring_size> bytes;
};

CallRing::CallRing(const File& file) {
  void* place = mmap(nullptr, sizeof(Shared), PROT_READ | PROT_WRITE, MAP_SHARED, file.get(), 0);
  if (place != MAP_FAILED) shared_ = static_cast<Shared*>(place);
}

File CallRing::create() {
  File file(memfd_create("fabscope-calls", MFD_CLOEXEC | MFD_ALLOW_SEALING));
  if (!file || ftruncate(file.get(), sizeof(Shared)) != 0 ||
      fcntl(file.get(), F_ADD_SEALS, F_SEAL_SHRINK) != 0)
    return {};
  *this = CallRing(file);
  if (shared_ == nullptr) return {};
  pthread_mutexattr_t kind;
  pthread_mutexattr_init(&kind);
  pthread_mutexattr_setpshared(&kind, PTHREAD_PROCESS_SHARED);
  pthread_mutexattr_setrobust(&kind, PTHREAD_MUTEX_ROBUST);
  pthread_mutex_init(&shared_->writers, &kind);
  return file;
}

CallRing::~CallRing() {
  if (shared_ != nullptr) munmap(shared_, sizeof(Shared));
}

void CallRing::copy_in(std::uint64_t& position, const void* from, std::size_t size) {
  const std::size_t start = std::exchange(position, position + size) % ring_size;
  const std::size_t first = std::min(size, ring_size - start);
  std::copy_n(static_cast<const char*>(from), first, &shared_->bytes[start]);
  std::copy_n(static_cast<const char*>(from) + first, size - first, shared_->bytes.data());
}

void CallRing::copy_out(void* into, std::size_t size) {
  const std::size_t start = std::exchange(read_position_, read_position_ + size) % ring_size;
  const std::size_t first = std::min(size, ring_size - start);
  std::copy_n(shared_->bytes.data(), size - first,
              std::copy_n(&shared_->bytes[start], first, static_cast<char*>(into)));
}

CallRing::Pushed CallRing::push(const Sender& sender, const Message& message, std::uint64_t stack) {
  if (shared_ == nullptr) return Pushed::no;
  const int locked = pthread_mutex_trylock(&shared_->writers);
  if (locked == EOWNERDEAD) pthread_mutex_consistent(&shared_->writers);
  if (locked != 0 && locked != EOWNERDEAD) return Pushed::no;
  const std::vector<std::uint64_t>& numbers = message.values.numbers;
  const RecordHeader header{sender, static_cast<std::uint32_t>(message.name.size()),
                            static_cast<std::uint32_t>(numbers.size()), message.bytes.size(),
                            stack};
  std::uint64_t position = shared_->written;
  const bool fits = position - shared_->read + header.total_size() <= ring_size;
  if (fits) {
    copy_in(position, &header, sizeof header);
    copy_in(position, message.name.data(), message.name.size());
    copy_in(position, numbers.data(), numbers.size() * sizeof(std::uint64_t));
    copy_in(position, message.bytes.data(), message.bytes.size());
    shared_->written = position;
  }
  pthread_mutex_unlock(&shared_->writers);
  if (!fits) return Pushed::no;
  return shared_->is_host_asleep && shared_->is_host_asleep.exchange(false)
             ? Pushed::while_host_sleeps
             : Pushed::yes;
}

std::optional<Sender> CallRing::pop(Message& message, std::uint64_t written) {
  if (written == read_position_) return std::nullopt;
  const std::uint64_t available = written - read_position_;
  RecordHeader header;
  copy_out(&header, sizeof header);
  if (available > ring_size || header.total_size() > available) {
    shared_->read = read_position_ = written;
    return std::nullopt;
  }
  message.origin.stack = header.stack;
  message.name.resize(header.name_size);
  message.values.numbers.resize(header.value_count);
  message.bytes.resize(header.byte_count);
  copy_out(message.name.data(), header.name_size);
  copy_out(message.values.numbers.data(), header.value_count * sizeof(std::uint64_t));
  copy_out(message.bytes.data(), header.byte_count);
  shared_->read.store(read_position_, std::memory_order_release);
  return header.sender;
}

void CallRing::note_message() {
  if (shared_ != nullptr) shared_->has_message = true;
}

bool CallRing::take_message_note() {
  return shared_->has_message && shared_->has_message.exchange(false);
}

std::uint64_t CallRing::end() const { return shared_->written; }

void CallRing::set_sleeping(bool is_sleeping) { shared_->is_host_asleep = is_sleeping; }

}  // namespace fabscope::wire
