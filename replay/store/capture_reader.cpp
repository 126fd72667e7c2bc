#include "replay/store/capture_reader.h"

#include <algorithm>

#include "core/base/text.h"
#include "replay/io/files.h"
#include "replay/io/progress.h"
#include "replay/store/blob.h"
#include "replay/store/snapshot.h"

namespace fabscope {
namespace {

/// Each row has the FindingColumns, and then its rowid.
Query select_findings(const Database& database, const std::string& clauses) {
  return database.query(
      "SELECT seq, rule, severity, blame, message, frame, objects, rowid FROM findings " + clauses);
}

/// True if the file is shorter than SQLite's header says.
bool is_cut_short(const std::filesystem::path& path) {
  const Bytes header = read_head(path, 100);
  if (header.size() < 100) return true;
  const std::uint64_t page_size = read_big_endian(ByteView(header).subspan(16, 2));
  const std::uint64_t page_count = read_big_endian(ByteView(header).subspan(28, 4));
  return std::filesystem::file_size(path) < (page_size == 1 ? 65'536 : page_size) * page_count;
}

Finding finding_in(const Query& row) {
  const auto* severity = std::find(severity_names.begin(), severity_names.end() - 1, row.text(2));
  Finding finding{.rule = row.text(1),
                  .severity = static_cast<Severity>(severity - severity_names.begin()),
                  .seq = Seq{row.number(0)},
                  .blame = row.text(3),
                  .message = row.text(4),
                  .frame = row.number(5)};
  const std::string objects = row.text(6);
  for (const std::string_view id : split(objects, ' '))
    finding.objects.push_back(static_cast<ObjectId>(parse_number(id).value_or(0)));
  return finding;
}

Time bounded_time_in(const Query& row, int column) {
  return std::clamp(Time(row.number(column)), -max_time, max_time);
}

}  // namespace

CaptureReader::CaptureReader(std::filesystem::path path)
    : path_(std::move(path)), database_(open_database()), cut_short_(is_cut_short(path_)) {
  refresh();
}

Database CaptureReader::open_database() try {
  namespace fs = std::filesystem;
  if (file_kind(path_) != FileKind::capture)
    throw InputError("{}: this is not a Fabscope capture", path_.string());
  const std::string journal = fs::canonical(path_).string() + "-journal";
  try {
    Database database(path_, Database::Access::read);
    // The first read undoes the half commit of a killed writer.
    if (fs::exists(journal)) static_cast<void>(database.number("PRAGMA user_version"));
    return database;
  } catch (const DatabaseError&) {
    if (!fs::exists(journal)) throw;
  }
  // That takes the right to write.
  copy_ = std::make_shared<TemporaryFolder>();
  const fs::path copy = copy_->path() / "capture";
  for (const auto& [from, to] :
       {std::pair(path_.string(), copy.string()), std::pair(journal, copy.string() + "-journal")}) {
    fs::copy_file(from, to);
    fs::permissions(to, fs::perms::owner_read | fs::perms::owner_write);
  }
  return {copy, Database::Access::read};
} catch (const DatabaseError& error) {
  throw InputError("{}: {}", path_.string(), error.what());
}

void CaptureReader::require_known_format() const {
  const std::uint64_t version = database_.number("PRAGMA user_version");
  if (version != capture_format_version)
    throw InputError("{}: the capture has format {}, but Fabscope {} reads only format {}",
                     path_.string(), version, FABSCOPE_VERSION, capture_format_version);
}

void CaptureReader::refresh() {
  // A file can look cut short while its writer is in the middle of a commit.
  if (cut_short_ && !is_cut_short(path_)) {
    cut_short_ = false;
    damage_.clear();
  }
  try {
    require_known_format();
    // An open statement holds the read lock, so that all that follows is of one commit.
    Query lock = database_.query("SELECT 1 FROM meta");
    lock.step();
    Metadata::Rows rows;
    for (Query row = database_.query("SELECT key, value FROM meta"); row.step();)
      rows[row.text(0)] = row.text(1);
    metadata_ = Metadata::from_rows(rows);
    if (damage_.empty()) read_index();
    check_tables(rows);
  } catch (const DatabaseError& error) {
    throw InputError(
        cut_short_
            ? fmt::format("{}: the capture is cut short before its first event", path_.string())
            : fmt::format("{}: the capture cannot be read: {}", path_.string(), error.what()));
  }
}

void CaptureReader::check_tables(const Metadata::Rows& rows) {
  has_table_checksums_ = TableChecksums::are_in(rows);
  if (cut_short_ || !table_damage_.empty()) return;
  // In a capture without checksums, only its keys and its structure show that a setting is lost.
  for (const auto& [key, value] : rows)
    if (!has_table_checksums_ && Metadata::nearly_knows(key))
      table_damage_ = fmt::format("its metadata have the garbled key '{}'", key);
  try {
    if (!has_table_checksums_) {
      Query check = database_.query("PRAGMA integrity_check(meta)");
      if (check.step() && check.text(0) != "ok") table_damage_ = "its table of metadata is broken";
    }
    Query row = select_findings(database_, "WHERE rowid > ? ORDER BY rowid");
    for (row.with(last_summed_finding_); row.step(); last_summed_finding_ = row.number(7)) {
      FindingColumns columns;
      for (int index = 0; std::string & column : columns) column = row.text(index++);
      checksums_.add_finding(columns);
    }
  } catch (const DatabaseError&) {
    table_damage_ = "its tables cannot be read";
    return;
  }
  const std::string_view table = has_table_checksums_ ? checksums_.mismatch(rows) : "";
  if (!table.empty())
    table_damage_ =
        fmt::format("the checksum of its {} is wrong", table == "meta" ? "metadata" : table);
}

void CaptureReader::read_index() {
  try {
    // One lookup a batch, since a scan would stop at the first lost page of a file cut short.
    Query row = database_.query(
        "SELECT event_count, start_ns, end_ns, kinds FROM batches WHERE first_seq = ?");
    while (row.with(event_count() + 1).step() && row.number(0) - 1 < UINT32_MAX) {
      checksums_.add_batch(event_count() + 1, row.number(0), row.number(1), row.number(2),
                           row.number(3));
      summaries_.push_back({Seq{event_count() + 1}, Seq{event_count() + row.number(0)},
                            bounded_time_in(row, 1), bounded_time_in(row, 2),
                            static_cast<std::uint32_t>(row.number(3))});
    }
    if (metadata_.complete && event_count() != metadata_.event_count)
      damage_ = fmt::format("it should have {} events", metadata_.event_count);
  } catch (const DatabaseError& error) {
    damage_ = error.what();
  }
}

CaptureReader::Condition CaptureReader::condition() const {
  if (!table_damage_.empty() || (!damage_.empty() && !cut_short_)) return Condition::damaged;
  return cut_short_ || !metadata_.complete ? Condition::incomplete : Condition::whole;
}

std::string CaptureReader::warning() const {
  const std::string readable = counted(event_count(), "event");
  if (cut_short_ && (metadata_.complete || !damage_.empty()))
    return fmt::format("{}: the capture is cut short; {} can be read", path_.string(), readable);
  if (!damage_.empty())
    return fmt::format("{}: the capture is damaged at event {} ({}); {} can be read",
                       path_.string(), event_count() + 1, damage_, readable);
  if (!table_damage_.empty())
    return fmt::format("{}: the capture is damaged: {}", path_.string(), table_damage_);
  if (metadata_.complete) return {};
  return fmt::format(
      "{}: the capture is incomplete, as its recording has not finished; {} can be read",
      path_.string(), readable);
}

void CaptureReader::require_events() const {
  if (event_count() != 0) return;
  throw InputError(condition() == Condition::whole ? path_.string() + ": the capture has no events"
                                                   : warning());
}

void CaptureReader::require_sound_start() const {
  if (metadata_.complete || !damage_.empty()) require_events();
}

std::function<std::shared_ptr<const Batch>()> CaptureReader::fetch(const Summary& summary) const {
  Query row = database_.query(
      "SELECT checksum, payload_packed, events, payload FROM batches WHERE first_seq = ?");
  if (!row.with(raw(summary.first)).step()) throw DamagedData("a batch is missing");
  const auto copy = [](ByteView bytes) { return Bytes(bytes.begin(), bytes.end()); };
  return [summary, sum = row.number(0), is_packed = row.number(1) != 0, events = copy(row.blob(2)),
          payload = copy(row.blob(3))]() mutable {
    if (checksum(events, payload) != sum) throw DamagedData("its checksum is wrong");
    auto batch = std::make_shared<const Batch>(
        decompress(events), is_packed ? decompress(payload) : std::move(payload));
    if (batch->events().size() != raw(summary.last) - raw(summary.first) + 1 ||
        batch->events()[0].seq != summary.first)
      throw DamagedData("a batch is out of place");
    return batch;
  };
}

std::shared_ptr<const Batch> CaptureReader::batch_in_turn(Seq seq) {
  report_progress([&] { return reading_text(path_, raw(seq), event_count()); });
  auto batch = batch_at(seq);
  if (!batch || batch->events().size() < full_batch_events) return batch;
  // Any fault shows again when that batch's turn comes.
  try {
    for (auto next =
             std::ranges::upper_bound(summaries_, std::max(seq, ahead_seq_), {}, &Summary::first);
         next != summaries_.end() && !ahead_.is_full(); ++next) {
      ahead_.start(std::make_unique<Ahead>(next->first), [decode = fetch(*next)](Ahead& ahead) {
        try {
          ahead.batch = decode();
        } catch (const DamagedData&) {
          ahead.batch.reset();
        }
      });
      ahead_seq_ = next->first;
    }
  } catch (const std::runtime_error&) {
    return batch;
  }
  return batch;
}

std::shared_ptr<const Batch> CaptureReader::take_ahead(Seq first) {
  while (!ahead_.is_empty() && ahead_.oldest().first <= first)
    if (const auto taken = ahead_.take_oldest(); taken->first == first) return taken->batch;
  return nullptr;
}

std::shared_ptr<const Batch> CaptureReader::batch_at(Seq seq) {
  const auto summary = std::ranges::lower_bound(summaries_, seq, {}, &Summary::last);
  if (seq == Seq::none || summary == summaries_.end()) return nullptr;
  for (const auto& batch : latest_batches_)
    if (batch && batch->events()[0].seq == summary->first) return batch;
  try {
    latest_batches_[1] = std::move(latest_batches_[0]);
    if (auto batch = take_ahead(summary->first)) return latest_batches_[0] = std::move(batch);
    return latest_batches_[0] = fetch(*summary)();
  } catch (const std::runtime_error& error) {
    damage_ = error.what();
  }
  summaries_.erase(summary, summaries_.end());
  return nullptr;
}

void CaptureReader::read(EventSink& sink) {
  for_each_event([&](const Event& event) { sink.accept(event); });
}

State CaptureReader::snapshot_before(Seq seq) const {
  // Snapshots only save time, so one that cannot be used is no error.
  try {
    Query row = database_.query(
        "SELECT seq, checksum, state FROM snapshots WHERE seq <= ? ORDER BY seq DESC LIMIT 1");
    if (!row.with(std::min(raw(seq), event_count())).step() ||
        checksum(row.blob(2)) != row.number(1))
      return {};
    State state = decode_snapshot(decompress(row.blob(2)));
    return raw(state.seq()) == row.number(0) ? std::move(state) : State();
  } catch (const std::runtime_error&) {
    return {};
  }
}

bool CaptureReader::may_match(const Summary& batch, const Filter& filter,
                              IndexSignature signature) const {
  // As with a snapshot, an index that cannot be used is no error.
  try {
    Query row = database_.query("SELECT checksum, fields FROM field_index WHERE first_seq = ?");
    return !row.with(raw(batch.first)).step() ||
           (checksum(row.blob(1)) ^ raw(batch.first)) != row.number(0) ||
           filter.may_match(FieldIndex(decompress(row.blob(1)), signature));
  } catch (const std::runtime_error&) {
    return true;
  }
}

State CaptureReader::state_at(Seq seq) {
  State state;
  advance(state, seq);
  return state;
}

void CaptureReader::advance(State& state, Seq seq) {
  constexpr std::uint64_t near = 8192;
  if (raw(seq) > raw(state.seq()) + near)
    if (State stored = snapshot_before(seq); stored.seq() > state.seq()) state = std::move(stored);
  while (state.seq() < seq) {
    const auto batch = batch_at(Seq{raw(state.seq()) + 1});
    if (!batch) break;
    for (const Event& event : batch->events())
      if (event.seq > state.seq() && event.seq <= seq) state.apply(event);
  }
}

std::vector<Finding> CaptureReader::findings() const {
  std::vector<Finding> findings;
  try {
    Query row = select_findings(database_, "WHERE seq <= ? ORDER BY seq, rowid");
    for (row.with(event_count()); row.step();) findings.push_back(finding_in(row));
  } catch (const DatabaseError&) {
    // The events are what counts: `check` finds the rest again.
    return findings;
  }
  return findings;
}

std::vector<Finding> CaptureReader::findings_after(std::uint64_t& place, std::size_t count) const {
  std::vector<Finding> findings;
  try {
    Query row = select_findings(database_, "WHERE rowid > ? ORDER BY rowid");
    for (row.with(place); findings.size() < count && row.step(); place = row.number(7))
      findings.push_back(finding_in(row));
  } catch (const DatabaseError&) {
    return findings;
  }
  return findings;
}

}  // namespace fabscope
