// Boost.Serialization for std::chrono's durations and time points: each is its count, with no class information.
//
// Many programs have a `serialize` of their own for them. Theirs is then preferred to this one, and the traits here
// stay out of its way, so that the archives which the program already has still load.
#pragma once

#include <chrono>
#include <concepts>

#include <boost/mpl/bool.hpp>
#include <boost/mpl/int.hpp>
#include <boost/serialization/is_bitwise_serializable.hpp>
#include <boost/serialization/level.hpp>
#include <boost/serialization/nvp.hpp>
#include <boost/serialization/serialization.hpp>
#include <boost/serialization/tracking.hpp>

namespace seriate::detail::snapshot {

template <class T>
inline constexpr bool is_chrono = false;
template <class Rep, class Period>
inline constexpr bool is_chrono<std::chrono::duration<Rep, Period>> = true;
template <class Clock, class Duration>
inline constexpr bool is_chrono<std::chrono::time_point<Clock, Duration>> = true;

/// What the library's `serialize` returns, which tells it from any other.
struct serialized_by_library {};

/// Stands for any archive in the search for a `serialize`.
struct any_archive {
  using is_saving = boost::mpl::true_;
  using is_loading = boost::mpl::false_;

  any_archive& operator&(const auto& /*value*/) { return *this; }
  any_archive& operator<<(const auto& /*value*/) { return *this; }
};

}  // namespace seriate::detail::snapshot

namespace boost::serialization {

/// It takes a plain `T`, so an overload that names `duration` or `time_point` is more specialised.
template <class Archive, class T>
  requires seriate::detail::snapshot::is_chrono<T>
seriate::detail::snapshot::serialized_by_library serialize(Archive& archive, T& value, unsigned version) {
  if constexpr (requires { value.time_since_epoch(); }) {
    auto since_epoch = Archive::is_loading::value ? typename T::duration{} : value.time_since_epoch();
    serialization::serialize_adl(archive, since_epoch, version);
    if constexpr (Archive::is_loading::value) value = T(since_epoch);
  } else {
    if constexpr (requires { archive.template unit<typename T::period>(); })
      archive.template unit<typename T::period>();
    auto count = Archive::is_loading::value ? typename T::rep{} : value.count();
    archive& make_nvp("ticks", count);
    if constexpr (Archive::is_loading::value) value = T(count);
  }
  return {};
}

}  // namespace boost::serialization

namespace seriate::detail::snapshot {

/// A type of chrono's for which the program has no `serialize`.
template <class T>
concept library_serializes =
    is_chrono<T> && requires(any_archive& archive, T& value, boost::serialization::version_type version) {
      { serialize(archive, value, version) } -> std::same_as<serialized_by_library>;
    };

}  // namespace seriate::detail::snapshot

namespace boost::serialization {

template <class T>
  requires seriate::detail::snapshot::library_serializes<T>
struct implementation_level_impl<const T> : mpl::int_<object_serializable> {};

template <class T>
  requires seriate::detail::snapshot::library_serializes<T>
struct tracking_level_impl<const T> : mpl::int_<track_never> {};

template <class T>
  requires seriate::detail::snapshot::library_serializes<T>
struct is_bitwise_serializable<T> : mpl::bool_<is_bitwise_serializable<typename T::rep>::value> {};

}  // namespace boost::serialization
