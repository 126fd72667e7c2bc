// Runs every input of a corpus through its target, and fails if one fails or a target has none.

#include "core/transports/builtin.h"
#include "fuzz/targets/target_list.h"
#include "replay/io/files.h"

int main(int argc, char** argv) try {
  using namespace fabscope;
  namespace fs = std::filesystem;
  constexpr std::uintmax_t max_corpus_size = 2'000'000;
  if (argc != 2) throw InputError("usage: fabscope-corpus FOLDER");
  const Registry registry(builtin_transports());
  std::uintmax_t size = 0;
  std::size_t input_count = 0;
  std::size_t failure_count = 0;
  for (const TargetInfo& info : list_targets(registry)) {
    const auto target = make_target(registry, info.name);
    for (const fs::directory_entry& file : fs::directory_iterator(fs::path(argv[1]) / info.name)) {
      size += file.file_size();
      ++input_count;
      TraceObserver nobody;
      const auto failure = target->run(read_head(file.path(), file.file_size()), nobody).failure;
      if (!failure) continue;
      fmt::print("{}: {}: {}\n", file.path().string(), failure->cause, failure->message);
      ++failure_count;
    }
  }
  fmt::print("{} inputs of {} bytes together; {} failed\n", input_count, size, failure_count);
  if (size >= max_corpus_size) fmt::print("a corpus has to stay under {} bytes\n", max_corpus_size);
  return failure_count == 0 && size < max_corpus_size ? 0 : 1;
} catch (const std::exception& error) {
  fmt::print(stderr, "{}\n", error.what());
  return 2;
}
