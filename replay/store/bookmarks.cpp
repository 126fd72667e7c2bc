#include "replay/store/bookmarks.h"

#include "replay/store/sqlite.h"

namespace fabscope {

Bookmarks read_bookmarks(const std::filesystem::path& database) {
  Bookmarks bookmarks;
  if (database.empty()) return bookmarks;
  try {
    const Database file(database, Database::Access::read);
    for (Query row = file.query("SELECT seq, note FROM bookmarks ORDER BY seq");
         bookmarks.size() < max_bookmark_count && row.step();)
      bookmarks[Seq{row.number(0)}] = row.text(1).substr(0, max_note_size);
  } catch (const DatabaseError&) {
    // The table comes with the first bookmark.
    return bookmarks;
  }
  return bookmarks;
}

void write_bookmarks(const std::filesystem::path& database, const Bookmarks& changed,
                     Seq removed) try {
  if (changed.empty() && removed == Seq::none) return;
  Database file(database, Database::Access::write);
  file.execute(
      "BEGIN IMMEDIATE; "
      "CREATE TABLE IF NOT EXISTS bookmarks(seq INTEGER PRIMARY KEY, note TEXT NOT NULL)");
  for (const auto& [seq, note] : changed)
    file.query("INSERT OR REPLACE INTO bookmarks VALUES(?, ?)").with(raw(seq), note).step();
  file.query("DELETE FROM bookmarks WHERE seq = ?").with(raw(removed)).step();
  file.execute("COMMIT");
} catch (const DatabaseError& error) {
  throw InputError("{}: cannot save the bookmark: {}", database.string(), error.what());
}

}  // namespace fabscope
