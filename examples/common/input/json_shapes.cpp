#include "input/json_shapes.hpp"

#include "input/scan.hpp"
#include "input/text.hpp"

namespace input {
namespace {

// These bound the tree's memory, and the time that lines with ever new members spend in it.
constexpr std::size_t max_nodes = 4 * json_shapes::max_values;
constexpr std::size_t max_alternatives = 16;
constexpr std::size_t max_learnt_line = 8192;

/// Past one digit or more, or null.
const char* skip_digits(const char* at) noexcept {
  const char* stop = find_first(at, [](block b) { return b.below('0') | (b.below('9' + 1) ^ block::all); });
  return stop == at ? nullptr : stop;
}

const char* skip_number(const char* at) noexcept {
  const auto next_is = [&](char c) { return at != nullptr && *at == c; };
  if (next_is('-')) ++at;
  at = next_is('0') ? at + 1 : skip_digits(at);
  if (next_is('.')) at = skip_digits(at + 1);
  if (next_is('e') || next_is('E')) {
    ++at;
    if (next_is('+') || next_is('-')) ++at;
    at = skip_digits(at);
  }
  return at;
}

/// Up to a string's closing quote, or to whatever needs simdjson: an escape, a control character or broken UTF-8.
const char* skip_plain_text(const char* at) noexcept {
  const char* stop = find_first(at, [](block b) { return b.equal('"') | b.equal('\\') | b.below(' '); });
  if (static_cast<unsigned char>(*stop) < 0x80) [[likely]]
    return stop;
  const char* further =
      find_first(stop, [](block b) { return b.equal('"') | b.equal('\\') | (b.below(' ') & ~b.below(0)); });
  return is_utf8({stop, further}) ? further : stop;
}

}  // namespace

const char* skip_json_scalar(const char* at, const char* end) noexcept {
  if (const char* stop = skip_number(at)) return stop;
  for (const std::string_view word : {"true", "false", "null"}) {
    if (std::string_view{at, end}.starts_with(word)) return at + word.size();
  }
  return nullptr;
}

json_shapes::json_shapes() { forget(); }

void json_shapes::forget() {
  nodes_.assign(1, node{});
  texts_.assign(block::size, '\0');
}

void json_shapes::learn(std::string_view line, std::span<const value> values) {
  if (line.size() > max_learnt_line || values.size() > max_values) return;
  if (nodes_.size() + values.size() > max_nodes) forget();
  std::size_t parent = 0;
  const char* at = line.data();
  for (const value& next : values) {
    const char* const start = next.text.data();
    parent = extend(parent, {at, start}, next.kind, next.field);
    if (parent == 0) return;
    at = start + next.text.size();
  }
  extend(parent, {at, line.data() + line.size()}, kind::end, 0);
}

/// Finds or adds a child of `parent`. With too many of them it starts afresh, and gives 0.
std::size_t json_shapes::extend(std::size_t parent, std::string_view text, kind what, std::size_t field) {
  std::size_t* link = &nodes_[parent].next;
  for (std::size_t tried = 1; *link != 0; link = &nodes_[*link].alternative, ++tried) {
    const node& known = nodes_[*link];
    const std::string_view known_text = std::string_view{texts_}.substr(known.text_offset, known.text_size);
    if (known.kind == what && known.field == field && known_text == text) return *link;
    if (tried == max_alternatives) {
      forget();
      return 0;
    }
  }
  *link = nodes_.size();
  const std::size_t offset = texts_.size() - block::size;
  texts_.insert(offset, text);
  nodes_.push_back({.text_offset = offset, .text_size = text.size(), .field = field, .kind = what});
  return nodes_.size() - 1;
}

/// Past the step's text and value, or null.
inline const char* json_shapes::match(const node& step, const char* at, const char* end,
                                      picked_fields& picked) const noexcept {
  if (step.text_size > static_cast<std::size_t>(end - at)) return nullptr;
  if (!same_bytes(at, texts_.data() + step.text_offset, step.text_size)) return nullptr;
  at += step.text_size;
  if (step.kind == kind::string) {
    const char* stop = skip_plain_text(at);  // The next step's text starts with the closing quote.
    picked.set(step.field, trim({at, stop}));
    return stop;
  }
  if (step.kind == kind::end) return at == end ? at : nullptr;
  const char* stop = skip_json_scalar(at, end);
  if (stop != nullptr && *at != 'n') picked.set(step.field, {at, stop});
  return stop;
}

bool json_shapes::match(std::string_view line, picked_fields& picked) const noexcept {
  const char* at = line.data();
  const char* const end = at + line.size();
  for (std::size_t index = nodes_.front().next; index != 0;) {
    const node& step = nodes_[index];
    if (const char* stop = match(step, at, end, picked)) {
      if (step.kind == kind::end) return true;
      at = stop;
      index = step.next;
    } else {
      index = step.alternative;
    }
  }
  return false;
}

}  // namespace input
