# Builds against an installed pb2onnx:  cmake -B build -DCMAKE_PREFIX_PATH=PREFIX && cmake --build build
cmake_minimum_required(VERSION 3.25)
project(convert_example LANGUAGES CXX)

find_package(pb2onnx REQUIRED)

add_executable(convert convert.cpp)
target_link_libraries(convert PRIVATE pb2onnx::pb2onnx)

add_library(in_memory SHARED in_memory.cpp)
target_link_libraries(in_memory PRIVATE pb2onnx::pb2onnx)
target_link_options(in_memory PRIVATE $<$<PLATFORM_ID:Linux>:LINKER:--exclude-libs,ALL>)

find_package(Threads REQUIRED)
add_executable(convert_all convert_all.cpp)
# For the installed library's own link options, such as the path of its standard library.
target_link_options(convert_all PRIVATE $<TARGET_PROPERTY:pb2onnx::pb2onnx,INTERFACE_LINK_OPTIONS>)
target_link_libraries(convert_all PRIVATE in_memory Threads::Threads)
