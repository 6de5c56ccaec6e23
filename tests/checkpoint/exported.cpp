#include "exported.hpp"

BOOST_CLASS_EXPORT_IMPLEMENT(polygon)  // NOLINT(misc-use-anonymous-namespace)
