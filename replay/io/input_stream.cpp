#include "replay/io/input_stream.h"

#include <fcntl.h>
#include <unistd.h>
#include <zstd.h>

#include <algorithm>

#define ZLIB_CONST
#include <zlib.h>

#include "core/base/input_error.h"
#include "replay/io/output_file.h"
#include "replay/io/progress.h"

namespace fabscope {
namespace {

using Source = InputStream::Source;

constexpr std::size_t input_chunk_size = std::size_t{64} << 10U;

[[noreturn]] void throw_errno() { throw InputError(std::generic_category().message(errno)); }

class FileSource : Immovable {
 public:
  explicit FileSource(const std::string& path)
      : path_(path),
        descriptor_(path == "-" ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                                : open(path.c_str(), O_RDONLY | O_CLOEXEC)) {
    if (descriptor_ < 0) throw_errno();
  }
  ~FileSource() override { close(descriptor_); }

  std::size_t operator()(MutableBytes room) {
    report_progress([this] {
      std::error_code no_size;
      const std::uint64_t size = std::filesystem::file_size(path_, no_size);
      return reading_text(path_, read_count_, no_size ? 0 : size);
    });
    while (true) {
      const ssize_t size = read(descriptor_, room.data(), room.size());
      if (size > 0) read_count_ += static_cast<std::size_t>(size);
      if (size >= 0) return static_cast<std::size_t>(size);
      if (errno != EINTR) throw_errno();
    }
  }

 private:
  std::string path_;
  int descriptor_;
  std::uint64_t read_count_ = 0;
};

Source memory_source(ByteView bytes) {
  return [rest = bytes](MutableBytes room) mutable {
    const std::size_t size = std::min(room.size(), rest.size());
    copy_bytes(rest.first(size), room);
    rest = rest.subspan(size);
    return size;
  };
}

/// Unlike damage, it does not just end the input early.
class FatalReadError : public InputError {
 public:
  using InputError::InputError;
};

/// Unpacks frames that follow each other, as `cat a.gz b.gz` leaves them.
class Unpacker : public Immovable {
 public:
  /// `head` has been read from `packed` already.
  Unpacker(std::string_view format, Source packed, ByteView head)
      : format_(format),
        packed_(std::move(packed)),
        chunk_(head.begin(), head.end()),
        rest_(chunk_) {}

  std::size_t operator()(MutableBytes room) {
    while (!damaged_) {
      if (rest_.empty()) {
        chunk_.resize(input_chunk_size);
        rest_ = ByteView(chunk_).first(packed_(chunk_));
      }
      const bool starved = rest_.empty();
      if (between_frames_) {
        if (starved) return 0;
        // Tapes and some archivers pad with zeros.
        rest_ = ByteView(std::ranges::find_if(rest_, std::identity()), rest_.end());
        if (rest_.empty()) continue;
      }
      const Step step = unpack(rest_, room);
      rest_ = rest_.subspan(step.used);
      between_frames_ = step.ends_frame;
      damaged_ = step.damaged;
      count(step);
      if (step.made != 0) return step.made;
      if (starved && !between_frames_) throw InputError("the {} data is cut short", format_);
    }
    throw InputError("the {} data is damaged", format_);
  }

 protected:
  struct Step {
    std::size_t used = 0;
    std::size_t made = 0;
    bool ends_frame = false;
    bool damaged = false;
  };

 private:
  virtual Step unpack(ByteView packed, MutableBytes room) = 0;

  void count(const Step& step) {
    constexpr std::uint64_t free_mebibytes = 256;
    constexpr std::uint64_t max_expansion = 500;
    used_ += step.used;
    made_ += step.made;
    if (made_ > free_mebibytes << 20U && made_ > max_expansion * used_)
      throw FatalReadError(fmt::format(
          "the {} data expands more than {} times, which is the limit beyond {} MiB; if that is "
          "meant, unpack it first",
          format_, max_expansion, free_mebibytes));
  }

  std::uint64_t used_ = 0;
  std::uint64_t made_ = 0;
  std::string_view format_;
  Source packed_;
  Bytes chunk_;
  ByteView rest_;
  bool between_frames_ = false;
  bool damaged_ = false;
};

class GzipUnpacker final : public Unpacker {
 public:
  GzipUnpacker(Source packed, ByteView head) : Unpacker("gzip", std::move(packed), head) {
    constexpr int gzip_wrapper = 16;
    if (inflateInit2(&stream_, gzip_wrapper + MAX_WBITS) != Z_OK) throw std::bad_alloc();
  }
  ~GzipUnpacker() override { inflateEnd(&stream_); }

 private:
  Step unpack(ByteView packed, MutableBytes room) override {
    stream_.next_in = packed.data();
    stream_.avail_in = static_cast<uInt>(packed.size());
    stream_.next_out = room.data();
    stream_.avail_out = static_cast<uInt>(room.size());
    const int status = inflate(&stream_, Z_NO_FLUSH);
    const Step step{packed.size() - stream_.avail_in, room.size() - stream_.avail_out,
                    status == Z_STREAM_END,
                    status != Z_OK && status != Z_STREAM_END && status != Z_BUF_ERROR};
    if (step.ends_frame) inflateReset(&stream_);
    return step;
  }

  z_stream stream_{};
};

class ZstdUnpacker final : public Unpacker {
 public:
  ZstdUnpacker(Source packed, ByteView head)
      : Unpacker("zstd", std::move(packed), head), stream_(ZSTD_createDStream()) {
    if (stream_ == nullptr) throw std::bad_alloc();
  }
  ~ZstdUnpacker() override { ZSTD_freeDStream(stream_); }

 private:
  Step unpack(ByteView packed, MutableBytes room) override {
    ZSTD_inBuffer input{packed.data(), packed.size(), 0};
    ZSTD_outBuffer output{room.data(), room.size(), 0};
    const std::size_t status = ZSTD_decompressStream(stream_, &output, &input);
    return {input.pos, output.pos, status == 0, ZSTD_isError(status) != 0};
  }

  ZSTD_DStream* stream_;
};

bool starts_zstd(ByteView head) {
  if (head.size() < 4) return false;
  // pzstd begins with a skippable frame.
  const std::uint64_t magic = read_little_endian(head.first(4));
  return magic == ZSTD_MAGICNUMBER ||
         (magic & ZSTD_MAGIC_SKIPPABLE_MASK) == ZSTD_MAGIC_SKIPPABLE_START;
}

}  // namespace

class InputStream::Spool : public Immovable {
 public:
  /// `head` has been read from `pipe` already.
  Spool(Source pipe, ByteView head) : pipe_(std::move(pipe)) {
    // The file outlives its name, so that nothing is left behind however the program ends.
    const TemporaryFolder folder;
    descriptor_ = ::open((folder.path() / "pipe").c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (descriptor_ < 0) fail();
    append(head);
  }
  ~Spool() override { close(descriptor_); }

  /// Takes from the pipe only what no reader has had before.
  std::size_t read(std::size_t offset, MutableBytes room) {
    if (offset == size_) {
      const std::size_t size = pipe_(room);
      append(room.first(size));
      return size;
    }
    const ssize_t size = pread(descriptor_, room.data(), room.size(), static_cast<off_t>(offset));
    if (size < 0) fail();
    return static_cast<std::size_t>(size);
  }

 private:
  [[noreturn]] static void fail() {
    throw FatalReadError(fmt::format("cannot keep a temporary copy, to read it twice: {}",
                                     std::generic_category().message(errno)));
  }

  void append(ByteView bytes) {
    if (!write_all(descriptor_, bytes)) fail();
    size_ += bytes.size();
  }

  Source pipe_;
  int descriptor_ = -1;
  std::size_t size_ = 0;
};

InputStream::InputStream(const std::filesystem::path& path)
    : InputStream(path, path.string(), nullptr) {}

InputStream::InputStream(const std::filesystem::path& copy, std::string name,
                         std::shared_ptr<const void> owner)
    : name_(std::move(name)), path_(copy.string()), owner_(std::move(owner)) {
  std::error_code ignored;
  if (copy != "-" && std::filesystem::is_directory(copy, ignored))
    refuse("this is a folder, not a file");
  origin_ =
      copy != "-" && std::filesystem::is_regular_file(copy, ignored) ? Origin::file : Origin::pipe;
  try {
    open();
  } catch (const InputError& error) {
    refuse(error.what());
  }
}

InputStream::InputStream(ByteView bytes, std::string name)
    : name_(std::move(name)), origin_(Origin::memory), memory_(bytes) {
  open();
}

void InputStream::refuse(std::string_view cause) const { throw InputError("{}: {}", name_, cause); }

void InputStream::open() {
  // A spool holds the bytes unpacked.
  if (origin_ == Origin::spool) {
    source_ = [spool = spool_, offset = std::size_t{0}](MutableBytes room) mutable {
      const std::size_t size = spool->read(offset, room);
      offset += size;
      return size;
    };
    return;
  }
  source_ = origin_ == Origin::memory ? memory_source(memory_)
                                      : Source(std::in_place_type<FileSource>, path_);
  read_on(4);
  const ByteView head = ByteView(buffer_).first(end_);
  if (as_text(head).starts_with("\x1f\x8b"))
    source_ = Source(std::in_place_type<GzipUnpacker>, std::move(source_), head);
  else if (starts_zstd(head))
    source_ = Source(std::in_place_type<ZstdUnpacker>, std::move(source_), head);
  else
    return;
  compressed_ = true;
  ended_ = false;
  end_ = 0;
}

std::optional<std::uint64_t> InputStream::stored_size() const {
  if (origin_ == Origin::memory) return memory_.size();
  if (origin_ != Origin::file) return std::nullopt;
  std::error_code error;
  const std::uint64_t size = std::filesystem::file_size(path_, error);
  return error ? std::nullopt : std::optional(size);
}

void InputStream::rewind() {
  if (!can_rewind()) return;
  source_ = nullptr;
  buffer_ = Bytes();
  begin_ = end_ = 0;
  ended_ = false;
  problem_.clear();
}

void InputStream::make_rewindable() {
  if (can_rewind()) return;
  try {
    spool_ = std::make_shared<Spool>(std::move(source_), ByteView(buffer_).first(end_));
  } catch (const InputError& error) {
    refuse(error.what());
  }
  origin_ = Origin::spool;
  rewind();
}

InputStream InputStream::reopen() const {
  InputStream other;
  other.name_ = name_;
  other.path_ = path_;
  other.owner_ = owner_;
  other.origin_ = origin_;
  other.memory_ = memory_;
  other.spool_ = spool_;
  other.compressed_ = compressed_;
  return other;
}

void InputStream::fill(std::size_t size) {
  if (ended_) return;
  try {
    if (source_ == nullptr) open();
    read_on(size);
  } catch (const FatalReadError& error) {
    refuse(error.what());
  } catch (const InputError& error) {
    problem_ = error.what();
    ended_ = true;
  }
}

void InputStream::read_on(std::size_t size) {
  if (begin_ != 0) {
    copy_bytes(ByteView(buffer_).subspan(begin_, end_ - begin_), buffer_);
    end_ -= std::exchange(begin_, 0);
  }
  while (end_ < size && !ended_) {
    // The buffer follows the bytes that arrive, not a size that a damaged file merely claims.
    const std::size_t chunk = origin_ == Origin::memory && !compressed_
                                  ? std::min(input_chunk_size, memory_.size() + 1)
                                  : input_chunk_size;
    if (buffer_.size() < end_ + chunk) buffer_.resize(end_ + chunk);
    const std::size_t got = source_(MutableBytes(buffer_).subspan(end_, chunk));
    end_ += got;
    ended_ = got == 0;
  }
}

}  // namespace fabscope
