import { loadEngine } from '../node/engine.js';

const USAGE = `Converts a TensorFlow model to ONNX.

  pb2onnx MODEL [FLAGS]           writes MODEL's name with .onnx in the current folder
  pb2onnx inspect MODEL [--json]  shows its signatures, inputs, outputs, ops and problems

MODEL is a frozen graph (.pb or .pbtxt), a SavedModel, a checkpoint, a TensorFlow Lite,
TensorFlow.js or Keras model, a .zip, .tar.gz or .gz of one, or an http(s) address. It may also
follow --graphdef, --input, --saved-model, --checkpoint, --tflite, --tfjs or --keras. Lists are
separated by commas.

Output
  -o, --output FILE           the ONNX file, or - for standard output
  --target RUNTIME            onnxruntime (default), openvino, opencv, opencv4, tensorrt or webgpu
  --metadata KEY=VALUE        store a licence, an author or labels in the model (may be repeated)
  --opset N                   8 to 23 (default 18, or later if the model needs it)
  --weights TYPE              float16 or int8: a half or a quarter of the size, slightly other results
  --large_model               write the weights beside the model, as happens unasked past 2 GB
  --report FILE               save the log of rewrites as JSON
  -v, --verbose               print the log of rewrites
  -q, --quiet                 print only warnings and errors

Which graph
  --model PATH                one of several models in a folder or archive
  --tag TAGS                  a SavedModel's tags (default serve)
  --signature_def NAME        its signature (default serving_default)
  --concrete_function N       that trace of its __call__, in place of a signature
  --inputs NAMES              any tensors, with shapes if you like: 'x:0[batch,-1,-1,3]'
  --outputs NAMES             any tensors
  --set NAME=VALUE            freeze an input, such as keep_prob=1.0 (may be repeated)
  --use_default NAMES         freeze these PlaceholderWithDefault nodes
  --ignore_default NAMES      keep these as inputs

Inputs and outputs
  --size NAME=N               fix an unknown size in all inputs, such as batch=1
  --input-type NAME=TYPE      take another type at an input, such as image=float32
  --rename-inputs NAMES       new names, in order
  --rename-outputs NAMES
  --use-graph-names           name a SavedModel's ends after its tensors, not its signature
  --dequantize                give a quantised TensorFlow Lite model as float32
  --inputs-as-nchw NAMES      take these images with channels first
  --outputs-as-nchw NAMES
  --state-inputs required     give state inputs no defaults, and save their values as .npy files

Ops and rewrites
  --custom-ops OP[:DOMAIN]    pass these ops through untranslated
  --extra_opset DOMAIN:N      declare further domains
  --continue_on_error         pass every unsupported op through, with a warning
  --skip-rewrites RULES       leave out these rewrites (see below), or all

Checking
  --check                     compare the result with the original graph, run by TensorFlow.js
  --check-input NAME=FILE     take this input from a .npy file (may be repeated)
  --check-size NAME=N,M       the values of an unknown size in the two runs

Exits with 0 when a model was written, 1 when it was refused, 2 for wrong usage, and 3 when
--check finds a difference.
`;

interface Rule {
  name: string;
  sentence: string;
  canBeSkipped: boolean;
}

export async function help(): Promise<string> {
  const rules = (JSON.parse(await loadEngine().rules()) as Rule[]).filter(({ canBeSkipped }) => canBeSkipped);
  const width = Math.max(...rules.map(({ name }) => name.length));
  const lines = rules.map(({ name, sentence }) => `  ${name.padEnd(width)}  ${sentence}\n`);
  return `${USAGE}\nRewrites that can be skipped\n${lines.join('')}`;
}
