// Python programs that run a converted model, one for each runtime.
import type { Conversion } from 'pb2onnx';
import { feedsOf, literal, type Feed } from './feeds.js';

function array({ type, sizes, value, file }: Feed): string {
  const shape = `[${sizes.join(', ')}]`;
  if (file) return `np.load(${literal(file)})`;
  if (type === 'string') return `np.full(${shape}, ${literal(value ?? '')}, object)`;
  const dtype = type === 'bool' ? 'bool' : `np.${type}`;
  return value ? `np.full(${shape}, ${value}, ${dtype})` : `np.zeros(${shape}, ${dtype})`;
}

/** The imports, and then `inputs`. */
function opening(module: string, fileName: string, conversion: Conversion): string {
  const { feeds, unknown } = feedsOf(fileName, conversion);
  const asking = `# The model does not tell which numbers suit it. Put a number for each None.
given = {${unknown.map((name) => `${literal(name)}: None`).join(', ')}}
assert None not in given.values(), f"Give a number for: {list(given)}"

`;
  const lines = feeds.map(
    (feed) => `    ${literal(feed.name)}: ${array(feed)},${feed.remark && `  # ${feed.remark}`}\n`,
  );
  return `import numpy as np\nimport ${module}\n\n${unknown.length ? asking : ''}inputs = {\n${lines.join('')}}`;
}

const outputNames = ({ report }: Conversion): string =>
  `[${report.outputs.map(({ name }) => literal(name)).join(', ')}]`;

export const onnxRuntime = (
  fileName: string,
  conversion: Conversion,
): string => `${opening('onnxruntime', fileName, conversion)}
session = onnxruntime.InferenceSession(${literal(fileName)})
outputs = session.run(${outputNames(conversion)}, inputs)
print([output.shape for output in outputs])`;

export const openVino = (
  fileName: string,
  conversion: Conversion,
): string => `${opening('openvino', fileName, conversion)}
model = openvino.compile_model(${literal(fileName)}, "CPU")
outputs = model(inputs)
print([outputs[name].shape for name in ${outputNames(conversion)}])`;

export const openCv = (fileName: string, conversion: Conversion): string => `${opening('cv2', fileName, conversion)}
net = cv2.dnn.readNetFromONNX(${literal(fileName)})
for name, value in inputs.items():
    net.setInput(value, name)
outputs = net.forward(${outputNames(conversion)})
print([output.shape for output in outputs])`;
