#include "app/gui/model/saving.h"

#include <fstream>

#include "app/gui/model/live/interventions.h"
#include "core/base/text.h"
#include "replay/export/export.h"

namespace fabscope::gui {
namespace {

using SavingPiece = std::function<bool(Progress&)>;

/// A file that is copied a piece at a time.
struct CaptureCopy {
  CaptureCopy(const std::filesystem::path& path, Overwrite overwrite)
      : file(path, overwrite), output(file.working_path(), std::ios::binary) {}

  /// Returns true while there is more.
  bool copy_piece(const std::filesystem::path& from, Progress& progress) {
    constexpr std::size_t piece = std::size_t{1} << 20U;
    if (!input.is_open()) input.open(from, std::ios::binary);
    std::string buffer(piece, '\0');
    input.read(buffer.data(), std::ssize(buffer));
    output.write(buffer.data(), input.gcount()).flush();
    if (!output || (!input && !input.eof()))
      throw InputError("{}: cannot save the capture: {}", file.path().string(),
                       std::generic_category().message(errno));
    progress.reach(static_cast<std::uint64_t>(output.tellp()), file_size(from));
    return !input.eof();
  }

  OutputFile file;
  std::ofstream output;
  std::ifstream input;
};

SavingPiece copying(Document& document, const std::filesystem::path& path, Overwrite overwrite) {
  return [&document, copy = std::make_shared<CaptureCopy>(path, overwrite)](Progress& progress) {
    const Seq last = document.source().last();
    const bool goes_on = copy->copy_piece(document.source().path(), progress);
    const bool was_unfinished = document.is_unfinished();
    static_cast<void>(document.poll());
    if (document.source().last() != last || document.is_unfinished() != was_unfinished)
      throw InputError("the capture is still being written; save it once that has ended");
    if (goes_on) return true;
    write_bookmarks(copy->file.working_path(), document.bookmarks());
    copy->file.commit();
    document.note_saved(copy->file.path());
    document.remark = "Saved as " + copy->file.path().string();
    return false;
  };
}

/// A file whose writes fail once they are no longer wanted, which ends an export.
class StoppableFile final : public std::filebuf {
 public:
  explicit StoppableFile(const std::atomic<bool>& stops) : stops_(stops) {}

 protected:
  std::streamsize xsputn(const char* text, std::streamsize count) override {
    return stops_ ? 0 : std::filebuf::xsputn(text, count);
  }

 private:
  const std::atomic<bool>& stops_;
};

/// Returns what there is to say about it.
std::string export_into(const OutputFile& output, StoredTrace& trace, const Registry& registry,
                        const ExportOptions& options, const std::atomic<bool>& stops) try {
  const ExportFormat format = options.format;
  StoppableFile file(stops);
  file.open(output.working_path(), std::ios::out | std::ios::binary);
  std::ostream out(&file);
  out.exceptions(std::ios::badbit);
  const std::uint64_t count = export_trace(trace, registry, options, out);
  out.flush();
  return fmt::format("Exported {} as {} to {}",
                     counted(count, format == ExportFormat::pcapng ? "packet" : "event"),
                     export_format_names[raw(format)], output.path().string());
} catch (const std::ios::failure&) {
  throw InputError("{}: cannot write the file: {}", output.path().string(),
                   std::generic_category().message(errno));
}

/// An export cannot be replayed, so what was done by hand stays unsaved.
SavingPiece exporting(Document& document, const std::filesystem::path& path, Overwrite overwrite,
                      const ExportOptions& options) {
  using Job = BackgroundJob<std::string>;
  return [&document, options, output = std::make_shared<OutputFile>(path, overwrite),
          job = std::shared_ptr<Job>()](Progress& /*progress*/) mutable {
    if (!job)
      job = std::make_shared<Job>([&registry = document.registry, name = document.title(),
                                   capture = document.source().path(), output,
                                   options](const Job::StopFlag& stops) {
        StoredTrace trace({{name}, capture}, registry);
        return export_into(*output, trace, registry, options, stops);
      });
    const std::optional<std::string> remark = job->take(Deadline::in(std::chrono::milliseconds(2)));
    if (!remark) return true;
    output->commit();
    document.remark = *remark;
    if (!document.is_whole())
      document.remark +=
          document.can_grow() ? "; the run has not ended" : "; the trace is cut or damaged";
    return false;
  };
}

void refuse_open_file(const Document& document, const std::filesystem::path& path) {
  std::error_code ignored;
  if (equivalent(path, document.source().path(), ignored) ||
      (!can_intervene(document) && equivalent(path, document.file(), ignored)))
    throw InputError(path.string() + ": this is the file that is open; choose another name");
}

}  // namespace

std::filesystem::path unused_name(const std::filesystem::path& folder, const std::string& stem,
                                  const std::string& ending) {
  std::filesystem::path name = folder / (stem + ending);
  std::error_code ignored;
  for (int number = 2; exists(name, ignored); ++number)
    name = folder / fmt::format("{}-{}{}", stem, number, ending);
  return name;
}

void export_selection(Document& document, const std::filesystem::path& path, Overwrite overwrite) {
  refuse_open_file(document, path);
  const std::optional<ExportFormat> format = export_format_for(path);
  if (!format)
    throw InputError("{}: the name's ending is that of no format; choose one of those offered",
                     path.string());
  document.playback.playing = false;
  document.catch_up();
  Selection selection{.filter = document.listing().filter(), .last = document.source().last()};
  if (const std::optional<TimeRange>& range = document.range)
    std::tie(selection.from, selection.to) = std::minmax(range->from, range->to);
  document.start({{"Exporting"}, exporting(document, path, overwrite, {*format, selection})});
}

void save_as(Document& document, const std::filesystem::path& path, Overwrite overwrite) {
  refuse_open_file(document, path);
  document.playback.playing = false;
  const std::optional<ExportFormat> format = export_format_for(path);
  SavingPiece write =
      format ? exporting(document, path, overwrite, {*format}) : copying(document, path, overwrite);
  document.start({{"Saving"}, [&document, write = std::move(write)](Progress& progress) {
                    if (document.can_grow()) {
                      progress.label =
                          fmt::format("Running to the end: event {}", raw(document.live()->head()));
                      if (!document.live()->advance_towards(never))
                        document.move_to(document.cursor());
                      return true;
                    }
                    document.catch_up();
                    progress.label = "Saving";
                    return write(progress);
                  }});
}

}  // namespace fabscope::gui
