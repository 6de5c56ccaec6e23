// Writes and reads a part's many values of one type (events, keys or payloads) in any Boost archive.
//
// The type is described once. Then the values go as bytes if both the type and the archive allow it, and otherwise
// straight through `serialize`, which spares each the look-up of its class and the tracking of its address.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <memory>
#include <ranges>
#include <span>
#include <string>
#include <type_traits>

#include <boost/serialization/array_optimization.hpp>
#include <boost/serialization/level.hpp>
#include <boost/serialization/nvp.hpp>
#include <boost/serialization/serialization.hpp>
#include <boost/serialization/string.hpp>
#include <boost/serialization/traits.hpp>
#include <boost/serialization/version.hpp>

#include <seriate/detail/snapshot/layout.hpp>
#include <seriate/snapshot/error.hpp>

namespace seriate::detail::snapshot {

template <class Archive, class T>
void write(Archive& archive, const char* name, const T& value) {
  archive << boost::serialization::make_nvp(name, value);
}

template <class T, class Archive>
T read(Archive& archive, const char* name) {
  T value{};
  archive >> boost::serialization::make_nvp(name, value);
  return value;
}

/// Reads a description that `write` stored, and refuses any but `expected`.
template <class Archive>
void check_description(Archive& archive, const char* name, const std::string& expected) {
  if (const auto found = snapshot::read<std::string>(archive, name); found != expected) refuse_type(found, expected);
}

template <class Archive>
concept binary_archive = boost::serialization::use_array_optimization<Archive>::template apply<char>::type::value;

template <class T, class Archive>
concept in_bulk = bitwise<T> && binary_archive<Archive>;

template <class T, class Archive>
std::string describe_items(const char* role) {
  if constexpr (in_bulk<T, Archive>) {
    return role + (" of " + layout<T>());
  } else {
    return role + std::string(" stored field by field");
  }
}

template <class T>
inline constexpr bool is_string = false;
template <class Traits, class Allocator>
inline constexpr bool is_string<std::basic_string<char, Traits, Allocator>> = true;

/// One value, as an object that has no class information of its own.
template <class T>
struct item : boost::serialization::traits<item<T>, boost::serialization::object_serializable,
                                           boost::serialization::track_never> {
  T* value;
  unsigned class_version;
  bool constructed = false;

  item(T* place, unsigned stored_version) : value(place), class_version(stored_version) {}

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    if constexpr (Archive::is_loading::value) {
      boost::serialization::load_construct_data_adl(archive, value, class_version);
      constructed = true;
    } else {
      boost::serialization::save_construct_data_adl(archive, value, class_version);
    }
    if constexpr (std::is_enum_v<T>) {
      serialize_as<std::underlying_type_t<T>>(archive);
    } else if constexpr (is_string<T> && !std::is_same_v<T, std::string>) {
      serialize_as<std::string>(archive);
    } else if constexpr (boost::serialization::implementation_level<T>::value == boost::serialization::primitive_type ||
                         std::is_pointer_v<T>) {
      archive& boost::serialization::make_nvp("value", *value);
    } else {
      boost::serialization::serialize_adl(archive, *value, class_version);
    }
  }

  /// For what Boost's own archives would cut short or refuse: a wide enumeration, a string with another allocator.
  template <class Plain, class Archive>
  void serialize_as(Archive& archive) {
    if constexpr (Archive::is_loading::value) {
      *value = static_cast<T>(snapshot::read<Plain>(archive, "value"));
    } else {
      snapshot::write(archive, "value", static_cast<Plain>(*value));
    }
  }
};

template <class T, class Archive>
class item_writer {
 public:
  item_writer(Archive& archive, const char* role) : archive_(archive) {
    snapshot::write(archive_, "layout", describe_items<T, Archive>(role));
    snapshot::write(archive_, "class_version", class_version);
  }

  void write_one(const T& value) {
    if constexpr (in_bulk<T, Archive>) {
      archive_.save_binary(std::addressof(value), sizeof(T));
    } else {
      snapshot::write(archive_, "item", item<T>(const_cast<T*>(std::addressof(value)), class_version));
    }
  }

  template <class Range>
  void write_all(const Range& values) {
    if constexpr (in_bulk<T, Archive> && std::ranges::contiguous_range<const Range>) {
      archive_.save_binary(std::ranges::data(values), std::ranges::size(values) * sizeof(T));
    } else {
      for (const T& value : values) write_one(value);
    }
  }

 private:
  static constexpr std::uint32_t class_version = boost::serialization::version<T>::value;

  Archive& archive_;
};

/// Values that their receiver may move from.
template <class T>
struct movable_range {
  std::span<T> values;

  auto begin() const { return std::make_move_iterator(values.data()); }
  auto end() const { return std::make_move_iterator(values.data() + values.size()); }
};

template <class T>
auto hand_over(std::span<T> values) {
  if constexpr (std::is_trivially_copy_constructible_v<T>) {
    return std::span<const T>(values);
  } else {
    return movable_range<T>{values};
  }
}

/// It holds one piece of a bounded size at a time, so no stored count decides an allocation.
template <class T, class Archive>
class item_reader {
 public:
  item_reader(Archive& archive, const char* role) : archive_(archive) {
    check_description(archive_, "layout", describe_items<T, Archive>(role));
    class_version_ = snapshot::read<std::uint32_t>(archive_, "class_version");
    check_version(role, class_version_, boost::serialization::version<T>::value);
    piece_ = std::allocator<T>().allocate(piece_capacity);
  }

  item_reader(const item_reader&) = delete;
  item_reader& operator=(const item_reader&) = delete;

  ~item_reader() {
    clear();
    std::allocator<T>().deallocate(piece_, piece_capacity);
  }

  [[nodiscard]] std::size_t room() const noexcept { return piece_capacity - size_; }

  /// Reads `count` more values, which must have room. They live until `clear`.
  std::span<T> append(std::size_t count) {
    const std::span<T> values(piece_ + size_, count);
    if constexpr (in_bulk<T, Archive>) {
      archive_.load_binary(values.data(), values.size_bytes());
      size_ += count;
    } else {
      for (; count > 0; --count, ++size_) construct(piece_ + size_);
    }
    return values;
  }

  void clear() noexcept {
    std::destroy_n(piece_, size_);
    size_ = 0;
  }

  /// Clears, and passes on `count` values a piece at a time.
  template <class Receiver>
  void read_all(std::uint64_t count, Receiver receive) {
    while (count > 0) {
      clear();
      const auto size = static_cast<std::size_t>((std::min)(count, std::uint64_t{piece_capacity}));
      receive(snapshot::hand_over(append(size)));
      count -= size;
    }
  }

 private:
  static constexpr std::size_t piece_capacity = (std::max)(std::size_t{1}, std::size_t{16} * 1024 / sizeof(T));

  void construct(T* place) {
    item<T> loading(place, class_version_);
    try {
      archive_ >> boost::serialization::make_nvp("item", loading);
    } catch (...) {
      if (loading.constructed) std::destroy_at(place);
      throw;
    }
  }

  Archive& archive_;
  unsigned class_version_ = 0;
  T* piece_ = nullptr;
  std::size_t size_ = 0;
};

}  // namespace seriate::detail::snapshot
