// A small state with one of each part. The fixtures hold it, so its types must not change.
#pragma once

#include <chrono>
#include <cstdint>
#include <iosfwd>
#include <map>
#include <string>
#include <vector>

#include <boost/serialization/is_bitwise_serializable.hpp>
#include <boost/serialization/nvp.hpp>

#include <seriate/seriate.hpp>

namespace sample {

using instant = std::chrono::sys_time<std::chrono::milliseconds>;

enum class colour : std::uint64_t { red = 1, wide = 0x1'0000'0002 };

struct step {
  std::string client;
  std::int64_t time = 0;
  colour shade = colour::red;
  std::vector<std::int16_t> readings;

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive& BOOST_SERIALIZATION_NVP(client) & BOOST_SERIALIZATION_NVP(time) & BOOST_SERIALIZATION_NVP(readings);
    // Boost's own archives keep only 32 bits of an enumeration.
    auto bits = static_cast<std::uint64_t>(shade);
    archive& BOOST_SERIALIZATION_NVP(bits);
    if constexpr (Archive::is_loading::value) shade = colour{bits};
  }
};

struct reading {
  instant time;
  std::uint32_t sensor;
  float value;

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive& BOOST_SERIALIZATION_NVP(time) & BOOST_SERIALIZATION_NVP(sensor) & BOOST_SERIALIZATION_NVP(value);
  }
};

using policy = seriate::evict::any_of<seriate::evict::inactivity<std::int64_t>, seriate::evict::idle,
                                      seriate::evict::max_wait, seriate::evict::capacity>;

enum class format { binary, text, xml };

class state {
 public:
  state();
  static state filled();

  [[nodiscard]] std::string saved() const;
  void load(std::istream& stream);
  void load(const std::string& snapshot);

  /// Through one of Boost's own archives.
  [[nodiscard]] std::string archived(format kind) const;
  void unarchive(format kind, const std::string& archive);

  /// Runs every part to its end, and tells all that was seen.
  std::string play_out();

 private:
  template <class Archive, class Self>
  static void each_part(Archive archive, Self& self);

  seriate::session_buffer<step, seriate::member<&step::client>, seriate::member<&step::time>, seriate::arrival_order,
                          policy>
      sessions_;
  seriate::reorder_buffer<reading, seriate::member<&reading::time>> readings_;
  seriate::timer_wheel<std::string, std::uint32_t> timers_;
  seriate::watermark<instant> mark_;
  std::map<std::string, std::chrono::minutes> own_;
};

/// What `state::filled().play_out()` tells.
extern const char* const story;

}  // namespace sample

BOOST_IS_BITWISE_SERIALIZABLE(sample::reading)
