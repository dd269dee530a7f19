set(CMAKE_CXX_FLAGS_DEBUG "-O0 -g1")
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")

# Sections let the linker drop the ONNX schemas that nothing names. Fused multiply-adds would make folded constants
# differ between hosts.
add_compile_options(-ffunction-sections -fdata-sections -ffp-contract=off)

if(EMSCRIPTEN)
  set(wasm_features -fwasm-exceptions -msimd128 -mbulk-memory -mnontrapping-fptoint)
  add_compile_options(${wasm_features})
  add_link_options(${wasm_features})
else()
  set(CMAKE_POSITION_INDEPENDENT_CODE ON)
endif()

set(sanitizers -fsanitize=address,undefined -fno-sanitize=vptr,function -fno-sanitize-recover=all)

function(pb2onnx_own_code target)
  target_compile_options(${target} PRIVATE -Wall -Wextra -Wno-sign-compare -Wno-missing-field-initializers)
  if(PB2ONNX_SANITIZE)
    target_compile_options(${target} PRIVATE ${sanitizers})
    target_compile_definitions(${target} PRIVATE _GLIBCXX_ASSERTIONS)
    target_link_options(${target} PUBLIC ${sanitizers})
  endif()
endfunction()

# Parsing these takes longer than compiling most of our files.
function(pb2onnx_precompile_standard_headers target)
  set(headers
      <algorithm> <array> <bit> <charconv> <cmath> <concepts> <cstdint> <cstring> <deque> <functional> <limits> <map>
      <memory> <numbers> <numeric> <optional> <ranges> <set> <span> <stdexcept> <string> <string_view> <tuple>
      <unordered_map> <unordered_set> <utility> <variant> <vector> ${ARGN})
  target_precompile_headers(${target} PRIVATE ${headers})
  target_compile_options(${target} PRIVATE "$<$<CXX_COMPILER_ID:Clang>:SHELL:-Xclang -fno-pch-timestamp>")
  # The precompiled file names its build folder. So a seed keeps ccache from handing it to another clone, and for the
  # objects that use it ccache hashes the .sum file in its place.
  set(stem ${PROJECT_BINARY_DIR}/CMakeFiles/${target}.dir/cmake_pch.hxx)
  string(SHA1 seed ${stem})
  set_source_files_properties(${stem}.cxx PROPERTIES COMPILE_FLAGS -frandom-seed=${seed})
  file(CONFIGURE OUTPUT ${stem}.pch.sum CONTENT "${headers}")
endfunction()
