#include "sample.hpp"

#include <set>
#include <sstream>

#include <boost/archive/binary_iarchive.hpp>
#include <boost/archive/binary_oarchive.hpp>
#include <boost/archive/text_iarchive.hpp>
#include <boost/archive/text_oarchive.hpp>
#include <boost/archive/xml_iarchive.hpp>
#include <boost/archive/xml_oarchive.hpp>
#include <boost/serialization/map.hpp>
#include <boost/serialization/vector.hpp>

#include <seriate/snapshot.hpp>

namespace sample {

using namespace std::chrono_literals;
using boost::archive::no_header;  // An older Boost would refuse the fixtures for their header.
using boost::serialization::make_nvp;
using seriate::processing_time;
namespace evict = seriate::evict;

state::state()
    : sessions_(policy{evict::inactivity{std::int64_t{10}}, evict::idle{180s}, evict::max_wait{200s},
                       evict::capacity{{.keys = 3}}}),
      mark_({.max_delay = 5s}) {}

state state::filled() {
  constexpr auto ignore = [](auto&&) {};
  state s;
  s.sessions_.push_range(std::vector<step>{{"gone", -50, {}, {}}, {"old", 105, colour::wide, {1, -2}}}, ignore);
  s.sessions_.tick(processing_time(1000s), ignore);
  s.sessions_.advance(20, ignore);
  s.sessions_.push_range(std::vector<step>{{"<&> \n", 40, {}, {}}, {"", 15, {}, {}}, {"late", 0, {}, {}}}, ignore);
  s.sessions_.tick(processing_time(1100s), ignore);
  s.sessions_.push_range(std::vector<step>{{"", 15, colour::red, {7}}, {"new", 90, {}, {}}, {"old", 100, {}, {}}},
                         ignore);

  s.readings_.advance(instant(-5ms), ignore);
  s.readings_.push_range(std::vector<reading>{{instant(9ms), 2, 0.5F}, {instant(-5ms), 1, -1}, {instant(9ms), 3, 8}},
                         ignore);

  s.timers_.cancel(s.timers_.schedule(1, "cancelled"));
  static_cast<void>(s.timers_.schedule(4'000'000'000, "distant"));
  static_cast<void>(s.timers_.schedule(70, "soon"));
  s.timers_.advance(50, ignore);

  const seriate::source_progress<instant> steady{.newest = instant(100s), .doubted = {instant(90'000s)}};
  const seriate::source_progress<instant> quiet{seriate::source_status::caught_up, instant(60s), {}, 7s};
  s.mark_.restore(
      {.value = instant(55s), .reached = instant(60s), .newest = instant(100s), .sources = {steady, quiet}});

  s.own_ = {{"offset", 12min}};
  return s;
}

const char* const story =
    "pushed 8 late 1 stragglers 2 delivered 1 sessions 1 at 20\n"
    "0 s: [<&> \n] capacity 40/0\n"
    "100 s: [old] max_wait 100/0 105/4294967298,1,-2\n"
    "180 s: [] idle stragglers 15/0 15/1,7\n"
    "180 s: [new] idle 90/0\n"
    "readings at -5: 1@-5=-1 2@9=0.5 3@9=8\n"
    "timers at 50: soon | distant\n"
    "watermark 55000 55000 95000\n"
    "offset 12\n";

namespace {

std::string tell_session(const auto& session) {
  std::ostringstream out;
  out << '[' << session.key() << "] " << to_string(session.reason()) << (session.had_stragglers() ? " stragglers" : "");
  for (const step& s : session.events()) {
    out << ' ' << s.time << '/' << static_cast<std::uint64_t>(s.shade);
    for (const auto value : s.readings) out << ',' << value;
  }
  return out.str();
}

}  // namespace

std::string state::play_out() {
  std::ostringstream out;
  const seriate::stats counts = sessions_.stats();
  out << "pushed " << counts.pushed << " late " << counts.late << " stragglers " << counts.stragglers << " delivered "
      << counts.delivered << " sessions " << counts.sessions << " at " << sessions_.watermark() << '\n';
  for (const auto elapsed : {0s, 99s, 100s, 179s, 180s, 200s}) {
    std::multiset<std::string> lines;  // The order across keys is unspecified.
    sessions_.tick(processing_time(5s + elapsed), [&](auto& session) { lines.insert(tell_session(session)); });
    for (const std::string& line : lines) out << elapsed.count() << " s: " << line << '\n';
  }

  out << "readings at " << readings_.watermark().time_since_epoch().count() << ':';
  readings_.flush([&](std::span<reading> batch) {
    for (const reading& r : batch) out << ' ' << r.sensor << '@' << r.time.time_since_epoch().count() << '=' << r.value;
  });

  out << "\ntimers at " << timers_.now() << ':';
  const auto tell = [&](std::span<std::string> batch) {
    for (const std::string& name : batch) out << ' ' << name;
  };
  timers_.advance(4'000'000'000, tell);
  out << " |";
  timers_.advance(4'000'000'001, tell);

  out << "\nwatermark";
  for (const auto now : {500s, 502s, 503s}) {
    mark_.tick(processing_time(now));
    out << ' ' << mark_.value().time_since_epoch().count();
  }
  out << '\n';
  for (const auto& [name, span] : own_) out << name << ' ' << span.count() << '\n';
  return out.str();
}

std::string state::saved() const {
  std::ostringstream stream;
  seriate::save(stream, sessions_, readings_, timers_, mark_, own_);
  return stream.str();
}

void state::load(std::istream& stream) { seriate::load(stream, sessions_, readings_, timers_, mark_, own_); }

void state::load(const std::string& snapshot) {
  std::istringstream stream(snapshot);
  load(stream);
}

template <class Archive, class Self>
void state::each_part(Archive archive, Self& self) {
  archive& make_nvp("sessions", self.sessions_) & make_nvp("readings", self.readings_) &
      make_nvp("timers", self.timers_) & make_nvp("mark", self.mark_) & make_nvp("own", self.own_);
}

std::string state::archived(format kind) const {
  std::ostringstream stream;
  if (kind == format::binary) each_part(boost::archive::binary_oarchive(stream), *this);
  if (kind == format::text) each_part(boost::archive::text_oarchive(stream, no_header), *this);
  if (kind == format::xml) each_part(boost::archive::xml_oarchive(stream, no_header), *this);
  return stream.str();
}

void state::unarchive(format kind, const std::string& archive) {
  std::istringstream stream(archive);
  if (kind == format::binary) each_part(boost::archive::binary_iarchive(stream), *this);
  if (kind == format::text) each_part(boost::archive::text_iarchive(stream, no_header), *this);
  if (kind == format::xml) each_part(boost::archive::xml_iarchive(stream, no_header), *this);
}

}  // namespace sample
