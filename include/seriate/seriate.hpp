// Everything but snapshots and checkpoints. The small types come with the parts that use them.
#pragma once

#include <seriate/fold_buffer.hpp>
#include <seriate/reorder_buffer.hpp>
#include <seriate/sequence_buffer.hpp>
#include <seriate/session_buffer.hpp>
#include <seriate/stream.hpp>
#include <seriate/timer_wheel.hpp>
#include <seriate/version.hpp>
#include <seriate/views.hpp>
#include <seriate/watermark.hpp>
