// A later release of a program goes on from the checkpoint of an earlier one, though its event has gained a field and
// its checkpoint a part. The checkpointer refuses the old checkpoint and calls `upgrade`, which converts it.
#include <cstdint>
#include <filesystem>
#include <iostream>
#include <random>
#include <ranges>
#include <seriate/checkpoint.hpp>
#include <seriate/session_buffer.hpp>
#include <string>

namespace {

struct old_click {
  int user = 0, time = 0;
  void serialize(auto& archive, unsigned /*version*/) { archive & user & time; }
};

struct click {
  int user = 0, time = 0;
  std::string page;
  void serialize(auto& archive, unsigned /*version*/) { archive & user & time & page; }
};

template <class Click>
auto make_visits() {
  return seriate::make_session_buffer<Click>(&Click::user, &Click::time, seriate::evict::inactivity{60});
}

void earlier_release(const std::filesystem::path& folder) {
  auto visits = make_visits<old_click>();
  seriate::checkpointer saver(folder, visits);
  if (visits.push({1, 10}) == seriate::push_result::accepted) saver.save();
}

void later_release(const std::filesystem::path& folder, const click& next) {
  auto visits = make_visits<click>();
  std::int64_t starts = 0;  // the new part
  const auto upgrade = [&](const std::filesystem::path& old_folder) {
    auto old_visits = make_visits<old_click>();
    const seriate::checkpointer loader(old_folder, old_visits);  // the earlier list of parts; it changes no file
    const auto convert = [](const old_click& old) { return click{old.user, old.time, "unknown"}; };
    visits.restore(old_visits.progress());
    old_visits.visit([&](int user, const auto& clicks, const seriate::key_state& state) {
      visits.restore(user, clicks | std::views::transform(convert), state);
    });
    std::cout << "upgraded\n";
  };
  seriate::checkpointer saver(folder, {.upgrade = upgrade}, visits, starts);

  std::cout << "start " << ++starts << ':';
  if (visits.push(next) == seriate::push_result::accepted) saver.save();
  visits.flush([](auto& visit) {
    for (const click& each : visit.events()) std::cout << ' ' << each.page;
  });
  std::cout << '\n';
}

}  // namespace

int main() {
  const auto folder = std::filesystem::temp_directory_path() / ("visits-" + std::to_string(std::random_device()()));
  earlier_release(folder);
  later_release(folder, {1, 20, "basket"});
  later_release(folder, {1, 30, "checkout"});
  std::filesystem::remove_all(folder);
}
