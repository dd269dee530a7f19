// Programs that run a converted model on the runtime that it was written for, with its own names and shapes.
import type { Conversion, Target } from 'pb2onnx';
import { quoted } from '../shell.js';
import { onnxRuntimeWeb } from './javascript.js';
import { onnxRuntime, openCv, openVino } from './python.js';

type Writer = (fileName: string, conversion: Conversion) => string;

/** trtexec takes a name with a colon in single quotes of its own. */
function tensorRt(fileName: string, { report }: Conversion): string {
  const shapes = report.inputs
    .filter(({ shape }) => shape?.some((size) => typeof size === 'string'))
    .map(
      ({ name, shape, exampleShape }) =>
        `'${name}':${shape!.map((size, axis) => exampleShape?.[axis] ?? size).join('x')}`,
    );
  const flags = [`--onnx=${fileName}`, `--saveEngine=${fileName.replace(/\.onnx$/, '')}.engine`];
  const given = shapes.join();
  // Double quotes keep the single ones readable, where nothing else in them means anything to a shell.
  const inQuotes = /["$`\\!]/.test(given) ? quoted(given) : `"${given}"`;
  return ['trtexec', ...flags.map(quoted), ...(given ? [`--shapes=${inQuotes}`] : [])].join(' ');
}

const WRITERS: Record<Target, Record<string, Writer>> = {
  onnxruntime: { 'Run it in Python': onnxRuntime, 'Run it in JavaScript': onnxRuntimeWeb },
  webgpu: { 'Run it in JavaScript, on WebGPU': onnxRuntimeWeb },
  openvino: { 'Run it in Python, on OpenVINO': openVino },
  opencv: { 'Run it in Python, on OpenCV': openCv },
  opencv4: { 'Run it in Python, on OpenCV': openCv },
  tensorrt: { 'Build and time an engine with TensorRT': tensorRt },
};

export const snippetsFor = (fileName: string, conversion: Conversion): { title: string; text: string }[] =>
  Object.entries(WRITERS[conversion.report.target ?? 'onnxruntime']).map(([title, write]) => ({
    title,
    text: write(fileName, conversion),
  }));
