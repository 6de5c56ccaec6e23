#pragma once

#include "sources/source.hpp"

namespace validator {

/// Reads `settings::files`, of which there is at least one, as one partition. "-" is standard input.
class file_source : public source {
 public:
  [[nodiscard]] run_result run(const run_context& context) override;
};

}  // namespace validator
