# protobuf-lite and ONNX are compiled from their pinned sources, with the same compiler as the core.
if(NOT PB2ONNX_TOOLS OR NOT PB2ONNX_FLATBUFFERS)
  execute_process(
    COMMAND node --input-type=module --eval
            "import { toolchain } from './scripts/toolchain.mjs'; console.log(JSON.stringify(await toolchain()))"
    WORKING_DIRECTORY ${PROJECT_SOURCE_DIR} OUTPUT_VARIABLE toolchain COMMAND_ERROR_IS_FATAL ANY)
  string(JSON PB2ONNX_TOOLS GET "${toolchain}" prefix)
  string(JSON PB2ONNX_ONNX_SOURCE GET "${toolchain}" onnx)
  string(JSON PB2ONNX_PROTOBUF_SOURCE GET "${toolchain}" protobuf)
  string(JSON PB2ONNX_FLATBUFFERS GET "${toolchain}" flatbuffers)
endif()

set(generated ${PROJECT_BINARY_DIR}/generated)
file(MAKE_DIRECTORY ${generated})
# The toolchain's whole include folder would hide the compiler's own headers.
foreach(library nlohmann catch2)
  file(CREATE_LINK ${PB2ONNX_TOOLS}/include/${library} ${generated}/${library} SYMBOLIC)
endforeach()
file(CREATE_LINK ${PB2ONNX_FLATBUFFERS}/include/flatbuffers ${generated}/flatbuffers SYMBOLIC)

function(pb2onnx_third_party_code target)
  target_compile_options(${target} PRIVATE -w $<$<CONFIG:Debug>:-g0>)
  target_compile_definitions(${target} PRIVATE NDEBUG)
endfunction()

# A library of the lite messages of some .proto files, given relative to `root`.
function(pb2onnx_add_messages target root)
  set(sources)
  foreach(proto ${ARGN})
    string(REGEX REPLACE "\\.proto$" ".pb" stem ${generated}/${proto})
    list(APPEND sources ${stem}.cc ${stem}.h)
  endforeach()
  list(TRANSFORM ARGN PREPEND ${root}/ OUTPUT_VARIABLE protos)
  add_custom_command(
    OUTPUT ${sources} DEPENDS ${protos} COMMENT "Generating ${target}"
    COMMAND ${PB2ONNX_TOOLS}/bin/protoc -I${root} --cpp_out=lite:${generated} ${protos})
  add_custom_target(${target}_sources DEPENDS ${sources})
  add_library(${target} STATIC ${sources})
  add_dependencies(${target} ${target}_sources)
  target_link_libraries(${target} PUBLIC pb2onnx_protobuf)
  pb2onnx_third_party_code(${target})
endfunction()

# FlatBuffers is only headers. A schema's header is made while configuring, so that the linter finds it too.
function(pb2onnx_generate_flatbuffer root schema)
  cmake_path(GET schema PARENT_PATH folder)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${root}/${schema})
  execute_process(COMMAND ${PB2ONNX_FLATBUFFERS}/bin/flatc --cpp -o ${generated}/staged ${root}/${schema}
                  COMMAND_ERROR_IS_FATAL ANY)
  configure_file(${generated}/staged/schema_generated.h ${generated}/${folder}/schema_generated.h COPYONLY)
endfunction()

set(protobuf_sources
    any_lite arena arenastring arenaz_sampler extension_set generated_enum_util generated_message_tctable_lite
    generated_message_util implicit_weak_message inlined_string_field map message_lite parse_context repeated_field
    repeated_ptr_field wire_format_lite io/coded_stream io/strtod io/zero_copy_stream io/zero_copy_stream_impl
    io/zero_copy_stream_impl_lite stubs/bytestream stubs/common stubs/int128 stubs/status stubs/statusor
    stubs/stringpiece stubs/stringprintf stubs/structurally_valid stubs/strutil stubs/time)
list(TRANSFORM protobuf_sources REPLACE ".+" "${PB2ONNX_PROTOBUF_SOURCE}/src/google/protobuf/\\0.cc")
add_library(pb2onnx_protobuf STATIC ${protobuf_sources})
target_include_directories(pb2onnx_protobuf SYSTEM PUBLIC
  $<BUILD_INTERFACE:${PB2ONNX_PROTOBUF_SOURCE}/src> $<BUILD_INTERFACE:${generated}>)
pb2onnx_third_party_code(pb2onnx_protobuf)

pb2onnx_add_messages(pb2onnx_onnx ${PB2ONNX_ONNX_SOURCE}
  onnx/onnx-ml.proto onnx/onnx-operators-ml.proto onnx/onnx-data.proto)
set(onnx ${PB2ONNX_ONNX_SOURCE}/onnx)
file(GLOB_RECURSE onnx_sources ${onnx}/defs/*.cc ${onnx}/common/*.cc ${onnx}/shape_inference/*.cc)
list(FILTER onnx_sources EXCLUDE REGEX "/(training/defs|printer|ir_pb_converter|model_helpers)\\.cc$")
target_sources(pb2onnx_onnx PRIVATE ${onnx_sources} ${onnx}/checker.cc)
target_include_directories(pb2onnx_onnx SYSTEM PUBLIC $<BUILD_INTERFACE:${PB2ONNX_ONNX_SOURCE}>)
target_compile_definitions(pb2onnx_onnx PUBLIC
  ONNX_NAMESPACE=onnx ONNX_ML=1 ONNX_USE_LITE_PROTO=1 __ONNX_NO_DOC_STRINGS __ONNX_DISABLE_STATIC_REGISTRATION ONNX_API=)
# C++17's standard headers are much quicker to parse.
set_target_properties(pb2onnx_protobuf pb2onnx_onnx PROPERTIES CXX_STANDARD 17)
