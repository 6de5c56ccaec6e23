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

void write(const fs::path& file, std::string_view page, const fs::path& report) {
  if (!(std::ofstream{file, std::ios::binary} << page << std::flush)) {
    throw std::system_error{errno, std::generic_category(), "can't write the report " + report.string()};
  }
}

fs::path target_of(const fs::path& report) { return fs::weakly_canonical(fs::absolute(report)); }

fs::path write_draft(const fs::path& report, std::string_view page) {
  fs::path draft = target_of(report).concat('.' + std::to_string(std::random_device{}()) + ".tmp");
  write(draft, page, report);
  return draft;
}

}  // namespace

void check_report(const settings& options) {
  if (!options.report || fs::is_other(*options.report)) return;
  if (fs::is_directory(*options.report)) {
    throw std::runtime_error{"--report takes a file, and " + options.report->string() + " is a folder"};
  }
  fs::remove(write_draft(*options.report, {}));
}

void write_report(const settings& options, const tallies& totals) {
  if (!options.report) return;
  const fs::path& report = *options.report;
  const std::string page = render_report(options, totals);
  if (fs::is_other(report)) {  // such as a pipe, which can't be replaced
    write(report, page, report);
    return;
  }
  fs::rename(write_draft(report, page), target_of(report));  // so that a browser never loads half a page
}

}  // namespace validator
