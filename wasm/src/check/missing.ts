import { type ConversionError, messageOf, refusal } from '../errors.js';

export function missingRuntimes(cause: unknown): ConversionError {
  const packages = 'onnxruntime-web @tensorflow/tfjs-core @tensorflow/tfjs-converter @tensorflow/tfjs-backend-cpu';
  const message = `The check needs ONNX Runtime Web and TensorFlow.js, which did not load: ${messageOf(cause)}.`;
  return refusal('missing-runtimes', message, `Install them beside pb2onnx: npm install ${packages}`, cause);
}
