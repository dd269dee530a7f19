target_sources(pb2onnx PRIVATE native/files.cpp)
target_include_directories(pb2onnx PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/native>)
# Parts of ONNX that nothing calls refer to parts that are not built.
target_link_options(pb2onnx INTERFACE $<IF:$<PLATFORM_ID:Darwin>,LINKER:-dead_strip,LINKER:--gc-sections>)

add_executable(pb2onnx-native native/main.cpp)
target_link_libraries(pb2onnx-native PRIVATE pb2onnx)
pb2onnx_own_code(pb2onnx-native)

# The toolchain's compiler needs the toolchain's standard library, which may be newer than the system's.
cmake_path(IS_PREFIX PB2ONNX_TOOLS ${CMAKE_CXX_COMPILER} uses_toolchain_compiler)
if(uses_toolchain_compiler)
  target_link_options(pb2onnx INTERFACE LINKER:-rpath,${PB2ONNX_TOOLS}/lib $<$<PLATFORM_ID:Linux>:-fuse-ld=lld>)
endif()

include(GNUInstallDirs)
include(CMakePackageConfigHelpers)
set(headers ${CMAKE_INSTALL_INCLUDEDIR}/pb2onnx)
set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/pb2onnx)

install(TARGETS pb2onnx pb2onnx_messages pb2onnx_onnx pb2onnx_protobuf EXPORT pb2onnx
        INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR} ${headers})
install(TARGETS pb2onnx-native)
install(FILES core/convert.h core/api/json.h core/api/version.h native/files.h DESTINATION ${headers})
install(DIRECTORY core/api DESTINATION ${headers} FILES_MATCHING PATTERN *.h)
install(FILES core/support/bytes.h DESTINATION ${headers}/support)
install(FILES LICENSE THIRD_PARTY_NOTICES.md DESTINATION ${CMAKE_INSTALL_DOCDIR})
install(EXPORT pb2onnx NAMESPACE pb2onnx:: FILE pb2onnxConfig.cmake DESTINATION ${package_folder})
write_basic_package_version_file(pb2onnxConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/pb2onnxConfigVersion.cmake DESTINATION ${package_folder})
