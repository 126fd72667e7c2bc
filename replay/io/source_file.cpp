#include "replay/io/source_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

#include <algorithm>
#include <boost/algorithm/string/case_conv.hpp>
#include <numeric>

#include "core/base/input_error.h"
#include "replay/io/files.h"

namespace fabscope {
namespace {

/// Just past the string or character constant that starts there.
std::size_t end_of_constant(std::string_view text, std::size_t start) {
  std::size_t at = start + 1;
  while (at < text.size() && text[at] != text[start] && text[at] != '\n')
    at += text[at] == '\\' ? 2U : 1U;
  return at + 1;
}

}  // namespace

bool is_source_name(const std::filesystem::path& path) {
  constexpr auto endings = std::to_array<std::string_view>(
      {".c", ".h", ".cc", ".cpp", ".cxx", ".c++", ".hh", ".hpp", ".hxx", ".inl", ".ipp", ".tcc",
       ".cu", ".cuh", ".f", ".f90", ".rs"});
  return std::ranges::count(endings, boost::to_lower_copy(path.extension().string())) != 0;
}

std::string read_source_text(const std::filesystem::path& path) {
  const auto require = [&](bool holds, std::string_view otherwise) {
    if (!holds) throw InputError("{}: {}", path.string(), otherwise);
  };
  const auto require_call = [&](bool succeeded) {
    require(succeeded, std::generic_category().message(errno));
  };
  require(is_source_name(path), "this is not the name of a source file");
  // Merely to open a device may have effects. It may also be swapped for one after this look.
  struct stat status{};
  require_call(lstat(path.c_str(), &status) == 0);
  require(S_ISREG(status.st_mode), "this is not a regular file");
  const int descriptor =
      open(path.c_str(), O_RDONLY | O_NONBLOCK | O_NOFOLLOW | O_NOCTTY | O_CLOEXEC);
  require_call(descriptor >= 0);
  const std::unique_ptr<const int, void (*)(const int*)> closer(&descriptor,
                                                                [](const int* it) { close(*it); });
  require(fstat(descriptor, &status) == 0 && S_ISREG(status.st_mode), "this is not a regular file");
  require(std::cmp_less_equal(status.st_size, max_source_size),
          "the file is larger than 4 MiB, the limit for a source");
  std::string text(static_cast<std::size_t>(status.st_size), '\0');
  const ssize_t count = read(descriptor, text.data(), text.size());
  require_call(count >= 0);
  text.resize(static_cast<std::size_t>(count));
  require(!text.contains('\0'), "this is not text");
  return text;
}

std::vector<std::filesystem::path> places_below(const std::filesystem::path& folder,
                                                const std::filesystem::path& file) {
  std::vector<std::filesystem::path> places;
  for (auto first = file.begin(); first != file.end(); ++first)
    if (!first->has_root_directory())
      places.push_back(std::accumulate(first, file.end(), folder, std::divides<>()));
  return places;
}

std::string without_comments(std::string text) {
  for (std::size_t at = 0; (at = text.find_first_of("/\"'", at)) != std::string::npos;) {
    const bool is_block = text.compare(at, 2, "/*") == 0;
    if (!is_block && text.compare(at, 2, "//") != 0) {
      at = text[at] == '/' ? at + 1 : end_of_constant(text, at);
      continue;
    }
    const std::size_t close = text.find(is_block ? "*/" : "\n", at + 2);
    const std::size_t end = close == std::string::npos ? text.size() : close + (is_block ? 2 : 0);
    for (; at < end; ++at)
      if (text[at] != '\n') text[at] = ' ';
  }
  return text;
}

SourceStamp SourceStamp::of(const std::filesystem::path& file,
                            std::filesystem::file_time_type built) {
  std::error_code ignored;
  const std::filesystem::path whole = absolute(file, ignored);
  // The name stays, even if it is that of a link, since stacks know the file by it.
  SourceStamp stamp{weakly_canonical(whole.parent_path(), ignored) / whole.filename()};
  try {
    stamp.hash = hash_of(read_source_text(canonical(whole, ignored)));
  } catch (const InputError&) {
    return stamp;
  }
  stamp.is_newer = last_write_time(whole, ignored) > built;
  return stamp;
}

std::string SourceStamp::hash_of(std::string_view text) {
  return fmt::format("{:016x}", XXH3_64bits(text.data(), text.size()));
}

std::string text_of_stamps(std::span<const SourceStamp> stamps) {
  std::string text;
  for (const auto& [path, hash, is_newer] : stamps)
    if (!path.native().contains('\n'))
      text +=
          fmt::format("{}{} {}\n", hash.empty() ? "-" : hash, is_newer ? "+" : "", path.string());
  return text;
}

std::vector<SourceStamp> stamps_in(std::string_view text) {
  constexpr std::size_t max_count = 10'000;
  constexpr std::size_t longest_line = 1024;
  std::vector<SourceStamp> stamps;
  for (const std::string_view line : split(text, '\n')) {
    const std::size_t space = line.find(" /");
    if (space == std::string_view::npos || line.size() > longest_line || line.contains('\0'))
      continue;
    const std::string_view word = line.substr(0, space);
    stamps.push_back({std::filesystem::path(line.substr(space + 1)).lexically_normal(),
                      std::string(word.substr(0, word.find_first_of("+-"))), word.ends_with('+')});
    if (stamps.size() == max_count) break;
  }
  return stamps;
}

std::string stamps_of_module(const std::filesystem::path& module, std::string_view hash) {
  if (module.empty()) return {};
  const std::string contents = read_whole(module);
  const std::size_t mark = contents.rfind(module_stamps_mark);
  if (mark == std::string::npos || !contents.ends_with(fmt::format(" {}\n", hash))) return {};
  const std::size_t start = mark + module_stamps_mark.size();
  return contents.substr(start, contents.rfind('\n', contents.size() - 2) - start);
}

}  // namespace fabscope
