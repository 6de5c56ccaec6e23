// Everything but snapshots.
#pragma once

#include <seriate/arrival_order.hpp>
#include <seriate/close_reason.hpp>
#include <seriate/delivery.hpp>
#include <seriate/evict/any_of.hpp>
#include <seriate/evict/capacity.hpp>
#include <seriate/evict/idle.hpp>
#include <seriate/evict/inactivity.hpp>
#include <seriate/evict/max_age.hpp>
#include <seriate/evict/max_events.hpp>
#include <seriate/evict/max_wait.hpp>
#include <seriate/evict/policy.hpp>
#include <seriate/evict/terminal.hpp>
#include <seriate/key_hash.hpp>
#include <seriate/key_state.hpp>
#include <seriate/member.hpp>
#include <seriate/push_result.hpp>
#include <seriate/reorder_buffer.hpp>
#include <seriate/session.hpp>
#include <seriate/session_buffer.hpp>
#include <seriate/stats.hpp>
#include <seriate/time.hpp>
#include <seriate/timer_handle.hpp>
#include <seriate/timer_wheel.hpp>
#include <seriate/watermark.hpp>
