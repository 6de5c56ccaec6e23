// The tables of all the containers that have one.
#pragma once

#include <seriate/detail/checkpoint/keyed_table.hpp>
#include <seriate/detail/checkpoint/reorder_buffer.hpp>
#include <seriate/detail/checkpoint/row_table.hpp>
#include <seriate/detail/checkpoint/timer_wheel.hpp>
