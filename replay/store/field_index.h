#pragma once

// A batch's index: the range of each field, and a Bloom filter of their values.

#include "core/trace/filter.h"
#include "replay/store/batch.h"

namespace fabscope {

/// Of all that decides what the fields of an event are. An index holds only under its own.
enum class IndexSignature : std::uint64_t {};

[[nodiscard]] IndexSignature index_signature(Layouts layouts);

class FieldIndex final : public FieldSummary {
 public:
  /// From an uncompressed Cap'n Proto message. Throws DamagedData, also for another signature.
  FieldIndex(ByteView message, IndexSignature signature);

  [[nodiscard]] std::vector<Range> ranges_of(std::string_view field) const override;
  [[nodiscard]] bool may_have(std::string_view field, std::uint64_t number) const override;
  [[nodiscard]] bool may_have(std::string_view field, std::string_view text) const override;

 private:
  std::vector<std::pair<std::uint64_t, Range>> ranges_;  ///< With the hash of the field's name.
  std::vector<std::uint64_t> bloom_;
};

/// An uncompressed Cap'n Proto message.
[[nodiscard]] Bytes encode_index(const BatchBuilder& batch, Layouts layouts,
                                 IndexSignature signature);

}  // namespace fabscope
