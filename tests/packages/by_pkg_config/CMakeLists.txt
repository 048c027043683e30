# sync/examples again, by way of pkg-config.
cmake_minimum_required(VERSION 3.13)
project(hand_over C)

find_package(PkgConfig REQUIRED)
pkg_check_modules(SYNC REQUIRED IMPORTED_TARGET clweave-sync)

add_executable(hand_over ../../../sync/examples/hand_over.c)
target_link_libraries(hand_over PRIVATE PkgConfig::SYNC OpenCL)

add_executable(hand_over_static ../../../sync/examples/hand_over.c)
target_compile_options(hand_over_static PRIVATE ${SYNC_STATIC_CFLAGS})
target_link_libraries(hand_over_static PRIVATE ${SYNC_STATIC_LDFLAGS} OpenCL)

install(TARGETS hand_over hand_over_static)
