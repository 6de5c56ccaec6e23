// Everything but snapshots and checkpoints. The small types come with the parts that use them.
#pragma once

#include <seriate/evict/any_of.hpp>
#include <seriate/evict/capacity.hpp>
#include <seriate/evict/idle.hpp>
#include <seriate/evict/inactivity.hpp>
#include <seriate/evict/max_age.hpp>
#include <seriate/evict/max_bytes.hpp>
#include <seriate/evict/max_events.hpp>
#include <seriate/evict/max_wait.hpp>
#include <seriate/evict/terminal.hpp>
#include <seriate/evict/window.hpp>
#include <seriate/fold_buffer.hpp>
#include <seriate/reorder_buffer.hpp>
#include <seriate/sequence_buffer.hpp>
#include <seriate/session_buffer.hpp>
#include <seriate/stream.hpp>
#include <seriate/timer_wheel.hpp>
#include <seriate/types/seconds_of.hpp>
#include <seriate/version.hpp>
#include <seriate/views.hpp>
#include <seriate/watermark.hpp>
