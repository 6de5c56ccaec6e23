seriate_add_program(reshard reshard.cpp)
target_link_libraries(reshard PRIVATE seriate::snapshot)
