#include <seriate/compare_policies.hpp>

int main(int argc, char** argv) { return seriate::compare::run(argc, argv); }
