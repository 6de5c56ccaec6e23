// Short scenarios in words. "a@5" pushes key a with time 5, "W20" advances to 20, "T3" ticks at 3 s, and "flush"
// flushes.
#pragma once

#include <chrono>
#include <cstdint>
#include <sstream>
#include <string>

#include <seriate/seriate.hpp>

namespace script {

struct event {
  std::string key;
  std::int64_t time = 0;
  int number = 0;
};

template <class Policy>
using buffer = seriate::session_buffer<event, seriate::member<&event::key>, seriate::member<&event::time>,
                                       seriate::arrival_order, Policy>;

using by_gap = buffer<seriate::evict::inactivity<std::int64_t>>;

inline by_gap gap_of(std::int64_t gap) { return by_gap(seriate::evict::inactivity{gap}); }

/// Writes down what comes out, such as "a{0,10}inactivity late:b@5".
struct transcript {
  std::string text;

  void add(const std::string& word) { text += text.empty() ? word : ' ' + word; }

  void operator()(auto& session) {
    std::string word = session.key() + '{';
    for (const event& e : session.events()) word += std::to_string(e.time) + ',';
    word.back() = '}';
    add(word.append(to_string(session.reason())).append(session.had_stragglers() ? "+stragglers" : ""));
  }
};

template <class Buffer>
std::string play(Buffer& sessions, const std::string& steps) {
  transcript out;
  std::istringstream words(steps);
  for (std::string word; words >> word;) {
    if (const auto at = word.find('@'); at != std::string::npos) {
      const event arrival{word.substr(0, at), std::stoll(word.substr(at + 1))};
      if (sessions.push(arrival) == seriate::push_result::late) out.add("late:" + word);
    } else if (word.starts_with('W')) {
      sessions.advance(std::stoll(word.substr(1)), out);
    } else if (word.starts_with('T')) {
      sessions.tick(seriate::processing_time(std::chrono::seconds(std::stoll(word.substr(1)))), out);
    } else {
      sessions.flush(out);
    }
  }
  return out.text;
}

}  // namespace script
