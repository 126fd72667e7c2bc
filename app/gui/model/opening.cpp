#include "app/gui/model/opening.h"

#include <fmt/format.h>

#include <atomic>

#include "core/base/text.h"
#include "replay/import/trace_file.h"
#include "replay/run/record.h"

namespace fabscope::gui {

struct Opening::Work final : EventSink {
  struct Cancelled : std::exception {};

  Work(const Registry& known, IfEmpty waits) : registry(known), if_empty(waits) {}

  void run() {
    try {
      open();
      outcome.set_value(opened);
    } catch (const std::exception&) {
      outcome.set_exception(std::current_exception());
    }
    recognise();
  }

  void recognise() {
    if (!std::exchange(is_recognised, true)) recognition.set_value();
  }

  /// Text is a scenario if it parses as one, since its comments may quote a log.
  bool take_as_scenario(std::string& why_not) {
    std::error_code ignored;
    const std::string& file = opened.file;
    if (file == "-" || std::filesystem::is_other(file, ignored) ||
        std::filesystem::is_directory(file, ignored))
      return false;
    try {
      const RunConfig found = find_scenario(file);
      why_not = "\nAs a scenario: ";
      require_known_names(prepare_scenario({found.name, found.text, variation.settings}, registry),
                          registry);
      opened.config = {found.name, found.text, variation.settings, variation.defects,
                       variation.seed.value_or(1)};
    } catch (const InputError& mistake) {
      if (!std::filesystem::is_regular_file(file, ignored) || file.ends_with(".fab")) throw;
      if (!why_not.empty()) why_not += mistake.what();
      return false;
    }
    registry.require_defects(variation.defects);
    return true;
  }

  void open() {
    std::string as_scenario;
    if (take_as_scenario(as_scenario)) return;
    try {
      TraceInput input = open_trace(opened.file);
      opened.capture = input.capture;
      opened.folder = input.copy;
      if (input.capture.empty())
        import_from(input.inputs);
      else
        await_first_event();
    } catch (const InputError& mistake) {
      throw InputError(mistake.what() + as_scenario);
    }
  }

  void await_first_event() {
    constexpr std::chrono::milliseconds pause(100);
    CaptureReader reader(opened.capture);
    while (if_empty == IfEmpty::wait && !opened.folder && reader.event_count() == 0 &&
           !reader.metadata().complete && !cancelled) {
      awaits_writer = true;
      recognise();
      std::this_thread::sleep_for(pause);
      reader.refresh();
    }
    reader.require_events();
  }

  void import_from(ImportInputs& inputs) {
    opened.folder = std::make_shared<TemporaryFolder>();
    opened.capture = opened.folder->path() / "imported.fabcap";
    CaptureWriter writer(opened.capture, Overwrite::refuse, {}, registry.layouts());
    Surveyor surveyor(registry, &writer);
    checker = &surveyor;
    const ImportReport report =
        import_inputs(inputs, {}, registry, *this, writer.metadata, Ahead::on_another_thread);
    checker = nullptr;
    opened.import = std::make_shared<const Surveyed>(surveyor.finish());
    writer.finish(report.verdict(opened.import->findings, registry));
    opened.warning = fmt::to_string(fmt::join(report.warnings, "; "));
    opened.is_read_whole = report.reading().passed();
  }

  void accept(const Event& event) override {
    if (cancelled) throw Cancelled();
    if (event_count++ == 0) recognise();
    checker->accept(event);
  }

  const Registry& registry;
  const IfEmpty if_empty;
  RunConfig variation;
  Opened opened;
  EventSink* checker = nullptr;
  std::atomic<bool> cancelled = false;
  std::atomic<std::uint64_t> event_count = 0;
  std::atomic<bool> awaits_writer = false;
  bool is_recognised = false;
  std::promise<void> recognition;
  std::promise<Opened> outcome;
};

Opening::Opening(const Registry& registry, const std::string& file, const RunConfig& variation,
                 IfEmpty if_empty)
    : work_(std::make_shared<Work>(registry, if_empty)),
      recognition_(work_->recognition.get_future()),
      outcome_(work_->outcome.get_future()) {
  work_->opened.file = file;
  work_->opened.search_seed = variation.seed.value_or(1);
  work_->variation = variation;
  thread_ = std::thread([work = work_] { work->run(); });
}

Opening::~Opening() {
  constexpr std::chrono::milliseconds patience(500);
  work_->cancelled = true;
  // Nothing interrupts a read from a silent pipe.
  if (ends_by(Deadline::in(patience)))
    thread_.join();
  else
    thread_.detach();
}

Progress Opening::progress() const {
  const std::string name = std::filesystem::path(work_->opened.file).filename();
  if (work_->awaits_writer) return {"Waiting for the first event of " + name};
  const std::uint64_t count = work_->event_count;
  return {fmt::format("Reading {}{}", name, count == 0 ? "" : ": " + counted(count, "event"))};
}

bool Opening::ends_by(Deadline deadline) const {
  return outcome_.wait_until(deadline.at) == std::future_status::ready;
}

bool Opening::awaits_writer() const { return work_->awaits_writer && !ends_by(Deadline::in({})); }

std::optional<Opened> Opening::result(Deadline deadline) const {
  return ends_by(deadline) ? std::optional(outcome_.get()) : std::nullopt;
}

}  // namespace fabscope::gui
