// Boost.Serialization for std::chrono's durations and time points: each is its count, with no class information.
#pragma once

#include <chrono>

#include <boost/mpl/bool.hpp>
#include <boost/mpl/int.hpp>
#include <boost/serialization/is_bitwise_serializable.hpp>
#include <boost/serialization/level.hpp>
#include <boost/serialization/nvp.hpp>
#include <boost/serialization/tracking.hpp>

namespace seriate::detail::snapshot {

template <class T>
inline constexpr bool is_chrono = false;
template <class Rep, class Period>
inline constexpr bool is_chrono<std::chrono::duration<Rep, Period>> = true;
template <class Clock, class Duration>
inline constexpr bool is_chrono<std::chrono::time_point<Clock, Duration>> = true;

}  // namespace seriate::detail::snapshot

namespace boost::serialization {

template <class Archive, class Rep, class Period>
void serialize(Archive& archive, std::chrono::duration<Rep, Period>& duration, unsigned /*version*/) {
  if constexpr (requires { archive.template unit<Period>(); }) archive.template unit<Period>();
  Rep count = Archive::is_loading::value ? Rep{} : duration.count();
  archive& make_nvp("ticks", count);
  if constexpr (Archive::is_loading::value) duration = std::chrono::duration<Rep, Period>(count);
}

template <class Archive, class Clock, class Duration>
void serialize(Archive& archive, std::chrono::time_point<Clock, Duration>& time, unsigned version) {
  Duration since_epoch = Archive::is_loading::value ? Duration{} : time.time_since_epoch();
  serialize(archive, since_epoch, version);
  if constexpr (Archive::is_loading::value) time = std::chrono::time_point<Clock, Duration>(since_epoch);
}

template <class T>
  requires seriate::detail::snapshot::is_chrono<T>
struct implementation_level_impl<const T> : mpl::int_<object_serializable> {};

template <class T>
  requires seriate::detail::snapshot::is_chrono<T>
struct tracking_level_impl<const T> : mpl::int_<track_never> {};

template <class T>
  requires seriate::detail::snapshot::is_chrono<T>
struct is_bitwise_serializable<T> : mpl::bool_<is_bitwise_serializable<typename T::rep>::value> {};

}  // namespace boost::serialization
