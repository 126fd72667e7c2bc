#include "replay/io/files.h"

#include <sys/auxv.h>

#include <algorithm>
#include <fstream>

#include "core/base/input_error.h"
#include "replay/io/magic_numbers.h"
#include "replay/io/utf16.h"

namespace fabscope {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void refuse(const fs::path& path, std::string_view cause) {
  throw InputError("{}: {}", path.string(), cause);
}

std::string last_error() { return std::generic_category().message(errno); }

FileKind kind_of(const fs::path& path, ByteView head) {
  constexpr std::size_t application_id_offset = 68;
  const std::string_view text = as_text(head);
  if (head.empty()) refuse(path, "the file is empty");
  if (text.starts_with("SQLite format 3")) {
    if (head.size() < application_id_offset + 4)
      refuse(path, "the capture is cut short before its first event");
    if (read_big_endian(head.subspan(application_id_offset, 4)) != capture_application_id)
      refuse(path, "this is an SQLite database, but not a Fabscope capture");
    return FileKind::capture;
  }
  if (is_packet_file(head)) return FileKind::packets;
  if (text.starts_with("\x1f\x8b") || text.starts_with("\x28\xb5\x2f\xfd"))
    refuse(path, "the file is compressed; unpack it first");
  if (is_binary(head))
    refuse(path, "this is not a Fabscope capture, a pcap or pcapng file, or a scenario");
  return FileKind::text;
}

}  // namespace

bool is_binary(ByteView head) {
  return !utf16_order(head) && std::ranges::any_of(head, [](std::uint8_t it) {
    return it < '\t' || (it > '\r' && it < 0x1a);
  });
}

Bytes read_head(const fs::path& path, std::size_t size) {
  std::error_code ignored;
  if (fs::is_directory(path, ignored)) refuse(path, "this is a folder, not a file");
  std::ifstream file(path, std::ios::binary);
  if (!file) refuse(path, last_error());
  Bytes head;
  for (std::array<char, 4096> chunk{}; file && head.size() < size;) {
    file.read(chunk.data(),
              static_cast<std::streamsize>(std::min(chunk.size(), size - head.size())));
    head.insert(head.end(), chunk.begin(), chunk.begin() + file.gcount());
  }
  if (file.bad()) refuse(path, last_error());
  return head;
}

FileKind file_kind(const fs::path& path) {
  std::error_code ignored;
  if (fs::is_other(path, ignored))
    refuse(path, "this is a pipe or device; save its contents to a file first");
  return kind_of(path, read_head(path, 512));
}

std::string read_text(const fs::path& path) {
  constexpr std::size_t max_size = std::size_t{16} << 20U;
  const Bytes bytes = read_head(path, max_size + 1);
  const FileKind kind =
      kind_of(path, ByteView(bytes).first(std::min<std::size_t>(bytes.size(), 512)));
  if (kind != FileKind::text)
    refuse(path, fmt::format("this is a {}, not a scenario",
                             kind == FileKind::capture ? "capture" : "packet capture"));
  if (bytes.size() > max_size)
    refuse(path, "the file is larger than 16 MiB, the limit for a scenario");
  const auto order = utf16_order(bytes);
  if (!order) return std::string(as_text(bytes));
  Utf16Piece piece = from_utf16(bytes, *order);
  if (!piece.is_valid || piece.used != bytes.size()) refuse(path, "the file is not valid UTF-16");
  return std::move(piece.text);
}

std::string read_whole(const fs::path& path) {
  constexpr std::size_t max_size = std::size_t{1} << 30U;
  std::error_code error;
  const std::size_t size = fs::file_size(path, error);
  if (error) return {};
  if (size > max_size) refuse(path, "the file is too large");
  return std::string(as_text(read_head(path, size)));
}

fs::path own_executable() {
  std::error_code error;
  fs::path path = fs::read_symlink("/proc/self/exe", error);
  if (!error) return path;
  // NOLINTNEXTLINE(performance-no-int-to-ptr): that is how the kernel hands it over.
  return fs::weakly_canonical(reinterpret_cast<const char*>(getauxval(AT_EXECFN)));
}

}  // namespace fabscope
