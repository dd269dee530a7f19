add_library(binding OBJECT wasm/binding.cpp wasm/quick_strings.cpp wasm/small_blocks.cpp)
target_link_libraries(binding PUBLIC pb2onnx)
pb2onnx_own_code(binding)
# The glue of the larger one serves both: see wasm/tensorflow_only.h.
add_executable(core $<TARGET_OBJECTS:binding>)
add_executable(tensorflow_only wasm/tensorflow_only.cpp $<TARGET_OBJECTS:binding>)
pb2onnx_own_code(tensorflow_only)
foreach(module core tensorflow_only)
  target_link_libraries(${module} PRIVATE pb2onnx)
  set_target_properties(${module} PROPERTIES SUFFIX .mjs)
endforeach()

# Schemas and messages run once for each node at most, so their size matters more than their speed.
target_compile_options(pb2onnx_onnx PRIVATE -Oz)
file(GLOB op_definitions ${PB2ONNX_ONNX_SOURCE}/onnx/defs/*/*.cc)
set_source_files_properties(${op_definitions}
                            PROPERTIES COMPILE_OPTIONS "-include;${PROJECT_SOURCE_DIR}/cmake/onnx_without_prose.h")
set_source_files_properties(${PB2ONNX_ONNX_SOURCE}/onnx/checker.cc ${generated}/onnx/onnx-ml.pb.cc PROPERTIES COMPILE_FLAGS -O2)
target_compile_options(pb2onnx_messages PRIVATE -Os)
# So does most of our own code. The rest is what every node, or every weight, passes through.
target_compile_options(pb2onnx PRIVATE -Oz)
set(for_each_node
    export/casts export/draft export/forms export/framing export/legalise
    ir/attributes ir/build/builder ir/build/builder_movement ir/census ir/sizes/dim ir/graph support/hash_index ir/rewriter ir/tensor/tensor ir/build/window
    ir/fold/fold ir/fold/movement ir/fold/recipes ir/fold/views ir/constant_pool ir/onnx/op_set
    ir/op_traits ir/verify
    ir/infer/elementwise ir/infer/inference ir/infer/movement ir/infer/spatial
    lower/lowering lower/op_context
    passes/layers/affine passes/fuse/leaky passes/operands passes/simplify/duplicates passes/simplify/no_ops
    passes/layout/carry_out passes/layout/choose passes/layout/min_cut passes/layout/propose passes/layout/roles
    passes/layout/view passes/layout/view_pool
    read/keras/parse
    read/tf/wire/body read/tf/wire/decode read/tf/instantiate read/tf/workshop read/tf/ops/op_kinds read/tf/ops/op_spec read/tf/wire/program read/tf/wire/skim read/tf/wire/wire)
set(for_each_weight export/narrow_weights ir/tensor/elements ir/fold/strided_copy read/tf/checkpoint/crc32c)
foreach(name IN LISTS for_each_node)
  set_source_files_properties(core/${name}.cpp PROPERTIES COMPILE_FLAGS -O2 SKIP_PRECOMPILE_HEADERS ON)
endforeach()
foreach(name IN LISTS for_each_weight)
  set_source_files_properties(core/${name}.cpp PROPERTIES COMPILE_FLAGS -O3 SKIP_PRECOMPILE_HEADERS ON)
endforeach()

option(PB2ONNX_PROFILING "Keep function names in the WebAssembly" OFF)
target_link_options(pb2onnx INTERFACE
  $<$<BOOL:${PB2ONNX_PROFILING}>:--profiling-funcs>
  --no-entry
  -sMODULARIZE -sEXPORT_ES6 -sUSE_ES6_IMPORT_META=0
  # The package compiles the module itself, so the glue needs nothing of its host, and works in Node too.
  -sENVIRONMENT=web -sINCOMING_MODULE_JS_API=instantiateWasm,printErr -sFILESYSTEM=0
  -sDYNAMIC_EXECUTION=0
  -sWASM_BIGINT
  # Linking with -Oz itself would bring a slower C library. Long functions would hold up the engine's optimiser.
  -sBINARYEN_EXTRA_PASSES=--one-caller-inline-max-function-size=60
  -sSTACK_SIZE=8MB -sINITIAL_MEMORY=32MB -sALLOW_MEMORY_GROWTH -sMAXIMUM_MEMORY=4GB
  # Each growth makes the engine collect its garbage.
  -sMEMORY_GROWTH_GEOMETRIC_STEP=1)
