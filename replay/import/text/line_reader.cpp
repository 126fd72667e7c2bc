#include "replay/import/text/line_reader.h"

#include <algorithm>
#include <cerrno>
#include <utility>

#include "core/trace/input_error.h"

namespace fabscope {

LineReader::LineReader(InputStream& input) : input_(input) {
  const std::string_view mark = as_text(input.peek(2));
  if (mark == "\xff\xfe" || mark == "\xfe\xff") {
    iconv_t converter = iconv_open("UTF-8", "UTF-16");
    if (reinterpret_cast<std::intptr_t>(converter) == -1)
      throw InputError(input.name() + ": UTF-16 cannot be read here; save it as UTF-8");
    converter_.reset(converter);
  }
  if (refill() && !chunk_.contains('\n') && chunk_.contains('\r')) counted_end_ = '\r';
}

bool LineReader::refill() {
  constexpr std::size_t chunk_size = 65'536;
  const std::string_view bytes = as_text(input_.peek(chunk_size));
  if (!converter_) {
    input_.skip(bytes.size());
    chunk_ = bytes;
    return !bytes.empty();
  }
  converted_.resize(2 * bytes.size());
  char* from = const_cast<char*>(bytes.data());
  char* to = converted_.data();
  std::size_t from_left = bytes.size();
  std::size_t to_left = converted_.size();
  iconv(converter_.get(), &from, &from_left, &to, &to_left);
  // A unit that cannot be converted is passed over.
  input_.skip(std::max<std::size_t>(bytes.size() - from_left, 2));
  chunk_ = std::string_view(converted_).substr(0, converted_.size() - to_left);
  return !bytes.empty();
}

std::optional<std::string_view> LineReader::next() {
  line_.clear();
  if (last_end_ == counted_end_) ++number_;
  bool after_return = std::exchange(last_end_, 0) == '\r';
  while (!chunk_.empty() || refill()) {
    if (chunk_.empty()) continue;
    // Some tools put several carriage returns before a line feed.
    if (after_return && (chunk_[0] == '\n' || (chunk_[0] == '\r' && counted_end_ == '\n'))) {
      after_return = chunk_[0] == '\r';
      if (chunk_[0] == counted_end_) ++number_;
      chunk_.remove_prefix(1);
      continue;
    }
    after_return = false;
    const auto* end =
        std::ranges::find_if(chunk_, [](char it) { return it == '\n' || it == '\r'; });
    const auto size = static_cast<std::size_t>(end - chunk_.begin());
    line_ += chunk_.substr(0, std::min(size, max_line_size - line_.size()));
    last_end_ = size < chunk_.size() ? *end : '\0';
    chunk_.remove_prefix(std::min(size + 1, chunk_.size()));
    if (last_end_ != 0) return line_;
  }
  if (line_.empty()) return std::nullopt;
  ends_abruptly_ = true;
  return line_;
}

}  // namespace fabscope
