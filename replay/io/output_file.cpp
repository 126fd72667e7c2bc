#include "replay/io/output_file.h"

#include <fcntl.h>
#include <unistd.h>

#include <cstdlib>
#include <fstream>

#include "core/base/input_error.h"

namespace fabscope {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void cannot(std::string_view work, const fs::path& path,
                         std::error_code error = {errno, std::generic_category()}) {
  throw InputError("{}: cannot {}: {}", path.string(), work, error.message());
}

/// One byte, since SQLite has locks of its own further on.
int lock_first_byte(int descriptor, short type) {
  const struct flock lock = {.l_type = type, .l_whence = SEEK_SET, .l_len = 1};
  return fcntl(descriptor, F_OFD_SETLK, &lock);
}

/// That of a killed recording would be applied to its successor.
void remove_journal_of(const fs::path& path) {
  std::error_code ignored;
  fs::remove(path.string() + "-journal", ignored);
}

}  // namespace

bool write_all(int descriptor, ByteView bytes) {
  while (!bytes.empty()) {
    const ssize_t count = write(descriptor, bytes.data(), bytes.size());
    if (count < 0 && errno != EINTR) return false;
    if (count > 0) bytes = bytes.subspan(static_cast<std::size_t>(count));
  }
  return true;
}

bool OutputFile::Claim::take(int descriptor) {
  release();
  descriptor_ = descriptor;
  // Some file systems have no locks.
  return lock_first_byte(descriptor, F_WRLCK) == 0 || (errno != EAGAIN && errno != EACCES);
}

void OutputFile::Claim::release() {
  if (descriptor_ < 0) return;
  // A child may share the descriptor.
  lock_first_byte(descriptor_, F_UNLCK);
  close(std::exchange(descriptor_, -1));
}

bool OutputFile::create(const fs::path& path, ByteView contents, Claim& claim) {
  constexpr int flags = O_WRONLY | O_CLOEXEC;
  std::error_code ignored;
  if (fs::exists(fs::symlink_status(path, ignored))) return false;
  if (!contents.empty()) {
    remove_journal_of(path);
    const int unnamed = open(fs::absolute(path).parent_path().c_str(), flags | O_TMPFILE, 0666);
    if (unnamed >= 0 && claim.take(unnamed) && write_all(unnamed, contents) &&
        linkat(AT_FDCWD, fmt::format("/proc/self/fd/{}", unnamed).c_str(), AT_FDCWD, path.c_str(),
               AT_SYMLINK_FOLLOW) == 0)
      return true;
  }
  // Network file systems have no unnamed files.
  const int named = open(path.c_str(), flags | O_CREAT | O_EXCL, 0666);
  if (named < 0 && errno != EEXIST) cannot("create the file", path);
  if (named < 0 || !claim.take(named)) return false;
  if (write_all(named, contents)) return true;
  const std::error_code error(errno, std::generic_category());
  fs::remove(path, ignored);
  cannot("write the file", path, error);
}

OutputFile::OutputFile(fs::path path, Overwrite overwrite, ByteView first_contents)
    : path_(std::move(path)), working_path_(path_) {
  if (create(path_, first_contents, claim_)) {
    unfinished_.emplace(path_);
    return;
  }
  const auto refusal = [&](std::string_view cause) {
    return InputError("{}: {}", path_.string(), cause);
  };
  std::error_code error;
  if (!fs::is_regular_file(path_, error)) throw refusal("this exists, and is not a regular file");
  if (overwrite == Overwrite::refuse) throw refusal("the file exists; give --force to replace it");
  if (const int old = open(path_.c_str(), O_WRONLY | O_CLOEXEC); old >= 0 && !claim_.take(old))
    throw refusal("the file is still being written, by another process or window");
  target_ = fs::canonical(path_);
  // A killed writer may have had the same process id.
  for (int number = getpid();; ++number) {
    working_path_ = fmt::format("{}.{}.partial", target_.string(), number);
    if (create(working_path_, first_contents, replacement_claim_)) break;
  }
  unfinished_.emplace(working_path_);
  fs::permissions(working_path_, fs::status(target_).permissions() | fs::perms::owner_write, error);
}

OutputFile::~OutputFile() {
  std::error_code ignored;
  if (!kept_) fs::remove(working_path_, ignored);
}

void OutputFile::keep() {
  kept_ = working_path_ == path_;
  unfinished_.reset();
}

void OutputFile::sync_early() const {
  fdatasync((target_.empty() ? claim_ : replacement_claim_).descriptor());
}

void OutputFile::commit() {
  std::error_code error;
  if (!target_.empty()) {
    remove_journal_of(target_);
    fs::rename(working_path_, target_, error);
  }
  if (error) cannot("replace the file", path_, error);
  kept_ = true;
  unfinished_.reset();
  claim_.release();
  replacement_claim_.release();
}

void OutputFile::commit(std::string_view contents) {
  std::ofstream file(working_path_, std::ios::binary);
  file << contents;
  file.close();
  if (!file) cannot("write the file", path_);
  commit();
}

void write_whole(const fs::path& path, std::string_view contents) {
  const fs::path partial = path.parent_path() / fmt::format(".partial-{}", getpid());
  OutputFile(partial, Overwrite::allow).commit(contents);
  std::error_code error;
  fs::rename(partial, path, error);
  if (error) cannot("write the file", path, error);
}

void make_folder(const fs::path& path) {
  std::error_code error;
  fs::create_directories(path, error);
  if (error) cannot("create the folder", path, error);
}

TemporaryFolder::TemporaryFolder() {
  const char* chosen = std::getenv("TMPDIR");
  const fs::path parent = chosen == nullptr || *chosen == 0 ? "/tmp" : chosen;
  std::string name = parent / "fabscope-XXXXXX";
  if (mkdtemp(name.data()) == nullptr)
    cannot("create a temporary folder here (TMPDIR can name another place)", parent);
  path_ = name;
  unfinished_.emplace(path_);
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

}  // namespace fabscope
