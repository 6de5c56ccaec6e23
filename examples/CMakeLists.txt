# The top level adds common/, because bench/ uses it too.
seriate_add_subdirectories(EXCEPT common)
