#include "core/jobs/records/log_form.h"

#include <algorithm>

#include "core/base/text.h"

namespace fabscope::jobs {
namespace {

/// How far before and after a line a wrapped message is followed.
constexpr std::size_t wrap_reach = 400;

/// The first line on which a message could start that has a part in `line`.
const LogLine& earliest_near(const LogLine& line) {
  const LogLine* first = &line;
  while (first->previous != nullptr && line.offset - first->previous->offset < wrap_reach)
    first = first->previous;
  return *first;
}

const LogLine& line_with(std::uint64_t offset, const LogLine& last) {
  const LogLine* line = &last;
  while (line->offset > offset) line = line->previous;
  return *line;
}

/// Looks at a piece at a time, so that a line with many messages is not read to its end for each.
std::optional<Pattern::Match> find_short(const Pattern& pattern, std::string_view text,
                                         std::size_t from) {
  for (; from + (2 * wrap_reach) < text.size(); from += wrap_reach)
    if (auto match = pattern.find(text.substr(0, from + (2 * wrap_reach)), from);
        match && match->start < from + wrap_reach)
      return match;
  return pattern.find(text, from);
}

bool is_context(const LogForm& form) {
  return form.symptom == Symptom::identity || form.symptom == Symptom::gpudirect;
}

/// Libraries try what a host may lack, and log those failed calls below the level of a warning.
/// libfabric even warns of them, while it looks for providers.
bool is_probe(std::string_view up_to_message) {
  static const Pattern quiet(
      R"(UCX (DEBUG|DIAG|TRACE|INFO)|NCCL (INFO|TRACE)|NVSHMEM INFO|\*DEBUG\*|<(info|debug|trace)>|)"
      R"(:(core|fabric):\w+\(\):\d+<warn>)");
  static const Pattern loud("ERROR|WARN");
  for (std::size_t from = 0; const auto level = quiet.find(up_to_message, from); from = level->end)
    if (!loud.find(up_to_message, level->end)) return true;
  return false;
}

/// Reports often quote the code that prints a message, and programs log an error number of 0.
bool only_mentions_failure(std::string_view line) {
  static const Pattern code(
      R"(\w\(([\w.>-]+, ?)*"[^\n]*"(,[^\n]*|\)+;)[ ]*$|\berror ?[:=] ?0$|<< ?"|\bcase \w+:|[=!]= ?[A-Z_]+\))");
  return code.find(line).has_value();
}

/// For a match that begins at `start` in its line.
bool is_no_failure(const LogForm& form, std::string_view line, std::size_t start) {
  const std::size_t from = start - std::min(start, wrap_reach);
  const std::string_view near = line.substr(std::min(from, line.size()), 2 * wrap_reach);
  const bool is_general = form.use == LogForm::Use::fallback;
  const SymptomInfo& info = info_of(form.symptom);
  if (is_general && only_mentions_failure(near)) return true;
  return form.symptom != Symptom::completion && info.stage < Stage::remark &&
         (is_general || info.family == Family::call) && is_probe(near.substr(0, start - from));
}

/// The library whose way to begin a line this is, so that the advice can name its settings.
std::string_view program_of(std::string_view lead) {
  static constexpr auto marks = std::to_array<std::pair<std::string_view, std::string_view>>({
      {" UCX ", "UCX"},
      {"NCCL WARN", "NCCL"},
      {"libfabric:", "libfabric"},
      {"btl_openib", "Open MPI"},
      {"non-zero status", "NVSHMEM"},
      {"NULL value", "NVSHMEM"},
      {"rdma_context.cpp", "Mooncake"},
      {"rdma_endpoint.cpp", "Mooncake"},
  });
  for (const auto& [mark, program] : marks)
    if (lead.contains(mark)) return program;
  return {};
}

class FormReader final : public FormFormat {
 public:
  FormReader(const FormTable& table, Turn turn) : table_(table), turn_(turn) {}

  [[nodiscard]] const FormTable& table() const override { return table_; }
  [[nodiscard]] Turn turn() const override { return turn_; }
  [[nodiscard]] std::vector<std::string_view> cues() const override {
    std::vector<std::string_view> words;
    for (const LogForm* form : table_.forms)
      if (form->symptom != Symptom::detail && form->symptom != Symptom::ignored)
        std::ranges::copy(split(form->keywords, '|'), std::back_inserter(words));
    // The search is quicker with fewer, and a word that holds another finds nothing more.
    std::ranges::sort(words, {}, &std::string_view::size);
    std::vector<std::string_view> needed;
    for (const std::string_view word : words)
      if (std::ranges::none_of(needed, [&](std::string_view it) { return word.contains(it); }))
        needed.push_back(word);
    return needed;
  }
  [[nodiscard]] bool awaits_lines() const override { return latest_.has_value(); }

  void read(const LogLine& line, LogIndex& index) override {
    constexpr std::uint64_t detail_reach = 60;
    if (latest_ && line.number > latest_->line + detail_reach) latest_.reset();
    const std::vector<std::size_t> rows = table_.keywords.tags_in(line.text);
    if (rows.empty()) return;
    const LogLine& first = earliest_near(line);
    for (auto& [start, found] : find_messages(rows, first, line, index)) {
      const LogLine& own = line_with(first.offset + start, line);
      const LogForm& form = *found.form;
      if (form.use == LogForm::Use::after_boot && index.is_at_boot) continue;
      add_sender(form, own, start - (own.offset - first.offset), found.match.record);
      if (!is_context(form)) {
        // A message may begin with the lines that are details of another.
        if (form.symptom != Symptom::detail) taken_to_ = first.offset + found.match.end;
        index.consume(first, Scanner(first.onward.substr(found.match.end)));
      }
      keep(form, std::move(found.match.record), first.onward.substr(start, found.match.end - start),
           own, index);
    }
  }

  void end_file(LogIndex& /*index*/) override {
    const auto of_file = std::span(messages_).subspan(file_start_);
    std::set<Symptom> fuller;
    for (const Message& message : of_file)
      if (message.form->use != LogForm::Use::lead_in) fuller.insert(message.form->symptom);
    for (Message& message : of_file)
      message.is_echo =
          message.form->use == LogForm::Use::lead_in && fuller.contains(message.form->symptom);
    file_start_ = messages_.size();
    taken_to_ = 0;
    latest_.reset();
  }

  /// PyTorch and other wrappers repeat a library's message without its host.
  void prepare() override {
    std::set<std::string_view> with_host;
    for (const Message& message : messages_)
      if (message.record.has(Key::host)) with_host.insert(message.record[Key::text]);
    for (Message& message : messages_)
      message.is_echo |= message.form->program == "NCCL" && !message.record.has(Key::host) &&
                         message.record.has(Key::text) &&
                         with_host.contains(message.record[Key::text]);
  }

  [[nodiscard]] RecordTraits traits_of(const LogEntry& entry) const override {
    const Message& message = messages_[entry.record];
    const Stage stage = stage_of(message.form->symptom, message.record.number(Key::status));
    return {.host = message.record[Key::host],
            // A program that goes on after a failed call or request often crashes of it.
            .cause_rank = cause_rank(
                message.form->symptom == Symptom::crashed ? Stage::refused_by_peer : stage),
            .is_echo = message.is_echo,
            .is_logged_late = stage == Stage::hardware};
  }

  void emit(const LogEntry& entry, std::string_view host, LogTracer& tracer) override {
    const Message& message = messages_[entry.record];
    message.record.emit(message.form->symptom, entry, host, tracer);
  }

 private:
  struct Found {
    const LogForm* form;
    Pattern::Match match;
  };
  struct Message {
    const LogForm* form;
    Record record;
    bool is_echo = false;
  };
  /// The message that a detail would belong to.
  struct Latest {
    std::size_t place = 0;
    std::uint64_t line = 0;
  };

  /// Those that have a part in `line`, by where they start in the text of `first`.
  [[nodiscard]] std::map<std::size_t, Found> find_messages(std::span<const std::size_t> rows,
                                                           const LogLine& first,
                                                           const LogLine& line,
                                                           const LogIndex& index) const {
    const std::size_t line_start = line.offset - first.offset;
    const std::size_t line_end = line_start + line.text.size();
    const std::string_view text = first.onward.substr(0, line_end + wrap_reach);
    const std::string_view near = text.substr(0, text.find('\n', line_end + 1));
    std::map<std::size_t, Found> found;
    const auto overlaps = [&](const Pattern::Match& match) {
      const auto after = found.lower_bound(match.end);
      return after != found.begin() && std::prev(after)->second.match.end > match.start;
    };
    for (const std::size_t row : rows) {
      const LogForm* form = table_.forms[row];
      if (form->use == LogForm::Use::fallback &&
          (!found.empty() || index.has_consumed(line.offset)))
        continue;
      // The general forms are many and short, so they are followed over one wrap only.
      const bool is_general = form->use == LogForm::Use::fallback;
      const LogLine& earliest = is_general && &line != &first ? *line.previous : first;
      std::size_t from = std::max(taken_to_, earliest.offset) - first.offset;
      while (from < line_end) {
        std::optional<Pattern::Match> match = is_general
                                                  ? find_short(table_.patterns[row], near, from)
                                                  : table_.patterns[row].find(text, from);
        if (!match || match->start >= line_end) break;
        const std::size_t start = match->start;
        from = std::max(match->end, start + 1);
        if (match->end <= line_start || (overlaps(*match) && !is_context(*form))) continue;
        const LogLine& own = line_with(first.offset + start, line);
        if (is_no_failure(*form, own.text, first.offset + start - own.offset)) continue;
        found.emplace(start, Found{form, std::move(*match)});
      }
    }
    return found;
  }

  void add_sender(const LogForm& form, const LogLine& line, std::size_t start,
                  Record& record) const {
    // Several messages may share a line.
    const std::size_t from = std::min<std::size_t>(
        start, std::max<std::uint64_t>(std::max(taken_to_, line.offset) - line.offset,
                                       start - std::min(start, wrap_reach)));
    const std::string_view lead = line.text.substr(from, start - from);
    add_origin(lead, record);
    if (form.program == "a program") record.add(Key::program, program_of(lead));
    // A wrap may have left the sender, and the level of the message, on the line before.
    if (const LogLine* before = line.previous;
        !record.has(Key::host) && before != nullptr && before->offset >= taken_to_ &&
        before->text.size() < wrap_reach && !before->text.contains("INFO") &&
        !before->text.contains("completion") &&
        (before->text.contains("WARN") || lead.contains("WARN")))
      add_origin(before->text, record);
    record.add(Key::rank, line.prefix.rank);
  }

  void keep(const LogForm& form, Record record, std::string_view text, const LogLine& line,
            LogIndex& index) {
    const Stage stage = info_of(form.symptom).stage;
    if (form.symptom == Symptom::ignored) return;
    if (form.symptom == Symptom::detail) {
      if (latest_ && messages_[latest_->place].form->program == form.program)
        messages_[latest_->place].record.add_all(record);
      return;
    }
    record.add(Key::program, form.program);
    if (stage == Stage::context) {
      // Every rank says these, some for each channel.
      if (!contexts_.emplace(form.symptom, record.lines()).second) return;
      index.add(*this, messages_.size(), line, LogEntry::Role::context);
    } else {
      record.add(Key::text, text);
      latest_ = {messages_.size(), line.number};
      index.add(*this, messages_.size(), line,
                stage == Stage::remark ? LogEntry::Role::remark : LogEntry::Role::record);
    }
    messages_.push_back({&form, std::move(record)});
  }

  const FormTable& table_;
  Turn turn_;
  std::vector<Message> messages_;
  std::set<std::pair<Symptom, std::string>> contexts_;
  std::size_t file_start_ = 0;
  std::uint64_t taken_to_ = 0;
  std::optional<Latest> latest_;
};

}  // namespace

FormTable::FormTable(std::initializer_list<std::span<const LogForm>> parts) {
  for (const std::span<const LogForm> part : parts) {
    for (const LogForm& form : part) {
      for (const std::string_view word : split(form.keywords, '|'))
        keywords.add(word, forms.size());
      forms.push_back(&form);
      patterns.emplace_back(form.pattern);
    }
  }
}

std::unique_ptr<LogFormat> form_format(const FormTable& table, LogFormat::Turn turn) {
  return std::make_unique<FormReader>(table, turn);
}

void add_origin(std::string_view lead, Record& record) {
  static const std::array<Pattern, 5> origins{
      Pattern(R"({host:[\w.-]+}:\d+:\d+ \[\d+\])"),  // NCCL and RCCL
      // A function and its line are written as a host and its process are.
      Pattern(R"(\[{host}(:\d+ ?:[\da]|\]\[\[\d)|\[{host:[a-zA-Z\d.-]+}:\d+\])"),  // UCX, Open MPI
      Pattern(R"([Rr]ank ?{rank}\])"),                                             // PyTorch
      Pattern(R"(\w {pci}( {netdev})?:(\s|$))"),                                   // A PCI driver
      Pattern(R"(infiniband {device}:|\b{device:[a-z][a-z\d]*_(bond_|re)?\d+}[:/])")};
  if (lead.contains(':') || lead.contains(']'))
    for (const Pattern& origin : origins) origin.fill(lead, record);
}

}  // namespace fabscope::jobs
