#include "state/outbox.hpp"

#include <algorithm>
#include <chrono>
#include <cstring>
#include <future>
#include <utility>

#include <boost/sort/spreadsort/integer_sort.hpp>

namespace validator {

void outbox::add(const named_verdict& judged) {
  const named_verdict last = entries_.empty() ? named_verdict{} : verdict_at(entries_.size() - 1);
  const bool shares_names = !judged.salted && judged.client == last.client && judged.ap == last.ap;
  entries_.push_back({judged, shares_names ? entries_.back().names : text_.size(),
                      static_cast<std::uint32_t>(judged.client.size()), static_cast<std::uint32_t>(judged.ap.size())});
  if (!shares_names) text_.append(judged.client).append(judged.ap);
  if (judged.salted) text_.append(reinterpret_cast<const char*>(&judged.salt), sizeof judged.salt);
}

void outbox::add(rejected_line line) {
  reject_bytes_ += sizeof(line) + line.place.size() + line.cause.size() + line.text.size();
  rejects_.push_back(std::move(line));
}

// Sessions are flushed roughly in the order in which they began, so the middle entry splits the work well.
void outbox::sort() {
  if (entries_.empty()) return;
  const instant middle = floor<std::chrono::milliseconds>(entries_[entries_.size() / 2].verdict.start);
  const auto later = std::ranges::partition(entries_, [&](const entry& e) { return e.verdict.start < middle; });
  auto other_half = std::async(std::launch::async, [&] { sort(later); });
  sort({entries_.begin(), later.begin()});
  other_half.get();
}

void outbox::sort(std::span<entry> entries) const {
  const auto printed = [](const entry& e) { return floor<std::chrono::milliseconds>(e.verdict.start); };
  boost::sort::spreadsort::integer_sort(
      entries.begin(), entries.end(),
      [&](const entry& e, unsigned shift) { return printed(e).time_since_epoch().count() >> shift; },
      [&](const entry& a, const entry& b) { return printed(a) < printed(b); });
  for (auto first = entries.begin(), last = first; first != entries.end(); first = last) {
    while (last != entries.end() && printed(*last) == printed(*first)) ++last;
    std::sort(first, last, [this](const entry& a, const entry& b) {
      const int order = text_.compare(a.names, a.client_size, text_, b.names, b.client_size);
      return order != 0 ? order < 0 : a.verdict.start < b.verdict.start;
    });
  }
}

named_verdict outbox::verdict_at(std::size_t index) const {
  // Verdicts are read in order, but after `sort` their names lie all over the place.
  if (index + 8 < entries_.size()) __builtin_prefetch(text_.data() + entries_[index + 8].names);
  const entry& found = entries_[index];
  const char* names = text_.data() + found.names;
  named_verdict judged{found.verdict, {names, found.client_size}, {names + found.client_size, found.ap_size}};
  if (judged.salted) std::memcpy(&judged.salt, names + found.client_size + found.ap_size, sizeof judged.salt);
  return judged;
}

}  // namespace validator
