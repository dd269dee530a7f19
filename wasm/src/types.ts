/** One file of a model that has several, such as a SavedModel's folder. */
export interface NamedFile {
  /** Relative to the model's folder or its parent, with forward slashes. */
  path: string;
  data: Blob | ArrayBuffer | Uint8Array;
}

/** A model. A string is a URL in a browser; in Node it is a path, unless it starts with http(s)://. */
export type Source = Blob | ArrayBuffer | Uint8Array | URL | string | Iterable<File | NamedFile>;

/** One model among files that came together. */
export interface FoundModel {
  /** Of its main file, such as `mnist/saved_model.pb`. */
  path: string;
  /** A name for the result, without an extension, such as `mnist`. It is safe as a file name. */
  name: string;
  /** null for an archive, which `convert` opens; and for a file that is no model, where `convert` says what it is. */
  format: ModelFormat | null;
  /** A source for `convert` and `inspect`. Weights that came apart from their graph have been given their path. */
  files: NamedFile[];
  /** The paths of files that it needs and that are not there. More may show once these have come. */
  lacks: string[];
}

export interface FoundModels {
  /**
   * A folder gives the model that `convert` would take from it, or each of those that tie. Of a series of versions or
   * steps, only the newest is here. Files that are plainly no model, such as a README, are here only if nothing else is.
   */
  models: FoundModel[];
  /** The models that a folder holds beside those, such as the checkpoint that a frozen graph was made from. */
  others: FoundModel[];
  /** Weights that no model here claims. Hand them in again with the graph, when it comes. */
  weights: NamedFile[];
}

/**
 * Sizes of an input. -1 or null leaves one unknown; so does a name such as `batch`, by which the model then calls it.
 * Sizes with one name are equal, in all inputs.
 */
export type GivenShape = readonly (number | string | null)[];

/** A runtime to write the model for. `opencv` is OpenCV 5, and `webgpu` is ONNX Runtime Web's WebGPU provider. */
export type Target = 'onnxruntime' | 'openvino' | 'opencv' | 'opencv4' | 'tensorrt' | 'webgpu';

export type WeightType = 'float32' | 'float16' | 'int8';

/** A value for a frozen input. Text is read as the input's type. */
export type GivenValue = number | boolean | string | readonly GivenValue[];

export type Stage = 'download' | 'unpack' | 'read' | 'translate' | 'rewrite' | 'check' | 'write';

export interface Progress {
  stage: Stage;
  /** Bytes, in the stages that move bytes. `total` is 0 where it is not known. */
  done: number;
  total: number;
}

/** Options that say which graph to read. */
export interface ReadOptions {
  /** The model's path inside a folder or archive that holds several. */
  model?: string;
  /** A SavedModel's tags. Default: `serve`. */
  tags?: readonly string[];
  /**
   * A SavedModel's signature, or a traced function of one that has none. Default: `serving_default`, or the only one
   * that computes from its inputs; of functions, `__call__`.
   */
  signature?: string;
  /** Which trace of a SavedModel's `__call__` to convert, counted from 0, in place of a signature. */
  concreteFunction?: number;
  /** Names, or names with shapes (null keeps the declared one). Any tensor of the graph may be an input. */
  inputs?: readonly string[] | Readonly<Record<string, GivenShape | null>>;
  outputs?: readonly string[];
  /** Inputs to freeze at a value, such as `{ keep_prob: 1 }`. */
  set?: Readonly<Record<string, GivenValue>>;
  /** PlaceholderWithDefault nodes to freeze at their default. */
  useDefault?: readonly string[];
  /** PlaceholderWithDefault nodes to keep as inputs. */
  ignoreDefault?: readonly string[];
  /** Name a SavedModel's ends after its tensors and not after the signature's keys. */
  useGraphNames?: boolean;
  /** Give a quantised TensorFlow Lite model as a float32 one, its ends included. */
  dequantize?: boolean;
  onProgress?: (progress: Progress) => void;
  signal?: AbortSignal;
}

/** A stream of Node's own kind, such as `fs.createWriteStream` and an HTTP response. */
export interface NodeWritable {
  write(piece: Uint8Array): boolean;
  end(): unknown;
  once(event: 'error', listener: () => void): unknown;
}

export interface ConvertOptions extends ReadOptions {
  /**
   * Where the model is to run. It is then right there, and on ONNX Runtime too; or it is refused with the code
   * `target`. `webgpu` never refuses, and warns of what stays on the CPU. Default: `onnxruntime`.
   */
  target?: Target;
  /** Unknown sizes to fix in all inputs, by the names that the inputs' shapes show, such as `{ batch: 1 }`. */
  sizes?: Readonly<Record<string, number>>;
  /** Other types to take at inputs, by the inputs' names, such as `{ image: 'float32' }`. Values are not scaled. */
  inputTypes?: Readonly<Record<string, string>>;
  /** Stored in the model's `metadata_props`, such as `{ license: 'MIT' }`. */
  metadata?: Readonly<Record<string, string>>;
  /** 8 to 23. Default: 18, or the lowest after it that can express the model. */
  opset?: number;
  /** New names, in the order of the inputs. */
  renameInputs?: readonly string[];
  renameOutputs?: readonly string[];
  inputsAsNchw?: readonly string[];
  outputsAsNchw?: readonly string[];
  /** TensorFlow ops to pass through untranslated, each with its domain (null for the default one). */
  customOps?: Readonly<Record<string, string | null>>;
  /** Further domains to declare, with their versions. */
  extraOpsets?: Readonly<Record<string, number>>;
  /** Pass every unsupported op through in a custom domain, with a warning. */
  continueOnError?: boolean;
  /**
   * How the layers' float32 weights are stored: `float16` about halves the file, and `int8` about quarters it. The
   * ends and the arithmetic stay float32, and the results move a little. Default: `float32`, which changes nothing.
   */
  weights?: WeightType;
  /** Write the weights as external data whatever their size. Past 2 GB that happens unasked. */
  largeModel?: boolean;
  /** The path, from the model's folder, by which it refers to its external data. Default: the output's name with `.data`. */
  externalDataName?: string;
  /** `required` gives state inputs no defaults, and returns the saved values as `state`. Default: `optional`. */
  stateInputs?: 'optional' | 'required';
  /** Optional rewrites to leave out, by the `rule` of their log entries; `all` leaves out every one. */
  skipRewrites?: readonly string[];
  /** false keeps only the warnings, which is quicker for a very large graph. Default: true. */
  log?: boolean;
  /** Where to stream the model: a path in Node, or a stream. The result then has no `model`. */
  output?: string | WritableStream<Uint8Array> | NodeWritable;
}

/** A fixed size, or the name of one that is known only at run time. */
export type Size = number | string;

export interface TensorInfo {
  name: string;
  /** NumPy's name for the type, such as `float32`; or `string`, `bfloat16`. */
  type: string;
  /** null where even the rank is unknown. */
  shape: Size[] | null;
  /** The tensor's name in TensorFlow's graph. */
  tensor: string;
  /**
   * Of an input that stands for what TensorFlow's model decoded or parsed itself. The caller now does that, as the
   * warning with the rule `decoded_input` says.
   */
  decoded?: 'image' | 'wav' | 'example';
  /**
   * Of an input of known rank: sizes with which the model runs, if all inputs have theirs. null is a size that the
   * user must give; `shape` has its name.
   */
  exampleShape?: (number | null)[];
  /** Of an input that not any number suits, such as a sample rate or `keep_prob`: a value for all its elements. */
  exampleValue?: number;
}

/** Options to lay over the present ones. `set` adds to what is set already; the others replace. */
export interface OptionsPatch {
  outputs?: string[];
  set?: Record<string, string>;
  opset?: number;
}

/** Another way to convert the model, to be offered as one click. */
export interface Suggestion {
  /**
   * `outputs`: a runner-up to the outputs that were guessed. `switches`: freezes the inputs that only switch dropout or
   * batch statistics, at their values for inference. `opset`: one that can express the model.
   */
  kind: 'outputs' | 'switches' | 'opset';
  /** A few words for a button, such as "Take Softmax:0 as the output". They name no flag. */
  message: string;
  options: OptionsPatch;
}

/** A variable that the model assigns: feed each call's `output` to the next call's `input`. */
export interface StateInfo {
  variable: string;
  input: string;
  output: string;
}

/** A node as the log shows it. Equal names among `inputs` and `outputs` are one edge. */
export interface LoggedNode {
  op: string;
  name: string;
  /** Constants are left out. */
  inputs: string[];
  outputs: string[];
}

export interface LogEntry {
  /** A stable name, such as `dilated_conv`. */
  rule: string;
  /** The rule's name for people, such as "Dilated convolutions". */
  title: string;
  kind: 'applied' | 'declined' | 'warning';
  message: string;
  /** The TensorFlow nodes that it came from. */
  origins: string[];
  removed: LoggedNode[];
  added: LoggedNode[];
}

export interface GraphSummary {
  nodes: number;
  bytes: number;
  ops: Record<string, number>;
}

/** A weight that the option `weights` concerns. */
export interface StoredWeight {
  /** Of the first layer that uses it. */
  name: string;
  shape: number[];
  /** `float32` where it would overflow; `float16` also where `int8` was asked for and would be too coarse. */
  storedAs: WeightType;
  /** The most by which one of its numbers has changed. */
  largestError: number;
  /** The largest magnitude among its numbers, to judge that by. */
  largestValue: number;
}

export type ModelFormat =
  | 'graphdef'
  | 'text-graphdef'
  | 'saved-model'
  | 'checkpoint'
  | 'tflite'
  | 'keras'
  | 'keras-h5'
  | 'tfjs-graph'
  | 'tfjs-layers';

/** Which of the given files a model was read from. */
export interface Taken {
  /** Paths inside the folder or archive, or else file names. The main file is first. */
  files: string[];
  /** The training step of a checkpoint's weights, such as `"1000"` for `model-1000.index`. */
  step: string | null;
  /** The number that names a SavedModel's folder, such as `"3"` for `export/3/`. */
  version: string | null;
}

/** Whether the file should run, as it is, on a runtime that it was not written for. */
export interface TargetVerdict {
  target: Target;
  /** The runtime's name for people, such as "OpenCV 5". */
  title: string;
  /** For `webgpu`: whether it all stays on the GPU. */
  runs: boolean;
  /** Where it does not: up to three causes, as sentences. Converting for that target mends them, or says what would. */
  reasons: string[];
}

export interface Report {
  formatVersion: 1;
  /** pb2onnx's version. */
  version: string;
  format: ModelFormat;
  /** Absent in a report that an earlier version stored. */
  taken?: Taken;
  opset: number;
  /** Older reports lack this and the next. */
  target?: Target;
  /** One for each of the other targets. */
  otherTargets?: TargetVerdict[];
  /** The SavedModel's signature that was converted, and all that it has. Without any, its traced functions. */
  signature: string | null;
  signatures: string[];
  inputs: TensorInfo[];
  outputs: TensorInfo[];
  state: StateInfo[];
  /** Neither the file nor the options name the outputs, and there was a choice. Older reports lack this and the next. */
  outputsGuessed?: boolean;
  /** A warning gives the reason for each kind. */
  suggestions?: Suggestion[];
  /** Only with the option `weights`. Weights that are too small to matter are left out. */
  weights?: StoredWeight[];
  before: GraphSummary;
  after: GraphSummary;
  /** Applied and declined rewrites, in order. */
  rewrites: LogEntry[];
  warnings: LogEntry[];
  /** Milliseconds for each stage. */
  timings: Record<string, number>;
}

export interface NamedBlob {
  name: string;
  data: Blob;
}

export interface Conversion {
  /** Absent where `output` was given. */
  model?: Blob;
  /** The weights of a large model, to be saved beside it under this name. Written there where `output` is a path. */
  externalData?: NamedBlob;
  /** With `stateInputs: 'required'`: a `.npy` file for each state input. Where `output` is a path, they are written beside it, with its name and a dot before theirs. */
  state?: NamedBlob[];
  report: Report;
}

/** Ends that leave the unsupported ops out of the graph, keep its weights, and are proved to convert. */
export interface Cut {
  inputs: string[];
  outputs: string[];
}

export interface Problem {
  /** A stable name, such as `unsupported-op` or `missing-variables`. */
  code: string;
  message: string;
  node?: string;
  op?: string;
  /** What to do next. */
  hint?: string;
  /** How many nodes have this problem; `node` is one of them. */
  count?: number;
  /** Mends all the problems of a refusal, and is on the first of them. */
  cut?: Cut;
  /** Options that are worth a try. */
  suggestions?: Suggestion[];
  /** What may be chosen instead: values for `model` or `signature`, as the message says. */
  choices?: string[];
}

export interface SignatureInfo {
  name: string;
  inputs: TensorInfo[];
  outputs: TensorInfo[];
}

export interface Inspection {
  format: ModelFormat;
  taken: Taken;
  /** The tag sets of a SavedModel's graphs. */
  tagSets: string[][];
  signatures: SignatureInfo[];
  inputs: TensorInfo[];
  /** The named outputs, or the likely ones. */
  outputs: TensorInfo[];
  outputsGuessed: boolean;
  suggestions: Suggestion[];
  /** How often each op stands between the inputs and the outputs. */
  ops: Record<string, number>;
  /** Every tensor that could be named as an input or output, inside calls too. */
  tensors: string[];
  /** What `convert` would refuse, with these options. */
  problems: Problem[];
}
