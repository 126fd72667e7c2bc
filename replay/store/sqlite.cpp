#include "replay/store/sqlite.h"

#include <sqlite3.h>

namespace fabscope {
namespace {

void require(sqlite3* database, int status) {
  if (status == SQLITE_OK) return;
  int cause = status == SQLITE_IOERR ? sqlite3_system_errno(database) : 0;
  // A commit that fails leaves it only here.
  if (status == SQLITE_IOERR && cause == 0)
    sqlite3_file_control(database, "main", SQLITE_FCNTL_LAST_ERRNO, &cause);
  throw DatabaseError(cause == 0 ? sqlite3_errmsg(database)
                                 : std::generic_category().message(cause));
}

}  // namespace

Query::Query(sqlite3* database, std::string_view sql, const char** rest)
    : database_(database), statement_(nullptr, sqlite3_finalize) {
  sqlite3_stmt* statement = nullptr;
  require(database,
          sqlite3_prepare_v2(database, sql.data(), static_cast<int>(sql.size()), &statement, rest));
  statement_.reset(statement);
}

void Query::reset() { sqlite3_reset(statement_.get()); }

void Query::bind(int index, std::uint64_t value) {
  require(database_, sqlite3_bind_int64(statement_.get(), index, static_cast<std::int64_t>(value)));
}

void Query::bind(int index, std::string_view value) {
  require(database_, sqlite3_bind_text64(statement_.get(), index, value.empty() ? "" : value.data(),
                                         value.size(), SQLITE_STATIC, SQLITE_UTF8));
}

void Query::bind(int index, const Bytes& value) {
  require(database_, value.empty() ? sqlite3_bind_zeroblob(statement_.get(), index, 0)
                                   : sqlite3_bind_blob64(statement_.get(), index, value.data(),
                                                         value.size(), SQLITE_STATIC));
}

bool Query::step() {
  const int status = sqlite3_step(statement_.get());
  if (status != SQLITE_ROW && status != SQLITE_DONE) require(database_, status);
  return status == SQLITE_ROW;
}

std::uint64_t Query::number(int column) const {
  return static_cast<std::uint64_t>(sqlite3_column_int64(statement_.get(), column));
}

ByteView Query::blob(int column) const {
  const auto* data =
      static_cast<const std::uint8_t*>(sqlite3_column_blob(statement_.get(), column));
  return {data, static_cast<std::size_t>(sqlite3_column_bytes(statement_.get(), column))};
}

Database::Database() : handle_(nullptr, sqlite3_close_v2) {
  sqlite3* handle = nullptr;
  const int status = sqlite3_open(":memory:", &handle);
  handle_.reset(handle);
  require(handle, status);
}

Database::Database(const std::filesystem::path& path, Access access)
    : handle_(nullptr, sqlite3_close_v2) {
  constexpr int busy_timeout_ms = 10'000;
  // A journal left by a killed writer has to be rolled back, which a read-only connection cannot
  // do.
  std::error_code ignored;
  const bool writes =
      access == Access::write ||
      std::filesystem::exists(std::filesystem::canonical(path, ignored) += "-journal", ignored);
  sqlite3* handle = nullptr;
  // An absolute path, so that no name is taken for a URI or for ":memory:".
  const int status =
      sqlite3_open_v2(std::filesystem::absolute(path).c_str(), &handle,
                      writes ? SQLITE_OPEN_READWRITE : SQLITE_OPEN_READONLY, nullptr);
  handle_.reset(handle);
  require(handle, status);
  sqlite3_busy_timeout(handle, busy_timeout_ms);
  for (const int feature : {SQLITE_DBCONFIG_ENABLE_VIEW, SQLITE_DBCONFIG_ENABLE_TRIGGER,
                            SQLITE_DBCONFIG_TRUSTED_SCHEMA})
    sqlite3_db_config(handle, feature, 0, nullptr);
  // Otherwise SQLite refuses a file that is shorter than its header says, instead of reading the
  // rest.
  if (access == Access::read)
    sqlite3_db_config(handle, SQLITE_DBCONFIG_WRITABLE_SCHEMA, 1, nullptr);
}

void Database::execute(const std::string& sql) {
  require(handle_.get(), sqlite3_exec(handle_.get(), sql.c_str(), nullptr, nullptr, nullptr));
}

std::uint64_t Database::number(std::string_view sql) const {
  Query row = query(sql);
  return row.step() ? row.number(0) : 0;
}

Bytes Database::image() const {
  sqlite3_int64 size = 0;
  const std::unique_ptr<std::uint8_t, void (*)(void*)> bytes(
      sqlite3_serialize(handle_.get(), "main", &size, 0), sqlite3_free);
  if (!bytes) throw std::bad_alloc();
  return {bytes.get(), bytes.get() + size};
}

}  // namespace fabscope
