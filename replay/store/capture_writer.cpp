#include "replay/store/capture_writer.h"

#include <fmt/format.h>

#include "replay/store/blob.h"
#include "replay/store/snapshot.h"

namespace fabscope {
namespace {

constexpr std::size_t max_batch_events = 4096;
constexpr std::size_t max_batch_payload = std::size_t{4} << 20U;
/// A live run commits a few events at a time, and those are read sooner than their index.
constexpr std::size_t min_indexed_events = 256;
constexpr std::uint64_t snapshot_interval = 65'536;

// Small pages keep the captures of small runs small, and large ones make an import's bulk cheap to
// write.
constexpr std::string_view capture_schema = R"(
PRAGMA page_size = {};
PRAGMA application_id = {};
PRAGMA user_version = {};
CREATE TABLE meta(key TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID;
CREATE TABLE batches(first_seq INTEGER PRIMARY KEY, event_count INTEGER NOT NULL,
  start_ns INTEGER NOT NULL, end_ns INTEGER NOT NULL, kinds INTEGER NOT NULL,
  checksum INTEGER NOT NULL, payload_packed INTEGER NOT NULL, events BLOB NOT NULL,
  payload BLOB NOT NULL);
CREATE TABLE snapshots(seq INTEGER PRIMARY KEY, checksum INTEGER NOT NULL, state BLOB NOT NULL);
CREATE TABLE findings(seq INTEGER NOT NULL, rule TEXT NOT NULL, severity TEXT NOT NULL,
  blame TEXT NOT NULL, message TEXT NOT NULL, frame INTEGER NOT NULL, objects TEXT NOT NULL);
)";

/// Judges a large payload by a sample from its middle.
bool is_worth_packing(ByteView payload) {
  constexpr std::size_t sample_size = 8192;
  return payload.size() < 8 * sample_size ||
         compress(payload.subspan(payload.size() / 2, sample_size)).size() < sample_size * 2 / 3;
}

}  // namespace

CaptureWriter::CaptureWriter(const std::filesystem::path& path, Overwrite overwrite,
                             Metadata initial, Layouts layouts)
    : metadata(std::move(initial)), file_(path, overwrite, empty_capture()), layouts_(layouts) {}

Bytes CaptureWriter::empty_capture() {
  Database database;
  database.execute(fmt::format(capture_schema, metadata.recipe ? 1024 : 16384,
                               capture_application_id, capture_format_version));
  store_metadata(database);
  return database.image();
}

void CaptureWriter::store_metadata(const Database& database) {
  for (const auto& [key, value] : metadata.to_rows()) {
    if (stored_rows_.contains(key) && stored_rows_[key] == value) continue;
    database.query("INSERT OR REPLACE INTO meta VALUES(?, ?)").with(key, value).step();
    stored_rows_[key] = value;
  }
}

void CaptureWriter::on_event(const Event& event, const State& state) {
  if (batch_.event_count() == 0) batch_start_ = event.time;
  batch_end_ = event.time;
  batch_kinds_ |= 1U << raw(event.kind());
  const std::uint32_t type = batch_.add(event);
  if (index_) index_->add(event, type);
  digest_.add(event);
  if (batch_.event_count() < batch_limit_ && batch_.payload().size() < max_batch_payload) return;
  batch_limit_ = std::min(2 * batch_limit_, max_batch_events);
  flush(&state);
  if (batch_limit_ == max_batch_events && !index_ && !layouts_.empty()) index_.emplace(layouts_);
}

void CaptureWriter::finish(std::string verdict) {
  metadata.complete = true;
  metadata.event_count = digest_.event_count();
  metadata.digest = digest_.text();
  metadata.verdict = std::move(verdict);
  flush();
  database_.reset();
  file_.commit();
}

void CaptureWriter::flush(const State* state) try {
  if (!database_) {
    database_.emplace(file_.working_path(), Database::Access::write);
    database_->execute("PRAGMA synchronous = OFF");
  }
  Database& database = *database_;
  // Only a crash of the whole machine needs the disk synchronised, and that is done once.
  database.execute(metadata.complete ? "PRAGMA synchronous = FULL; BEGIN" : "BEGIN");
  store_metadata(database);
  if (batch_.event_count() != 0) insert_batch(database);
  for (const Finding& finding : std::exchange(findings_, {})) {
    std::string objects;
    for (const ObjectId id : finding.objects)
      objects += fmt::format("{}{}", objects.empty() ? "" : " ", raw(id));
    database.query("INSERT INTO findings VALUES(?, ?, ?, ?, ?, ?, ?)")
        .with(raw(finding.seq), finding.rule, name_of(finding.severity), finding.blame,
              finding.message, finding.frame, objects)
        .step();
  }
  if (state != nullptr && digest_.event_count() - snapshot_at_ >= snapshot_interval) {
    snapshot_at_ = digest_.event_count();
    const Bytes packed = compress(encode_snapshot(*state));
    database.query("INSERT INTO snapshots VALUES(?, ?, ?)")
        .with(snapshot_at_, checksum(packed), packed)
        .step();
  }
  database.execute("COMMIT");
  if (digest_.event_count() != 0) file_.keep();
} catch (const DatabaseError& error) {
  throw InputError(
      fmt::format("{}: cannot write the capture: {}", file_.path().string(), error.what()));
}

void CaptureWriter::insert_batch(Database& database) {
  const Bytes events = compress(batch_.encode());
  // Packets of random or encrypted data take longer to pack than all else together, for little
  // gain.
  const Bytes packed = is_worth_packing(batch_.payload()) ? compress(batch_.payload()) : Bytes();
  const bool shrank = !packed.empty() && packed.size() < batch_.payload().size();
  const Bytes& payload = shrank ? packed : batch_.payload();
  const std::uint64_t first = digest_.event_count() - batch_.event_count() + 1;
  database.query("INSERT INTO batches VALUES(?, ?, ?, ?, ?, ?, ?, ?, ?)")
      .with(first, batch_.event_count(), static_cast<std::uint64_t>(batch_start_.count()),
            static_cast<std::uint64_t>(batch_end_.count()), std::exchange(batch_kinds_, 0),
            checksum(events, payload), shrank ? 1U : 0U, events, payload)
      .step();
  if (index_ && batch_.event_count() >= min_indexed_events) {
    const Bytes fields = compress(index_->encode());
    database.execute(
        "CREATE TABLE IF NOT EXISTS field_index(first_seq INTEGER PRIMARY KEY, "
        "checksum INTEGER NOT NULL, fields BLOB NOT NULL)");
    database.query("INSERT INTO field_index VALUES(?, ?, ?)")
        .with(first, checksum(fields) ^ first, fields)
        .step();
  }
  if (index_) index_->clear();
  batch_.clear();
}

}  // namespace fabscope
