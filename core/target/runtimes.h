// The runtimes other than the default one, a file each.
#pragma once

#include "target/runtime.h"

namespace pb2onnx {

const Runtime& openvino_runtime();
const Runtime& opencv_runtime();
const Runtime& opencv4_runtime();
const Runtime& tensorrt_runtime();
const Runtime& webgpu_runtime();

// What both versions of OpenCV get wrong.
std::span<const Fault> faults_of_every_opencv();

}  // namespace pb2onnx
