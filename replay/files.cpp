#include "replay/files.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <iconv.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <fstream>

#include "core/trace/input_error.h"
#include "replay/import/packets/packet_import.h"
#include "replay/store/metadata.h"

namespace fabscope {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void refuse(const fs::path& path, std::string_view cause) {
  throw InputError(fmt::format("{}: {}", path.string(), cause));
}

std::string last_error() { return std::generic_category().message(errno); }

bool is_utf16(std::string_view text) {
  return text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff");
}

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
  const auto is_control = [](std::uint8_t byte) {
    return byte < '\t' || (byte > '\r' && byte < 0x1a);
  };
  if (!is_utf16(text) && std::ranges::any_of(head, is_control))
    refuse(path, "this is not a Fabscope capture, a pcap or pcapng file, or a scenario");
  return FileKind::text;
}

std::string from_utf16(const fs::path& path, std::string text) {
  std::string converted(2 * text.size(), '\0');
  char* input = text.data();
  char* output = converted.data();
  std::size_t input_left = text.size();
  std::size_t output_left = converted.size();
  iconv_t converter = iconv_open("UTF-8", "UTF-16");
  if (reinterpret_cast<std::intptr_t>(converter) == -1)
    refuse(path, "UTF-16 cannot be read here; save it as UTF-8");
  iconv(converter, &input, &input_left, &output, &output_left);
  iconv_close(converter);
  if (input_left != 0) refuse(path, "the file is not valid UTF-16");
  converted.resize(converted.size() - output_left);
  return converted;
}

bool create_new(const fs::path& path) {
  const int descriptor = open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
  return descriptor >= 0 && close(descriptor) == 0;
}

}  // namespace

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
  std::string text(as_text(bytes));
  return is_utf16(text) ? from_utf16(path, std::move(text)) : text;
}

OutputFile::OutputFile(fs::path path, Overwrite overwrite)
    : path_(std::move(path)), working_path_(path_) {
  if (create_new(path_)) return;
  if (errno != EEXIST) refuse(path_, "cannot create the file: " + last_error());
  std::error_code error;
  if (!fs::is_regular_file(path_, error)) refuse(path_, "this exists, and is not a regular file");
  if (overwrite == Overwrite::refuse) refuse(path_, "the file exists; give --force to replace it");
  target_ = fs::canonical(path_);
  working_path_ = fmt::format("{}.{}.partial", target_.string(), getpid());
  if (!create_new(working_path_)) refuse(working_path_, "cannot create the file: " + last_error());
  fs::permissions(working_path_, fs::status(target_).permissions() | fs::perms::owner_write, error);
}

OutputFile::~OutputFile() {
  std::error_code ignored;
  if (!kept_) fs::remove(working_path_, ignored);
}

void OutputFile::commit() {
  std::error_code error;
  if (!target_.empty()) {
    // The journal of a killed recording would be applied to its successor.
    fs::remove(target_.string() + "-journal", error);
    fs::rename(working_path_, target_, error);
  }
  if (error) refuse(path_, "cannot replace the file: " + error.message());
  kept_ = true;
}

void OutputFile::commit(std::string_view contents) {
  std::ofstream file(working_path_, std::ios::binary);
  if (!(file << contents << std::flush)) refuse(path_, "cannot write the file: " + last_error());
  commit();
}

TemporaryFolder::TemporaryFolder() {
  std::string name = fs::temp_directory_path() / "fabscope-XXXXXX";
  if (mkdtemp(name.data()) == nullptr)
    refuse(name, "cannot create a temporary folder: " + last_error());
  path_ = name;
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

}  // namespace fabscope
