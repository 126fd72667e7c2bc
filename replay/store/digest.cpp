#include "replay/store/digest.h"

#include <xxhash.h>

#include <algorithm>

#include "core/trace/tracer.h"
#include "replay/store/short_text.h"

namespace fabscope {

void EventDigest::Release::operator()(XXH3_state_s* state) const { XXH3_freeState(state); }

EventDigest::EventDigest() : state_(XXH3_createState()) {
  if (!state_) throw std::bad_alloc();
  XXH3_128bits_reset(state_.get());
}

void EventDigest::add(const Event& event) {
  ++event_count_;
  if (!same_text(event.transport, latest_transport_) && event.transport != core_transport) {
    latest_transport_ = event.transport;
    transports_.insert(latest_transport_);
  }

  const std::array numbers{static_cast<std::uint64_t>(event.time.count()),
                           raw(event.cause),
                           raw(event.object),
                           raw(event.thread),
                           raw(event.actor),
                           std::uint64_t{event.shape.size()},
                           std::uint64_t{event.bytes.size()}};
  const std::array texts{name_of(event.action), event.transport, event.name, event.layout};
  std::size_t size = 8 * (numbers.size() + event.shape.size()) + event.bytes.size();
  for (const std::string_view text : texts) size += text.size() + 1;
  for (const FieldSpec& field : event.shape) size += field.name.size() + 1;
  if (pending_.size() - pending_size_ < size) {
    constexpr std::size_t usual_size = 8192;
    hash_pending();
    pending_.resize(std::max({pending_.size(), size, usual_size}));
  }

  std::uint8_t* at = &pending_[std::exchange(pending_size_, pending_size_ + size)];
  const auto put_number = [&](std::uint64_t number) {
    write_little_endian({std::exchange(at, at + 8), 8}, number);
  };
  const auto put_text = [&](std::string_view text) {
    copy_text(text, std::exchange(at, at + text.size()));
    *at++ = 0;
  };
  std::ranges::for_each(numbers, put_number);
  std::ranges::for_each(texts, put_text);
  for (std::size_t index = 0; index < event.shape.size(); ++index) {
    put_text(event.shape[index].name);
    put_number(event.values[index]);
  }
  std::ranges::copy(event.bytes, at);
}

void EventDigest::hash_pending() const {
  XXH3_128bits_update(state_.get(), pending_.data(), std::exchange(pending_size_, 0));
}

std::string EventDigest::text() const {
  hash_pending();
  XXH128_canonical_t canonical;
  XXH128_canonicalFromHash(&canonical, XXH3_128bits_digest(state_.get()));
  return to_hex(canonical.digest);
}

}  // namespace fabscope
