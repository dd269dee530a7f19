find_package(Catch2 3 REQUIRED PATHS ${PB2ONNX_TOOLS} NO_DEFAULT_PATH)
# Its headers come through the generated folder.
set_target_properties(Catch2::Catch2 Catch2::Catch2WithMain PROPERTIES INTERFACE_INCLUDE_DIRECTORIES "")

function(pb2onnx_add_test_program target)
  add_executable(${target} ${ARGN})
  target_include_directories(${target} PRIVATE tests/core)
  target_link_libraries(${target} PRIVATE pb2onnx pb2onnx_messages pb2onnx_onnx)
  # Relative to the checkout, where the programs run.
  target_compile_definitions(${target} PRIVATE PB2ONNX_FIXTURES="tests/fixtures")
  pb2onnx_own_code(${target})
endfunction()

file(GLOB_RECURSE test_sources CONFIGURE_DEPENDS tests/core/*.cpp)
pb2onnx_add_test_program(core_tests ${test_sources})
target_link_libraries(core_tests PRIVATE Catch2::Catch2WithMain)
pb2onnx_precompile_standard_headers(core_tests <catch2/catch_test_macros.hpp>)

enable_testing()
add_test(NAME core COMMAND core_tests WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})

if(NOT PB2ONNX_SANITIZE)
  return()
endif()
# One instrumented library serves the Catch2 tests and the fuzzers.
target_compile_options(pb2onnx PRIVATE -fsanitize=fuzzer-no-link)
# Their inline functions are shared with the core, and poison memory where they are sanitized.
target_compile_options(pb2onnx_protobuf PRIVATE -fsanitize=address)
target_compile_options(pb2onnx_messages PRIVATE -fsanitize=address)

file(GLOB fuzzer_sources CONFIGURE_DEPENDS tests/fuzz/*_fuzzer.cpp)
foreach(source ${fuzzer_sources})
  cmake_path(GET source STEM fuzzer)
  pb2onnx_add_test_program(${fuzzer} ${source})
  target_compile_options(${fuzzer} PRIVATE -fsanitize=fuzzer)
  target_link_options(${fuzzer} PRIVATE -fsanitize=fuzzer)
endforeach()
