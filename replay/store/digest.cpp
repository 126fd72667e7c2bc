#include "replay/store/digest.h"

#include <xxhash.h>

#include <algorithm>

#include "core/base/bytes.h"
#include "core/trace/tracer.h"

namespace fabscope {
namespace {

constexpr std::size_t number_size = 8;

std::array<std::string_view, 4> texts_of(const Event& event) {
  return {name_of(event.action), event.transport, event.name, event.layout};
}

/// An event's description is its texts, and then its fields' names and values.
std::size_t description_size_of(const Event& event) {
  std::size_t size = 0;
  for (const std::string_view text : texts_of(event)) size += text.size() + 1;
  for (const FieldSpec& field : event.shape) size += field.name.size() + 1 + number_size;
  return size;
}

void write_description(const Event& event, std::uint8_t* at) {
  const auto put_text = [&](std::string_view text) {
    at = std::copy_n(text.data(), text.size(), at);
    *at++ = 0;
  };
  std::ranges::for_each(texts_of(event), put_text);
  for (std::size_t index = 0; index < event.shape.size(); ++index) {
    put_text(event.shape[index].name);
    write_little_endian({std::exchange(at, at + number_size), number_size}, event.values[index]);
  }
}

}  // namespace

EventDigest::EventDigest()
    : state_(XXH3_createState(), [](XXH3_state_s* it) { XXH3_freeState(it); }) {
  if (!state_) throw std::bad_alloc();
  XXH3_128bits_reset(state_.get());
}

void EventDigest::note_transport(std::string_view transport) {
  if (transport == latest_transport_ || transport == core_transport) return;
  latest_transport_ = transport;
  transports_.insert(latest_transport_);
}

EventDigest::Form EventDigest::form_of(const Event& event) {
  note_transport(event.transport);
  Form form(description_size_of(event));
  write_description(event, form.data());
  return form;
}

void EventDigest::add(const Event& event) {
  note_transport(event.transport);
  write_description(event, add_around(event, description_size_of(event)));
}

void EventDigest::add(const Event& event, const Form& form) {
  std::uint8_t* end = copy_bytes(form, {add_around(event, form.size()), form.size()}).data();
  for (std::size_t index = event.shape.size(); index-- > 0;) {
    end -= number_size;
    write_little_endian({end, number_size}, event.values[index]);
    end -= event.shape[index].name.size() + 1;
  }
}

std::uint8_t* EventDigest::add_around(const Event& event, std::size_t description_size) {
  ++event_count_;
  const std::array numbers{static_cast<std::uint64_t>(event.time.count()),
                           raw(event.cause),
                           raw(event.object),
                           raw(event.thread),
                           raw(event.actor),
                           std::uint64_t{event.shape.size()},
                           std::uint64_t{event.bytes.size()}};
  const std::size_t size = number_size * numbers.size() + description_size + event.bytes.size();
  if (pending_.size() - pending_size_ < size) {
    constexpr std::size_t usual_size = 8192;
    hash_pending();
    pending_.resize(std::max({pending_.size(), size, usual_size}));
  }
  std::uint8_t* at = &pending_[std::exchange(pending_size_, pending_size_ + size)];
  for (const std::uint64_t number : numbers)
    write_little_endian({std::exchange(at, at + number_size), number_size}, number);
  copy_bytes(event.bytes, {at + description_size, event.bytes.size()});
  return at;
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
