// The pair of Boost archives behind snapshots and checkpoints.
//
// Boost's own binary archive can't keep a snapshot's promises: it reads one type's bytes as another's, allocates what
// any stored length asks for, and may accept a later class version. These put a tag before each value and after each
// object, so the loader stops at the first field that differs. They also write straight into memory, where Boost's
// makes a virtual call for each field.
#pragma once

#include <algorithm>
#include <limits>
#include <string_view>

#include <boost/archive/detail/archive_serializer_map.hpp>
#include <boost/archive/detail/basic_serializer_map.hpp>
#include <boost/archive/detail/common_iarchive.hpp>
#include <boost/archive/detail/common_oarchive.hpp>
#include <boost/archive/detail/register_archive.hpp>
#include <boost/archive/impl/archive_serializer_map.ipp>
#include <boost/serialization/collection_size_type.hpp>
#include <boost/serialization/item_version_type.hpp>

#include <seriate/detail/snapshot/bytes.hpp>
#include <seriate/detail/snapshot/items.hpp>

namespace seriate::detail::checkpoint {
class engine;
}

namespace seriate::detail::snapshot {

/// How a value with no parts is stored: its tag, and the number that follows.
template <tag Tag, class Stored>
struct stored_as {
  static constexpr tag kind = Tag;
  using type = Stored;
};

// Overloads, and never called, so that Boost's types for references are covered by those of their base classes.
stored_as<tag::class_id, std::int16_t> format_of(const boost::archive::class_id_type*);
stored_as<tag::object_id, std::uint32_t> format_of(const boost::archive::object_id_type*);
stored_as<tag::class_version, std::uint32_t> format_of(const boost::archive::version_type*);
stored_as<tag::tracking, byte> format_of(const boost::archive::tracking_type*);
stored_as<tag::collection_size, std::size_t> format_of(const boost::serialization::collection_size_type*);
stored_as<tag::item_version, std::uint32_t> format_of(const boost::serialization::item_version_type*);
stored_as<tag::boolean, byte> format_of(const bool*);
/// Boost would cut an enumeration down to an int.
template <class T>
  requires std::is_arithmetic_v<T> || std::is_enum_v<T>
stored_as<number_tag<number_in<T>>(), number_in<T>> format_of(const T*);

template <class T>
using scalar_format = decltype(snapshot::format_of(static_cast<const T*>(nullptr)));

template <class T>
concept scalar = requires { typename scalar_format<T>; };

/// Boost counts any class with its `traits` as a wrapper, so an `item` has no such tag.
template <class T>
concept has_end_tag = std::is_class_v<T> && !boost::serialization::is_wrapper<const T>::type::value;

template <class Char>
inline constexpr tag string_tag = std::is_same_v<Char, char> ? tag::string : tag::wide_string;

/// Stands for `layout<T>()` before each array, where the text would be too long.
template <bitwise T>
std::uint32_t layout_digest() {
  static const auto digest = static_cast<std::uint32_t>(checksum(layout<T>().data(), layout<T>().size()));
  return digest;
}

struct copies_bitwise_types {
  template <class T>
  struct apply : boost::mpl::bool_<bitwise<T> && !std::is_enum_v<T>> {};
};

/// `Owner` is `void` for a snapshot. A checkpoint has archives of another type, so that the code which follows a
/// container's changes is compiled only for those.
template <class Owner>
class basic_output_archive : public boost::archive::detail::common_oarchive<basic_output_archive<Owner>> {
  using base = boost::archive::detail::common_oarchive<basic_output_archive>;

 public:
  using use_array_optimization = copies_bitwise_types;

  explicit basic_output_archive(byte_buffer& sink) : base(boost::archive::no_header), sink_(sink) {}

  /// If there is one, it takes care of the containers that the archive meets.
  Owner* owner = nullptr;
  /// Whether Boost has noted an object's address, and would take another object at that address for the same.
  bool tracks_addresses = false;

  SERIATE_INLINE void save_binary(const void* address, std::size_t size) { sink_.put(address, size); }

  template <class T>
  void save_array(const boost::serialization::array_wrapper<T>& array, unsigned /*version*/) {
    put(tag::array);
    put(layout_digest<std::remove_const_t<T>>());
    put(std::uint64_t{array.count()});
    save_binary(array.address(), array.count() * sizeof(T));
  }

  template <class Period>
  void unit() {
    put(unit_tag<Period>());
    if constexpr (unit_tag<Period>() == tag::other_unit) put(std::array<std::int64_t, 2>{Period::num, Period::den});
  }

  template <class T>
  void save_override(const T& value) {
    if constexpr (scalar<T>) {
      if constexpr (scalar_format<T>::kind == tag::object_id) tracks_addresses = true;
      put(scalar_format<T>::kind);
      put(static_cast<typename scalar_format<T>::type>(value));
    } else if constexpr (is_chrono<T>) {
      boost::serialization::serialize_adl(*this, const_cast<T&>(value), 0);
    } else {
      base::save_override(value);
      if constexpr (has_end_tag<T>) put(tag::end_of_object);
    }
  }

  template <class T>
  void save_override(const boost::serialization::nvp<T>& named) {
    save_override(named.const_value());
  }

  template <class Char, class Traits, class Allocator>
  void save_override(const std::basic_string<Char, Traits, Allocator>& text) {
    put_text(string_tag<Char>, text.data(), text.size() * sizeof(Char));
  }

  void save_override(const boost::archive::class_name_type& name) { put_text(tag::class_name, name.t, name.size()); }
  static void save_override(const boost::archive::class_id_optional_type& /*unused*/) {}

  /// What Boost calls for a class that is declared primitive.
  template <class T>
  void save(const T& value) {
    static_assert(std::is_trivially_copyable_v<T>, "seriate: a primitive class must be trivially copyable");
    put(value);
  }

 private:
  SERIATE_INLINE void put(const auto& value) { sink_.put(&value, sizeof value); }

  void put_text(tag kind, const void* bytes, std::size_t size) {
    put(kind);
    put(std::uint64_t{size});
    save_binary(bytes, size);
  }

  byte_buffer& sink_;
};

template <class Owner>
class basic_input_archive : public boost::archive::detail::common_iarchive<basic_input_archive<Owner>> {
  using base = boost::archive::detail::common_iarchive<basic_input_archive>;

 public:
  using use_array_optimization = copies_bitwise_types;

  explicit basic_input_archive(byte_source& source) : base(boost::archive::no_header), source_(source) {
    // Boost's loaders of containers ask which release wrote the data. If a later one changed them, the tags will show.
    constexpr unsigned of_boost_1_74 = 18;
    if (source.boost_version < of_boost_1_74) refuse_damaged("it names an impossible version of Boost");
    this->set_library_version(
        boost::archive::library_version_type((std::min)(source.boost_version, own_boost_version())));
  }

  Owner* owner = nullptr;

  /// Any mismatch until the end of the present object may come from a change of `T`.
  template <class T>
  void suspect() {
    if constexpr (std::is_class_v<T>) source_.suspects.push_back(&typeid(T));
  }

  SERIATE_INLINE void load_binary(void* address, std::size_t size) {
    if (size != 0) std::memcpy(address, source_.take(size), size);
  }

  template <class T>
  void load_array(boost::serialization::array_wrapper<T>& array, unsigned /*version*/) {
    expect(tag::array);
    if (source_.get<std::uint32_t>() != layout_digest<T>())
      refuse_field("other elements in an array", bare_name(typeid(T)) + " of " + layout<T>(), source_.suspects);
    const auto size = source_.get<std::uint64_t>();
    if (size != array.count())
      refuse_field(join({"an array of ", size}), join({"one of ", array.count()}), source_.suspects);
    load_binary(array.address(), array.count() * sizeof(T));
  }

  template <class Period>
  void unit() {
    expect(unit_tag<Period>());
    if constexpr (unit_tag<Period>() == tag::other_unit) {
      const auto [num, den] = source_.get<std::array<std::int64_t, 2>>();
      if (num != Period::num || den != Period::den)
        refuse_field(describe(tag::other_unit), describe_unit<Period>(), source_.suspects);
    }
  }

  template <class T>
  void load_override(T& value) {
    if constexpr (scalar<T>) {
      load_scalar(value);
    } else if constexpr (is_chrono<T>) {
      boost::serialization::serialize_adl(*this, value, 0);
    } else {
      using object = std::remove_cv_t<std::remove_pointer_t<T>>;
      newest_version_ = newest_version<object>(std::is_pointer_v<T>);
      const std::size_t outer = source_.suspects.size();
      suspect<object>();
      base::load_override(value);
      if constexpr (has_end_tag<std::remove_const_t<T>>) expect(tag::end_of_object);
      source_.suspects.resize(outer);
    }
  }

  template <class T>
  void load_override(const boost::serialization::nvp<T>& named) {
    load_override(named.value());
    if constexpr (std::is_same_v<T, boost::serialization::collection_size_type>) {
      // Boost is about to allocate this many elements, each of which takes at least a byte here. Other sizes, such as
      // a hash table's "bucket_count", stand for no data.
      if (named.name() != nullptr && std::string_view(named.name()) == "count") source_.require(named.const_value());
    }
  }

  template <class Char, class Traits, class Allocator>
  void load_override(std::basic_string<Char, Traits, Allocator>& text) {
    const std::string_view bytes = get_text(string_tag<Char>);
    text.resize(bytes.size() / sizeof(Char));
    bytes.copy(reinterpret_cast<char*>(text.data()), text.size() * sizeof(Char));
  }

  void load_override(boost::archive::class_name_type& name) {
    const std::string_view text = get_text(tag::class_name);
    if (text.size() >= BOOST_SERIALIZATION_MAX_KEY_SIZE) refuse_damaged("a class has too long a name");
    name.t[text.copy(name.t, text.size())] = '\0';
  }

  void load_override(boost::archive::version_type& version) {
    load_scalar(version);
    const unsigned found = std::as_const(version);
    if (found > newest_version_) refuse_version(bare_name(*source_.suspects.back()), found, newest_version_);
  }

  static void load_override(boost::archive::class_id_optional_type& /*unused*/) {}

  /// What Boost calls for a class that is declared primitive.
  template <class T>
  void load(T& value) {
    load_binary(&value, sizeof(T));
  }

 private:
  template <class T>
  static constexpr unsigned newest_version(bool through_pointer) {
    if constexpr (std::is_class_v<T>) {
      // A pointer to a base class does not tell which class is coming.
      if (!through_pointer || !std::is_polymorphic_v<T>) return boost::serialization::version<T>::value;
    }
    return (std::numeric_limits<unsigned>::max)();
  }

  void expect(tag expected) {
    if (const tag found = source_.get<tag>(); found != expected) refuse_tag(found, expected);
  }

  [[noreturn]] SERIATE_NOINLINE void refuse_tag(tag found, tag expected) const {
    refuse_field(describe(found), describe(expected), source_.suspects);
  }

  template <scalar T>
  void load_scalar(T& value) {
    expect(scalar_format<T>::kind);
    const auto stored = source_.get<typename scalar_format<T>::type>();
    if constexpr (std::is_base_of_v<boost::archive::class_id_type, T>) {
      value = T(boost::archive::class_id_type(int{stored}));
    } else if constexpr (std::is_base_of_v<boost::archive::object_id_type, T>) {
      value = T(boost::archive::object_id_type(std::size_t{stored}));
    } else {
      value = static_cast<T>(stored);
    }
  }

  std::string_view get_text(tag kind) {
    expect(kind);
    const auto size = source_.get<std::uint64_t>();
    return {reinterpret_cast<const char*>(source_.take(size)), static_cast<std::size_t>(size)};
  }

  byte_source& source_;
  unsigned newest_version_ = 0;  // Of the object that is being loaded: Boost reads its stored version first.
};

using output_archive = basic_output_archive<void>;
using input_archive = basic_input_archive<void>;
using checkpoint_output_archive = basic_output_archive<checkpoint::engine>;
using checkpoint_input_archive = basic_input_archive<checkpoint::engine>;

template <class Archive>
concept checkpoint_archive = std::same_as<decltype(Archive::owner), checkpoint::engine*>;

}  // namespace seriate::detail::snapshot

// BOOST_CLASS_EXPORT serves the archives that are registered before it. A class may be exported in a file that includes
// only <seriate/snapshot.hpp>, and go into a checkpoint elsewhere, so all four are registered here.
BOOST_SERIALIZATION_REGISTER_ARCHIVE(seriate::detail::snapshot::output_archive)
BOOST_SERIALIZATION_REGISTER_ARCHIVE(seriate::detail::snapshot::input_archive)
BOOST_SERIALIZATION_REGISTER_ARCHIVE(seriate::detail::snapshot::checkpoint_output_archive)
BOOST_SERIALIZATION_REGISTER_ARCHIVE(seriate::detail::snapshot::checkpoint_input_archive)
BOOST_SERIALIZATION_USE_ARRAY_OPTIMIZATION(seriate::detail::snapshot::checkpoint_output_archive)
BOOST_SERIALIZATION_USE_ARRAY_OPTIMIZATION(seriate::detail::snapshot::checkpoint_input_archive)
BOOST_SERIALIZATION_USE_ARRAY_OPTIMIZATION(seriate::detail::snapshot::output_archive)
BOOST_SERIALIZATION_USE_ARRAY_OPTIMIZATION(seriate::detail::snapshot::input_archive)
