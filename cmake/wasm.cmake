add_executable(core wasm/binding.cpp wasm/small_blocks.cpp)
target_link_libraries(core PRIVATE pb2onnx)
pb2onnx_own_code(core)
set_target_properties(core PROPERTIES SUFFIX .mjs)

# Schemas and messages run once for each node at most, so their size matters more than their speed.
target_compile_options(pb2onnx_onnx PRIVATE -Oz)
file(GLOB op_definitions ${PB2ONNX_ONNX_SOURCE}/onnx/defs/*/*.cc)
set_source_files_properties(${op_definitions}
                            PROPERTIES COMPILE_OPTIONS "-include;${PROJECT_SOURCE_DIR}/cmake/onnx_without_prose.h")
target_compile_options(pb2onnx_messages PRIVATE -Os)
target_compile_options(pb2onnx PRIVATE -Os)
# So do the translators. The loops that every weight passes through are the other way round.
file(GLOB_RECURSE translators CONFIGURE_DEPENDS core/lower/*.cpp)
set_source_files_properties(${translators} PROPERTIES COMPILE_FLAGS -Oz)
set_source_files_properties(core/ir/elements.cpp core/ir/fold/strided_copy.cpp core/tf/crc32c.cpp
                            PROPERTIES COMPILE_FLAGS -O3 SKIP_PRECOMPILE_HEADERS ON)

option(PB2ONNX_PROFILING "Keep function names in the WebAssembly" OFF)
target_link_options(core PRIVATE
  $<$<BOOL:${PB2ONNX_PROFILING}>:--profiling-funcs>
  --no-entry
  -sMODULARIZE -sEXPORT_ES6 -sUSE_ES6_IMPORT_META=0
  # The package compiles the module itself, so the glue needs nothing of its host, and works in Node too.
  -sENVIRONMENT=web -sINCOMING_MODULE_JS_API=instantiateWasm,printErr -sFILESYSTEM=0
  -sDYNAMIC_EXECUTION=0
  -sWASM_BIGINT
  # Linking with -Oz itself would bring a slower C library.
  -sBINARYEN_EXTRA_PASSES=-Oz
  -sSTACK_SIZE=8MB -sINITIAL_MEMORY=32MB -sALLOW_MEMORY_GROWTH -sMAXIMUM_MEMORY=4GB)
