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

inline void set_text(capnp::List<capnp::Text>::Builder& list, unsigned index,
                     std::string_view text) {
  text.copy(list.init(index, list_size(text)).begin(), text.size());
}

[[nodiscard]] inline Bytes serialize(capnp::MessageBuilder& message) {
  struct Output final : kj::OutputStream {
    void write(const void* piece, std::size_t size) override {
      const ByteView view(static_cast<const std::uint8_t*>(piece), size);
      bytes.insert(bytes.end(), view.begin(), view.end());
    }
    Bytes bytes;
  } output;
  output.bytes.reserve(capnp::computeSerializedSizeInWords(message) * sizeof(capnp::word));
  capnp::writeMessage(output, message);
  return std::move(output.bytes);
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
