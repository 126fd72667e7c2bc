#pragma once

#include <filesystem>
#include <memory>

#include "core/base/bytes.h"
#include "core/base/input_error.h"

struct sqlite3;
struct sqlite3_stmt;

namespace fabscope {

class DatabaseError : public InputError {
 public:
  using InputError::InputError;
};

class Query {
 public:
  /// `rest` is set to what follows the first statement.
  Query(sqlite3* database, std::string_view sql, const char** rest = nullptr);

  /// Null if the text has no statement.
  [[nodiscard]] sqlite3_stmt* handle() const { return statement_.get(); }

  /// Starts the statement afresh with these parameters, which must outlive its steps.
  template <class... Values>
  Query& with(const Values&... values) {
    reset();
    [[maybe_unused]] int index = 0;
    (bind(++index, values), ...);
    return *this;
  }
  /// True if there is a row.
  bool step();

  [[nodiscard]] std::uint64_t number(int column) const;
  [[nodiscard]] ByteView blob(int column) const;
  [[nodiscard]] std::string text(int column) const { return std::string(as_text(blob(column))); }

 private:
  void reset();
  void bind(int index, std::uint64_t value);
  void bind(int index, std::string_view value);
  void bind(int index, const Bytes& value);

  sqlite3* database_;
  std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)> statement_;
};

/// A connection that throws DatabaseError, and runs no code that a file brings along.
class Database {
 public:
  enum class Access : std::uint8_t { read, write };

  /// An empty one in memory.
  Database();
  Database(const std::filesystem::path& path, Access access);

  void execute(const std::string& sql);
  [[nodiscard]] Query query(std::string_view sql) const { return {handle_.get(), sql}; }
  /// The first column of the first row.
  [[nodiscard]] std::uint64_t number(std::string_view sql) const;
  /// The bytes of its file.
  [[nodiscard]] Bytes image() const;

 private:
  std::unique_ptr<sqlite3, int (*)(sqlite3*)> handle_;
};

}  // namespace fabscope
