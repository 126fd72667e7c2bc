// Taking the selection away, or a picture of the view.

#include "app/gui/model/saving.h"
#include "app/gui/screens/dialogs.h"
#include "replay/export/export.h"

namespace fabscope::gui {
namespace {

/// By a sample, since the filter may not have been through the capture yet.
bool selects_packets(Document& document) {
  constexpr std::uint64_t sample_size = 256;
  const auto is_packet = [](const Event* event) {
    return event != nullptr && event->name == "packet";
  };
  const Listing& listing = document.listing();
  if (listing.filter().empty() || listing.row_count() == 0)
    return std::ranges::any_of(document.history().events(), is_packet);
  const Seq first = listing.seq_of(0);
  for (std::uint64_t row = 0; row < std::min(sample_size, listing.row_count()); ++row) {
    // Rows that lie far apart would each take the reading of a batch.
    if (listing.seq_of(row) > first + sample_size * sample_size) break;
    if (is_packet(document.source().event_at(listing.seq_of(row)).get())) return true;
  }
  return false;
}

std::string text_of_selection(Document& document) {
  const std::string filter = document.listing().filter().text();
  std::string text = filter.empty() ? "All events" : "Events";
  if (const std::optional<TimeRange>& range = document.range)
    text += fmt::format(" from {} to {}", short_time(range->from, Time(1)),
                        short_time(range->to, Time(1)));
  return filter.empty() ? text : fmt::format("{} where {}", text, filter);
}

}  // namespace

Dialog make_export_dialog(Document& document, const std::filesystem::path& folder,
                          std::function<void(const std::string&)> chosen) {
  std::vector<FileFormat> formats;
  formats.reserve(export_format_names.size() + 1);
  for (const std::string_view name : export_format_names)
    formats.push_back({std::string(name),
                       name == export_format_names[raw(ExportFormat::perfetto)]
                           ? ".json"
                           : fmt::format(".{}", name),
                       text_of_selection(document)});
  formats.push_back({"picture", std::string(picture_ending), "The view, as it is drawn now"});
  const std::string ending =
      formats[raw(selects_packets(document) ? ExportFormat::pcapng : ExportFormat::csv)].ending;
  const std::string stem = std::filesystem::path(document.file()).stem().string() + "-selection";
  return make_file_dialog("Export the selection", FilePurpose::save,
                          unused_name(folder, stem, ending), std::move(chosen), std::move(formats));
}

}  // namespace fabscope::gui
