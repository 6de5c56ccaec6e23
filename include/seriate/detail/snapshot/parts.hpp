// The formats of all the library's parts.
#pragma once

#include <seriate/detail/snapshot/fold_buffer.hpp>
#include <seriate/detail/snapshot/reorder_buffer.hpp>
#include <seriate/detail/snapshot/row_table.hpp>
#include <seriate/detail/snapshot/sequence_buffer.hpp>
#include <seriate/detail/snapshot/session_buffer.hpp>
#include <seriate/detail/snapshot/stream.hpp>
#include <seriate/detail/snapshot/timer_wheel.hpp>
#include <seriate/detail/snapshot/watermark.hpp>
