# cmake -S sync/examples -B build -DCMAKE_PREFIX_PATH=PREFIX && cmake --build build
cmake_minimum_required(VERSION 3.13)
project(hand_over C)

find_package(OpenCL REQUIRED)
find_package(clweave-sync 0.1 REQUIRED)

add_executable(hand_over hand_over.c)
target_link_libraries(hand_over PRIVATE clweave::sync OpenCL::OpenCL)

add_executable(hand_over_static hand_over.c)
target_link_libraries(hand_over_static PRIVATE clweave::sync_static OpenCL::OpenCL)

install(TARGETS hand_over hand_over_static)
