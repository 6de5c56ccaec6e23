#include "harness/report.hpp"

#include <algorithm>
#include <iomanip>

namespace bench {
namespace {

constexpr int name_width = 34;
constexpr int figure_width = 12;
constexpr int unit_width = 6;
constexpr int engine_width = 14;
constexpr int narrow_width = 9;

}  // namespace

const result* report::least(double measurement::* quantity) const {
  if (results_.size() < 2) return nullptr;
  return &*std::ranges::min_element(results_.begin() + 1, results_.end(), {},
                                    [&](const result& r) { return r.best.*quantity; });
}

const result* report::goal_baseline() const {
  if (row_->target.ratio == 0) return nullptr;
  if (row_->target.against.empty()) return least(&measurement::figure);
  const auto named = std::ranges::find(results_, row_->target.against, &result::engine);
  return named == results_.end() ? nullptr : &*named;
}

void report::print_heading(std::ostream& out) {
  out << std::left << std::setw(name_width) << "row" << std::setw(unit_width) << "unit" << std::right
      << std::setw(figure_width) << "seriate" << std::setw(narrow_width) << "MB" << std::setw(engine_width)
      << "best baseline" << std::setw(figure_width) << "its figure" << std::setw(narrow_width) << "least MB"
      << std::setw(narrow_width) << "ratio" << "  goal\n";
}

void report::print(std::ostream& out) const {
  out << std::fixed << std::setprecision(1) << std::left << std::setw(name_width) << row_->name << std::setw(unit_width)
      << row_->unit << std::right << std::setw(figure_width) << ours().figure << std::setw(narrow_width)
      << ours().megabytes;
  if (const result* fastest = least(&measurement::figure)) {
    out << std::setw(engine_width) << fastest->engine << std::setw(figure_width) << fastest->best.figure
        << std::setw(narrow_width) << least(&measurement::megabytes)->best.megabytes << std::setprecision(2)
        << std::setw(narrow_width) << ratio_to(*fastest);
    print_goal(out);
  }
  out << '\n';
  print_details(out);
  out.flush();
}

void report::print_goal(std::ostream& out) const {
  const result* baseline = goal_baseline();
  if (baseline == nullptr) return;
  out << "  " << std::setprecision(2) << row_->target.ratio
      << (ratio_to(*baseline) >= row_->target.ratio ? " met" : " MISSED");
  if (!row_->target.against.empty()) {
    out << " (" << ratio_to(*baseline) << " to " << baseline->engine << ')';
  }
}

void report::print_details(std::ostream& out) const {
  if (row_->details.empty()) return;
  for (const result& r : results_) {
    out << "    " << r.engine << ':' << std::setprecision(1);
    for (std::size_t i = 0; i < row_->details.size(); ++i)
      out << ' ' << row_->details[i] << ' ' << r.best.details.at(i);
    out << '\n';
  }
}

void report::write_csv_heading(std::ostream& out) { out << "row,engine,figure,unit,megabytes,ratio,goal,digest\n"; }

void report::write_csv(std::ostream& out) const {
  for (const result& r : results_) {
    out << std::fixed << std::setprecision(3) << row_->name << ',' << r.engine << ',' << r.best.figure << ','
        << row_->unit << ',' << r.best.megabytes << ',' << ratio_to(r) << ',';
    if (&r == goal_baseline()) out << row_->target.ratio;
    out << ',' << std::hex << std::setfill('0') << std::setw(16) << r.best.output.sum << std::dec << '\n';
  }
  out.flush();
}

std::map<std::string, double> report::counters() const {
  std::map<std::string, double> all;
  for (const result& r : results_) {
    const std::string prefix = std::string(r.engine) + '_';
    all[prefix + std::string(row_->unit)] = r.best.figure;
    all[prefix + "megabytes"] = r.best.megabytes;
    for (std::size_t i = 0; i < row_->details.size(); ++i) {
      all[prefix + std::string(row_->details[i])] = r.best.details.at(i);
    }
  }
  if (const result* fastest = least(&measurement::figure)) all["ratio"] = ratio_to(*fastest);
  return all;
}

}  // namespace bench
