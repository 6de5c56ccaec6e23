// Describes a type whose bytes are copied in bulk, such as "16 bytes {u64@0 i64 milliseconds@8}". Bytes say nothing of
// their meaning, so a snapshot carries this text and the loader compares it with its own. It is part of the format.
#pragma once

#include <array>
#include <memory>
#include <new>
#include <string>

#include <boost/archive/basic_archive.hpp>
#include <boost/serialization/array_wrapper.hpp>
#include <boost/serialization/version.hpp>
#include <boost/serialization/wrapper.hpp>

#include <seriate/detail/snapshot/chrono.hpp>
#include <seriate/detail/snapshot/refusals.hpp>
#include <seriate/detail/snapshot/tag.hpp>

namespace seriate::detail::snapshot {

/// A type that says that its bytes may be copied, and is right about it.
template <class T>
concept bitwise = (boost::serialization::is_bitwise_serializable<T>::value || std::is_enum_v<T> ||
                   (is_chrono<T> && std::is_arithmetic_v<typename T::rep>)) &&
                  std::is_trivially_move_constructible_v<T> && std::is_trivially_destructible_v<T>;

namespace probe {

// This ties with Boost's catch-all, so a call is ambiguous unless the type has an overload of its own.
template <class Archive, class T>
void serialize(Archive& archive, T& value, unsigned version);

template <class T, class Archive>
concept has_serialize = requires(Archive& archive, T& value) { value.serialize(archive, 0U); } ||
                        requires(Archive& archive, T& value, boost::serialization::version_type version) {
                          serialize(archive, value, version);
                        };

}  // namespace probe

/// "i64", or "i64 milliseconds".
template <class T>
std::string describe_scalar() {
  if constexpr (is_chrono<T>) {
    return describe_scalar<typename T::rep>() + " " + describe_unit<typename T::period>();
  } else {
    return describe(number_tag<number_in<T>>());
  }
}

/// A saving archive that lists the fields that it is given, and where they lie in the object.
class layout_archive {
 public:
  using is_saving = boost::mpl::true_;
  using is_loading = boost::mpl::false_;

  template <bitwise T>
  static std::string layout_of() {
    struct alignas(T) zeros {
      std::array<unsigned char, sizeof(T)> bytes{};
    };
    const auto sample = std::make_unique<zeros>();
    layout_archive archive(sample.get(), sizeof(T));
    archive << *std::launder(reinterpret_cast<T*>(sample->bytes.data()));
    return std::to_string(sizeof(T)) + " bytes" + archive.text_;
  }

  layout_archive& operator<<(const auto& value) {
    add(value);
    return *this;
  }

  layout_archive& operator&(const auto& value) { return *this << value; }

  void save_binary(const void* address, std::size_t size) { add_field(std::to_string(size) + " raw", address); }

  static boost::archive::library_version_type get_library_version() { return boost::archive::BOOST_ARCHIVE_VERSION(); }

 private:
  layout_archive(const void* object, std::size_t size)
      : start_(reinterpret_cast<std::uintptr_t>(object)), size_(size) {}

  template <class T>
  void add(const T& value) {
    if constexpr (std::is_arithmetic_v<T> || std::is_enum_v<T> || is_chrono<T>) {
      add_field(describe_scalar<T>(), std::addressof(value));
    } else if constexpr (std::is_array_v<T>) {
      add_array(std::data(value), std::size(value));
    } else if constexpr (probe::has_serialize<T, layout_archive>) {
      constexpr unsigned version = boost::serialization::version<T>::value;
      text_ += version == 0 ? " {" : " {v" + std::to_string(version);
      boost::serialization::serialize_adl(*this, const_cast<T&>(value), version);
      text_ += '}';
    } else {
      add_field(bare_name(typeid(T)), std::addressof(value));
    }
  }

  template <class T>
  void add(const boost::serialization::nvp<T>& named) {
    add(named.const_value());
  }

  template <class T>
  void add(const boost::serialization::array_wrapper<T>& array) {
    add_array(array.address(), array.count());
  }

  template <class T, std::size_t Size>
  void add(const std::array<T, Size>& array) {
    add_array(array.data(), Size);
  }

  void add_array(const auto* first, std::size_t size) {
    if (size == 0) return;
    add(*first);
    text_ += 'x' + std::to_string(size);
  }

  void add_field(const std::string& kind, const void* address) {
    if (!text_.ends_with('{')) text_ += ' ';
    text_ += kind;
    // `serialize` may pass a local copy of a field, as it must for a bit-field.
    const std::uintptr_t offset = reinterpret_cast<std::uintptr_t>(address) - start_;
    if (offset < size_) text_ += '@' + std::to_string(offset);
  }

  std::uintptr_t start_;
  std::size_t size_;
  std::string text_;
};

template <bitwise T>
const std::string& layout() {
  static const std::string text = layout_archive::layout_of<T>();
  return text;
}

}  // namespace seriate::detail::snapshot
