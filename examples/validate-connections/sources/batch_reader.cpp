#include "sources/batch_reader.hpp"

#include <utility>

namespace validator {

batch_reader::batch_reader(const std::string& path, const settings& options,
                           const std::optional<input::position>& resume_at)
    : options_(options),
      reader_(path, options.vocabulary.fields(),
              {.follow = options.follow, .resumable = options.checkpoint_dir.has_value(), .resume_at = resume_at}),
      parser_(options.vocabulary, options.rules.steps, options.follow ? "" : path) {
  if (!options.rejects) return;
  reader_.on_overlong([this](std::string_view piece) {
    overlong_line_is_cut_ |=
        overlong_line_.size() + piece.size() > std::min(options_.memory_limit / 8, line_batch::longest_text);
    if (!overlong_line_is_cut_) overlong_line_ += piece;
  });
}

void batch_reader::fill(line_batch& batch, std::size_t lines) {
  using enum input::status;
  batch.clear();
  input::status status = record;
  while (!batch.holds(lines) && status != waiting && status != end) {
    status = reader_.next();
    if (status == record) add_record(batch);
    if (status == bad_line) add_bad_line(batch);
  }
  batch.stopped_at = status;
  batch.progress = progress();
}

void batch_reader::add_record(line_batch& batch) {
  line_.number = reader_.line_number();
  parser_.parse(reader_.values(), line_.parsed);
  const bool may_be_rejected = line_.parsed.is != parsed_line::kind::event || options_.max_delay;
  line_.text = may_be_rejected && options_.rejects ? reader_.line() : std::string_view{};
  batch.add(line_);
}

void batch_reader::add_bad_line(line_batch& batch) {
  std::string cause(reader_.problem());
  std::string_view text = reader_.line();
  const std::string whole = std::exchange(overlong_line_, {});
  if (std::exchange(overlong_line_is_cut_, false)) {
    cause += "; within --memory-limit only its start can be kept";
  } else if (!whole.empty()) {
    text = std::string_view(whole).substr(0, whole.size() - 1);
  }
  batch.add({{.is = parsed_line::kind::malformed, .problem = cause}, reader_.line_number(), text});
}

}  // namespace validator
