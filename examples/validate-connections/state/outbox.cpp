#include "state/outbox.hpp"

#include <algorithm>
#include <tuple>
#include <utility>

#include <boost/sort/pdqsort/pdqsort.hpp>
#include <boost/sort/spreadsort/integer_sort.hpp>

#include "program/prefetch.hpp"

namespace validator {
namespace {

std::int64_t printed_start(const outbox::entry& entry) {
  return std::chrono::floor<std::chrono::milliseconds>(entry.verdict.start).time_since_epoch().count();
}

}  // namespace

void outbox::add(const verdict& judged, std::string_view client, std::string_view ap) {
  entries_.push_back(
      {judged, names_.size(), static_cast<std::uint32_t>(client.size()), static_cast<std::uint32_t>(ap.size())});
  names_.append(client).append(ap);
}

void outbox::add(rejected_line line) {
  reject_bytes_ += sizeof(line) + line.place.size() + line.cause.size() + line.text.size();
  rejects_.push_back(std::move(line));
}

void outbox::reserve(std::size_t clients) {
  // A guess that is too high costs only address space.
  constexpr std::size_t attempts_a_client = 2;
  constexpr std::size_t name_bytes_an_attempt = 32;
  entries_.reserve(entries_.size() + clients * attempts_a_client);
  names_.reserve(names_.size() + clients * attempts_a_client * name_bytes_an_attempt);
}

void outbox::sort() {
  boost::sort::spreadsort::integer_sort(
      entries_.begin(), entries_.end(),
      [](const entry& e, unsigned shift) { return e.verdict.start.time_since_epoch().count() >> shift; },
      [](const entry& a, const entry& b) { return a.verdict.start < b.verdict.start; });

  const auto by_client = [this](const entry& a, const entry& b) {
    const int order = names_.compare(a.names, a.client_size, names_, b.names, b.client_size);
    return order != 0 ? order < 0 : a.verdict.start < b.verdict.start;
  };
  for (auto first = entries_.begin(); first != entries_.end();) {
    const auto last = std::find_if(first + 1, entries_.end(), [start = printed_start(*first)](const entry& e) {
      return printed_start(e) != start;
    });
    boost::sort::pdqsort(first, last, by_client);
    first = last;
  }
}

void outbox::clear() {
  entries_.clear();
  names_.clear();
  rejects_.clear();
  reject_bytes_ = 0;
}

named_verdict outbox::verdict_at(std::size_t index) const {
  // Verdicts are read in order, but after `sort` their names lie all over the place.
  constexpr std::size_t lookahead = 8;
  if (index + lookahead < entries_.size()) prefetch(names_.data() + entries_[index + lookahead].names);

  const entry& found = entries_[index];
  const char* names = names_.data() + found.names;
  return {found.verdict, {names, found.client_size}, {names + found.client_size, found.ap_size}};
}

}  // namespace validator
