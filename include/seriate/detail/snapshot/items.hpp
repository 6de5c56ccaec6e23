// Writes and reads a part's many values of one type (events, keys or payloads) in any Boost archive.
//
// The type is described once. Then the values go as bytes if both the type and the archive allow it, and otherwise
// straight through `serialize`, which spares each the look-up of its class and the tracking of its address.
#pragma once

#include <iterator>
#include <memory>
#include <ranges>
#include <span>
#include <string>

#include <boost/serialization/array_optimization.hpp>
#include <boost/serialization/string.hpp>
#include <boost/serialization/traits.hpp>

#include <seriate/detail/snapshot/layout.hpp>
#include <seriate/detail/snapshot/refusals.hpp>
#include <seriate/detail/support/lifetime.hpp>

namespace seriate::detail::snapshot {

/// Writes the value to a saving archive, or reads it from a loading one.
void transfer(auto& archive, const char* name, auto& value) { archive& boost::serialization::make_nvp(name, value); }

void write(auto& archive, const char* name, const auto& value) { snapshot::transfer(archive, name, value); }

template <class T>
T read(auto& archive, const char* name) {
  T value{};
  snapshot::transfer(archive, name, value);
  return value;
}

/// Reads a description that `write` stored, and refuses any but `expected`.
void check_description(auto& archive, const char* name, const std::string& expected) {
  if (const auto found = snapshot::read<std::string>(archive, name); found != expected) refuse_type(found, expected);
}

template <class Archive>
concept binary_archive = boost::serialization::use_array_optimization<Archive>::template apply<char>::type::value;

template <class T, class Archive>
concept in_bulk = bitwise<T> && binary_archive<Archive>;

template <class T, class Archive>
std::string describe_items(const char* role) {
  if constexpr (in_bulk<T, Archive>) return join({role, " of ", layout<T>()});
  return join({role, " stored field by field"});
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
      snapshot::transfer(archive, "value", *value);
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

inline constexpr auto keep_all = [](const auto& /*value*/) { return true; };

/// It holds one piece of a bounded size at a time, so no stored count decides an allocation. What it returns may be
/// moved from, and lives until the next call.
template <class T, class Archive>
class item_reader : pinned {
 public:
  item_reader(Archive& archive, const char* role) : archive_(archive) {
    if (const auto found = snapshot::read<std::string>(archive_, "layout"); found != describe_items<T, Archive>(role)) {
      refuse_type(found, describe_items<T, Archive>(role),
                  bare_name(typeid(T)) + " is or was stored in bulk, so load it with its earlier type and convert it");
    }
    class_version_ = snapshot::read<std::uint32_t>(archive_, "class_version");
    if (constexpr unsigned newest = boost::serialization::version<T>::value; class_version_ > newest) {
      refuse_version(join({role, " (", bare_name(typeid(T)), ")"}), class_version_, newest);
    }
    // No tag ends an item, so a field too many or too few may show only in what follows it.
    if constexpr (requires { archive.template suspect<T>(); }) archive.template suspect<T>();
    piece_ = std::allocator<T>().allocate(piece_capacity);
  }

  ~item_reader() {
    std::destroy_n(piece_, size_);
    std::allocator<T>().deallocate(piece_, piece_capacity);
  }

  T& read_one() {
    std::destroy_n(piece_, std::exchange(size_, 0));
    return read_next();
  }

  /// Reads up to `count` values, and takes their number off it. Returns a range of those that `keep(value)` accepts.
  auto read_some(std::uint64_t& count, auto&& keep) {
    std::destroy_n(piece_, std::exchange(size_, 0));
    for (; count > 0 && size_ < piece_capacity; --count) {
      if (!keep(read_next())) std::destroy_at(piece_ + --size_);
    }
    if constexpr (std::is_trivially_copy_constructible_v<T>) {
      return std::span<const T>(piece_, size_);
    } else {
      return std::ranges::subrange(std::make_move_iterator(piece_), std::make_move_iterator(piece_ + size_));
    }
  }

 private:
  static constexpr std::size_t piece_capacity = std::size_t{16} * 1024 / sizeof(T) + 1;

  T& read_next() {
    if constexpr (in_bulk<T, Archive>) {
      archive_.load_binary(piece_ + size_, sizeof(T));
      ++size_;
    } else {
      item<T> loading(piece_ + size_, class_version_);
      // If a field throws, a value that was constructed must still be destroyed.
      const scope_exit count_it([&] { size_ += loading.constructed ? 1U : 0U; });
      snapshot::transfer(archive_, "item", loading);
    }
    return piece_[size_ - 1];
  }

  Archive& archive_;
  unsigned class_version_ = 0;
  T* piece_ = nullptr;
  std::size_t size_ = 0;
};

}  // namespace seriate::detail::snapshot
