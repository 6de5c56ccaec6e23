#include "simulated_folder.hpp"

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <utility>

namespace disk = seriate::detail::checkpoint;

namespace {

void overwrite(std::string& bytes, std::size_t offset, std::string_view data) {
  bytes.resize(std::max(bytes.size(), offset + data.size()));
  bytes.replace(offset, data.size(), data);
}

}  // namespace

class simulated_folder::open_file final : public disk::file {
 public:
  open_file(simulated_folder& place, std::shared_ptr<node> target) : place_(place), node_(std::move(target)) {}

  std::uint64_t size() override {
    place_.attempt("measure");
    return node_->bytes.size();
  }

  std::size_t read(std::uint64_t offset, std::span<unsigned char> bytes) override {
    place_.attempt("read");
    if (offset >= node_->bytes.size()) return 0;
    return node_->bytes.copy(reinterpret_cast<char*>(bytes.data()), bytes.size(), static_cast<std::size_t>(offset));
  }

  void write(std::uint64_t offset, std::span<const unsigned char> bytes) override {
    std::uint64_t done = place_.before("write") ? bytes.size() / 2 : bytes.size();
    const std::uint64_t room = place_.capacity - std::min(place_.capacity, place_.total_size());
    const std::uint64_t overwritten = node_->bytes.size() - std::min<std::uint64_t>(node_->bytes.size(), offset);
    if (done > overwritten && done - overwritten > room) done = overwritten + room;

    const std::string data(reinterpret_cast<const char*>(bytes.data()), static_cast<std::size_t>(done));
    overwrite(node_->bytes, static_cast<std::size_t>(offset), data);
    node_->unflushed.emplace_back(offset, data);
    if (done != bytes.size()) disk::refuse_io("write", "a file", ENOSPC);
  }

  void sync() override {
    const bool fails = place_.before("flush");
    const auto writes = std::exchange(node_->unflushed, {});
    if (fails) disk::refuse_io("flush", "a file", EIO);
    for (const auto& [offset, data] : writes) overwrite(node_->durable, offset, data);
  }

 private:
  simulated_folder& place_;
  std::shared_ptr<node> node_;
};

std::shared_ptr<simulated_folder> simulated_folder::after_power_cut(model::trial& dice) const {
  directory kept = durable_names_;
  for (const auto& [name, target] : unflushed_names_) {
    if (dice.one_in(2)) kept[name] = target;
  }
  auto found = std::make_shared<simulated_folder>();
  for (const auto& [name, target] : kept) {
    if (!target) continue;
    std::string bytes = target->durable;
    for (const auto& [offset, data] : target->unflushed) {
      if (dice.one_in(3)) continue;
      const auto length = static_cast<std::size_t>(dice.one_in(2) ? data.size() : dice.up_to(data.size()));
      overwrite(bytes, offset, dice.one_in(4) ? std::string(length, '\0') : data.substr(0, length));
    }
    found->names_[name] = std::make_shared<node>(node{bytes, bytes, {}});
  }
  found->durable_names_ = found->names_;
  return found;
}

std::shared_ptr<simulated_folder> simulated_folder::after_kill() const {
  std::map<const node*, std::shared_ptr<node>> copies{{nullptr, nullptr}};
  const auto copy_of = [&](const std::shared_ptr<node>& target) {
    if (!copies.contains(target.get())) copies[target.get()] = std::make_shared<node>(*target);
    return copies[target.get()];
  };
  auto found = std::make_shared<simulated_folder>();
  for (const auto& [name, target] : names_) found->names_[name] = copy_of(target);
  for (const auto& [name, target] : durable_names_) found->durable_names_[name] = copy_of(target);
  for (const auto& [name, target] : unflushed_names_) found->unflushed_names_.emplace_back(name, copy_of(target));
  return found;
}

std::uint64_t simulated_folder::total_size() const {
  std::uint64_t total = 0;
  for (const auto& [name, target] : names_) total += target->bytes.size();
  return total;
}

std::vector<std::string> simulated_folder::names() const {
  std::vector<std::string> all;
  for (const auto& [name, target] : names_) all.push_back(name);
  return all;
}

std::string& simulated_folder::contents(const std::string& name) { return names_.at(name)->bytes; }

std::vector<std::string> simulated_folder::list() {
  attempt("list");
  return names();
}

std::unique_ptr<disk::file> simulated_folder::open(const std::string& name, disk::access mode) {
  attempt("open");
  if (!names_.contains(name)) {
    if (mode == disk::access::read) disk::refuse_io("open", name, ENOENT);
    set_name(name, std::make_shared<node>());
  }
  return std::make_unique<open_file>(*this, names_.at(name));
}

bool simulated_folder::publish(const std::string& draft, const std::string& name) {
  attempt("publish");
  if (names_.contains(name)) return names_.contains(draft) && names_.at(name) == names_.at(draft);
  if (!names_.contains(draft)) disk::refuse_io("create", name, ENOENT);
  set_name(name, names_.at(draft));
  attempt("report the publishing");
  return true;
}

void simulated_folder::remove(const std::string& name) {
  attempt("remove");
  set_name(name, nullptr);
}

void simulated_folder::sync() {
  attempt("flush the folder");
  durable_names_ = names_;
  unflushed_names_.clear();
}

void simulated_folder::attempt(const char* operation) const {
  if (before(operation)) disk::refuse_io(operation, "something", EIO);
}

void simulated_folder::set_name(const std::string& name, const std::shared_ptr<node>& target) {
  unflushed_names_.emplace_back(name, target);
  if (target) {
    names_[name] = target;
  } else {
    names_.erase(name);
  }
}
