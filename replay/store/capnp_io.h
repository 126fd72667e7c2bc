#pragma once

// Between Cap'n Proto's types and ours.

#include "replay/store/capnp_compat.h"
// The mend above has to come first.
#include <capnp/message.h>
#include <capnp/serialize.h>

#include <cstring>

#include "replay/store/blob.h"
#include "replay/store/capture.capnp.h"

namespace fabscope {

[[nodiscard]] inline unsigned list_size(const auto& range) {
  return static_cast<unsigned>(range.size());
}

[[nodiscard]] inline capnp::Text::Reader text_reader(const std::string& text) {
  return {text.c_str(), text.size()};
}

[[nodiscard]] inline Bytes serialize(capnp::MessageBuilder& message) {
  const kj::Array<capnp::word> words = capnp::messageToFlatArray(message);
  return {words.asBytes().begin(), words.asBytes().end()};
}

/// Calls `read` with the root of an untrusted message. Throws DamagedData.
template <class Root>
void read_message(ByteView bytes, auto read) {
  if (bytes.size() < sizeof(capnp::word)) throw DamagedData("it is empty");
  // A copy, for its alignment.
  kj::Array<capnp::word> words = kj::heapArray<capnp::word>(bytes.size() / sizeof(capnp::word));
  std::memcpy(words.asBytes().begin(), bytes.data(), words.asBytes().size());
  capnp::ReaderOptions options;
  options.traversalLimitInWords = 2 * words.size();
  try {
    capnp::FlatArrayMessageReader message(words, options);
    read(message.getRoot<Root>());
  } catch (const kj::Exception&) {
    throw DamagedData("it is not a valid Cap'n Proto message");
  }
}

}  // namespace fabscope
