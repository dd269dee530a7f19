# Builds against an installed pb2onnx:  cmake -B build -DCMAKE_PREFIX_PATH=PREFIX && cmake --build build
cmake_minimum_required(VERSION 3.25)
project(convert_example LANGUAGES CXX)

find_package(pb2onnx REQUIRED)

add_executable(convert convert.cpp)
target_link_libraries(convert PRIVATE pb2onnx::pb2onnx)
