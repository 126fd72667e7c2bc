#pragma once

#include "core/rules/judge.h"
#include "replay/io/output_file.h"
#include "replay/io/side_thread.h"
#include "replay/store/field_index.h"
#include "replay/store/metadata.h"
#include "replay/store/sqlite.h"
#include "replay/store/table_checksums.h"

namespace fabscope {

/// All that one transaction adds to a capture.
struct CaptureChunk {
  Metadata::Rows rows;
  bool is_last = false;
  BatchBuilder batch;
  Seq last_seq = Seq::none;
  Time start{};
  Time end{};
  std::uint32_t kinds = 0;
  std::vector<Finding> findings;
  Bytes snapshot;  ///< Of the state after the batch, or empty.
};

/// A capture's tables, as they are written. From its first moment it is a capture that opens.
class CaptureFile {
 public:
  /// With no layouts it has no index. Throws InputError, as does `store`.
  CaptureFile(const std::filesystem::path& path, Overwrite overwrite, const Metadata& initial,
              Layouts layouts);

  /// After the last, the file is closed and takes the place of any that it replaces.
  void store(const CaptureChunk& chunk);

 private:
  [[nodiscard]] Bytes empty_capture(const Metadata& metadata);
  void store_rows(const Database& database, const Metadata::Rows& rows);
  /// With the checksums of all that has been stored.
  void store_metadata(const Database& database, const Metadata::Rows& rows);
  void store_index(Database& database, const BatchBuilder& batch, std::uint64_t first_seq);
  /// Otherwise the end of a large capture would wait for all of it.
  void keep_disk_busy();

  Metadata::Rows stored_rows_;
  TableChecksums checksums_;
  OutputFile file_;
  std::optional<Database> database_;
  Layouts layouts_;
  std::optional<IndexSignature> signature_;
  std::size_t unsynced_size_ = 0;
  SideThread syncer_;  ///< Last, since its job uses the others.
};

}  // namespace fabscope
