// A class that is exported in a file which knows only of snapshots, and has a container inside.
#pragma once

#include <seriate/snapshot.hpp>
// Boost exports to the archives that it has seen.
#include <boost/serialization/export.hpp>
#include <boost/serialization/unique_ptr.hpp>

struct shape {
  virtual ~shape() = default;
  void serialize(auto& /*archive*/, unsigned /*version*/) {}
};

struct polygon : shape {
  seriate::row_table<int> corners;

  void serialize(auto& archive, unsigned /*version*/) {
    archive& boost::serialization::base_object<shape>(*this) & corners;
  }
};

BOOST_CLASS_EXPORT_KEY(polygon)
