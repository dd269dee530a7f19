import type { Target } from 'pb2onnx';

export const DEFAULT_TARGET: Target = 'onnxruntime';

export const TARGETS: Record<Target, string> = {
  onnxruntime: 'ONNX Runtime',
  webgpu: 'WebGPU',
  openvino: 'OpenVINO',
  opencv: 'OpenCV 5',
  opencv4: 'OpenCV 4',
  tensorrt: 'TensorRT',
};
