# One project for WebAssembly and for the host. docs/building.md describes the builds.
cmake_minimum_required(VERSION 3.25)

file(READ package.json package)
string(JSON version GET "${package}" version)
project(pb2onnx VERSION ${version} LANGUAGES CXX)

option(PB2ONNX_TESTS "Build the Catch2 tests" OFF)
option(PB2ONNX_SANITIZE "Put everything under ASan and UBSan, and build the fuzzers with the tests (needs Clang)" OFF)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

include(cmake/flags.cmake)
include(cmake/dependencies.cmake)

file(GLOB_RECURSE core_sources CONFIGURE_DEPENDS core/*.cpp)
file(GLOB_RECURSE core_protos CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/core core/*.proto)
pb2onnx_add_messages(pb2onnx_messages ${PROJECT_SOURCE_DIR}/core ${core_protos})
pb2onnx_generate_flatbuffer(${PROJECT_SOURCE_DIR}/core read/tflite/schema.fbs)

add_library(pb2onnx STATIC ${core_sources})
add_library(pb2onnx::pb2onnx ALIAS pb2onnx)
target_compile_features(pb2onnx PUBLIC cxx_std_20)
target_include_directories(pb2onnx PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/core>)
target_link_libraries(pb2onnx PRIVATE pb2onnx_messages pb2onnx_onnx pb2onnx_protobuf)
pb2onnx_own_code(pb2onnx)
pb2onnx_precompile_standard_headers(pb2onnx)

if(EMSCRIPTEN)
  include(cmake/wasm.cmake)
else()
  include(cmake/native.cmake)
endif()
if(PB2ONNX_TESTS)
  include(cmake/tests.cmake)
endif()
