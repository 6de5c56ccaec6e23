// A user's namespace with functions named as the library's own are. None may be found through an event's type.
#pragma once

namespace foreign {

#define FOREIGN_FUNCTION(name) void name(auto&&...) = delete
FOREIGN_FUNCTION(allocate);
FOREIGN_FUNCTION(choose);
FOREIGN_FUNCTION(construct);
FOREIGN_FUNCTION(count_up_to);
FOREIGN_FUNCTION(deallocate);
FOREIGN_FUNCTION(hand_over);
FOREIGN_FUNCTION(insertion_sort);
FOREIGN_FUNCTION(opaque);
FOREIGN_FUNCTION(prefetch);
FOREIGN_FUNCTION(prefetch_following);
FOREIGN_FUNCTION(push_each);
FOREIGN_FUNCTION(reason_of);
FOREIGN_FUNCTION(relocate);
FOREIGN_FUNCTION(walk);
FOREIGN_FUNCTION(write);
#undef FOREIGN_FUNCTION

}  // namespace foreign
