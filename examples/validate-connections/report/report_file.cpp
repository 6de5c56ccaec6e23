#include "report/report_file.hpp"

#include <cerrno>
#include <filesystem>
#include <fstream>
#include <random>
#include <stdexcept>
#include <system_error>

#include "report/report.hpp"

namespace validator {
namespace {

namespace fs = std::filesystem;

class report_extension final : public extension {
 public:
  std::vector<flag> flags() override {
    return {
        {"Output", "--report", "FILE", "Write an HTML page; a run with no end renews it each --log-interval", &path_}};
  }

  void configure(settings& options) override {
    if (path_.empty()) return;
    std::vector<fs::path> in_use{options.files.begin(), options.files.end()};
    in_use.insert(in_use.end(), {options.output.value_or(""), options.rejects.value_or("")});
    for (const fs::path& other : in_use) {
      if (!other.empty() && !is_special() && fs::weakly_canonical(fs::absolute(other)) == target()) {
        throw std::runtime_error{"--report would overwrite " + other.string()};
      }
    }
    // A wrong path shows now, and not after hours of work.
    if (fs::is_directory(path_)) throw std::runtime_error{"--report takes a file, and " + path_ + " is a folder"};
    if (!is_special()) fs::remove(write_draft({}));
  }

  void report(const settings& options, const tallies& totals) override {
    if (path_.empty()) return;
    const std::string page = render_report(options, totals);
    if (is_special()) {
      write(path_, page);
    } else {
      fs::rename(write_draft(page), target());  // so that a browser never loads half a page
    }
  }

 private:
  /// Such as a pipe, which can't be replaced.
  [[nodiscard]] bool is_special() const { return fs::is_other(path_); }
  [[nodiscard]] fs::path target() const { return fs::weakly_canonical(fs::absolute(path_)); }

  [[nodiscard]] fs::path write_draft(std::string_view page) const {
    fs::path draft = target().concat('.' + std::to_string(std::random_device{}()) + ".tmp");
    write(draft, page);
    return draft;
  }

  void write(const fs::path& file, std::string_view page) const {
    if (!(std::ofstream{file, std::ios::binary} << page << std::flush)) {
      throw std::system_error{errno, std::generic_category(), "can't write the report " + path_};
    }
  }

  std::string path_;
};

}  // namespace

std::unique_ptr<extension> make_report_extension() { return std::make_unique<report_extension>(); }

}  // namespace validator
