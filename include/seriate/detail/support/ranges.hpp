// How the elements of a user's range are passed on.
#pragma once

#include <functional>
#include <iterator>
#include <ranges>
#include <type_traits>

#include <seriate/detail/support/hints.hpp>
#include <seriate/types/delivery.hpp>

namespace seriate::detail {

/// A container that was passed as an rvalue: unlike a view's, its elements are ours to move from.
template <class Range>
concept expiring_container = !std::is_lvalue_reference_v<Range> && !std::ranges::borrowed_range<Range> &&
                             !std::ranges::view<std::remove_cvref_t<Range>>;

/// An element of a `Range`, as an rvalue where it may be moved from.
template <class Range, class Element = std::ranges::range_reference_t<Range>>
using element_of = std::conditional_t<expiring_container<Range>, std::remove_reference_t<Element>, Element>&&;

template <class Iterator>
concept classic_forward_iterator =
    std::derived_from<typename std::iterator_traits<Iterator>::iterator_category, std::forward_iterator_tag>;

/// Its elements can be looked at before they are taken. In C++20, only the classic traits say so of move iterators.
template <class Range>
concept rereadable = (std::ranges::forward_range<Range> || classic_forward_iterator<std::ranges::iterator_t<Range>>) &&
                     std::is_reference_v<std::ranges::range_reference_t<Range>>;

/// The distance to `end`, or `most` if that is less.
template <class Iterator, class Sentinel>
SERIATE_INLINE std::size_t count_up_to(std::size_t most, Iterator from, const Sentinel& end) {
  return most -
         static_cast<std::size_t>(std::ranges::advance(from, static_cast<std::iter_difference_t<Iterator>>(most), end));
}

/// Asks for the elements that come a while after this one.
template <class Range>
SERIATE_INLINE void prefetch_following([[maybe_unused]] const auto& element) noexcept {
  constexpr std::size_t distance = 4096;
  if constexpr (std::ranges::contiguous_range<Range>) detail::prefetch(std::addressof(element), distance);
}

/// Gives each element to `push`, and then to `on_late` if it was late, and so not moved from.
template <class Range>
SERIATE_INLINE void push_each(Range&& events, auto& on_late, auto push) {
  for (auto&& event : events) {
    detail::prefetch_following<Range>(event);
    if (push(static_cast<element_of<Range>>(event)) == push_result::late) [[unlikely]] {
      std::invoke(on_late, static_cast<element_of<Range>>(event));
    }
  }
}

}  // namespace seriate::detail
