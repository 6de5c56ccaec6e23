// The tables of all the containers that have one.
#pragma once

#include <seriate/detail/checkpoint/row_table.hpp>
