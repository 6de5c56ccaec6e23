// The byte that says what the next value in a snapshot is. The numbers are part of the format.
#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <ratio>
#include <string>
#include <type_traits>

namespace seriate::detail::snapshot {

enum class tag : std::uint8_t {
  end_of_object = 0,
  boolean = 1,
  i8 = 2,  // Each of these two is followed by the integers of 2, 4 and 8 bytes.
  u8 = 6,
  f32 = 10,
  f64 = 11,
  long_double = 12,
  string = 13,
  wide_string = 14,
  array = 15,
  collection_size = 16,
  item_version = 17,
  class_version = 18,
  class_id = 19,
  class_name = 20,
  object_id = 21,
  tracking = 22,
  nanoseconds = 23,
  microseconds = 24,
  milliseconds = 25,
  seconds = 26,
  other_unit = 27
};

inline std::string describe(tag kind) {
  // clang-format off
  static constexpr std::array names{
      "the end of an object", "bool",
      "i8", "i16", "i32", "i64", "u8", "u16", "u32", "u64",
      "f32", "f64", "long double",
      "a string", "a wide string", "an array", "a collection", "a collection's item version",
      "a class version", "a pointer", "a class name", "a tracked object", "an object",
      "nanoseconds", "microseconds", "milliseconds", "seconds", "another unit of time"};
  // clang-format on
  const auto index = static_cast<std::size_t>(kind);
  return index < names.size() ? names[index] : "an unknown kind of value";
}

/// The type itself, or the integer behind an enumeration.
template <class T>
using number_in = typename std::conditional_t<std::is_enum_v<T>, std::underlying_type<T>, std::type_identity<T>>::type;

template <class Number>
  requires std::is_arithmetic_v<Number>
consteval tag number_tag() {
  if constexpr (std::is_same_v<Number, bool>) {
    return tag::boolean;
  } else if constexpr (std::is_same_v<Number, long double>) {
    return tag::long_double;
  } else if constexpr (std::is_floating_point_v<Number>) {
    return sizeof(Number) == sizeof(float) ? tag::f32 : tag::f64;
  } else {
    static_assert(sizeof(Number) <= sizeof(std::uint64_t), "seriate: serialize a wider integer as two halves");
    // Whether plain char is signed is a compiler's flag, which must not decide what loads.
    const tag narrowest = std::is_signed_v<Number> && !std::is_same_v<Number, char> ? tag::i8 : tag::u8;
    return static_cast<tag>(static_cast<int>(narrowest) + std::countr_zero(sizeof(Number)));
  }
}

template <class Period>
consteval tag unit_tag() {
  if (std::ratio_equal_v<Period, std::nano>) return tag::nanoseconds;
  if (std::ratio_equal_v<Period, std::micro>) return tag::microseconds;
  if (std::ratio_equal_v<Period, std::milli>) return tag::milliseconds;
  return std::ratio_equal_v<Period, std::ratio<1>> ? tag::seconds : tag::other_unit;
}

template <class Period>
std::string describe_unit() {
  if (unit_tag<Period>() != tag::other_unit) return describe(unit_tag<Period>());
  return "units of " + std::to_string(Period::num) + "/" + std::to_string(Period::den) + " s";
}

}  // namespace seriate::detail::snapshot
