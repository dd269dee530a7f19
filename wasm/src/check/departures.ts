// Where TensorFlow.js is no witness to what TensorFlow computes. tests/check/departures.test.mjs holds this list
// against the results that were recorded from TensorFlow.
import { type GraphNode, isFloat, withRegions } from './graph.js';

export const words = (text: string): Set<string> => new Set(text.trim().split(/\s+/));

export const RANDOM_OPS = words(`
  Multinomial ParameterizedTruncatedNormal RandomGamma RandomPoissonV2 RandomShuffle RandomStandardNormal RandomUniform
  RandomUniformInt SampleDistortedBoundingBoxV2 TruncatedNormal`);

/** They only move elements, so they are right in any type. */
const MOVING = words(`
  BatchToSpaceND BroadcastTo Case Cast Concat ConcatV2 Const DepthToSpace EnsureShape ExpandDims Fill Gather GatherNd
  GatherV2 HashTableV2 Identity IdentityN If LookupTableFindV2 LookupTableSizeV2 MirrorPad OnesLike Pack Pad PadV2 Rank
  Reshape ReverseSequence ReverseV2 Select SelectV2 Shape ShapeN Size Slice Snapshot SpaceToBatchND SpaceToDepth Split
  SplitV Squeeze StopGradient StridedSlice Tile Transpose Unpack While ZerosLike Equal NotEqual CheckNumerics
  EmptyTensorList TensorListFromTensor TensorListGetItem TensorListLength TensorListPushBack TensorListReserve
  TensorListSetItem TensorListStack TensorArrayV3 TensorArrayGatherV3 TensorArrayReadV3 TensorArrayScatterV3
  TensorArraySizeV3 TensorArrayWriteV3 TensorArrayConcatV3`);

const COMPUTING = words(`
  Abs Acos Acosh Add AddN AddV2 All Any ArgMax ArgMin Asin Asinh Atan Atan2 Atanh AvgPool AvgPool3D BatchMatMul
  BatchMatMulV2 BiasAdd BroadcastArgs Ceil ClipByValue Conv2D Conv2DBackpropInput Conv3D Conv3DBackpropInputV2 Cos Cosh
  CropAndResize Cumprod Cumsum DepthwiseConv2dNative DepthwiseConv2dNativeBackpropInput Dilation2D DivNoNan Einsum Elu
  Erf Erfc Exp Expm1 Floor FloorDiv FloorMod FusedBatchNorm FusedBatchNormV2 FusedBatchNormV3 Greater GreaterEqual
  IsFinite IsInf IsNan LRN LeakyRelu Less LessEqual Log Log1p LogSoftmax LogicalAnd LogicalNot LogicalOr MatMul
  MatrixBandPart Max MaxPool MaxPool3D MaxPoolV2 Maximum Mean Min Minimum Mul Neg NonMaxSuppressionV2
  NonMaxSuppressionV3 OneHot Pow Prod Range RealDiv Reciprocal Relu Relu6 ResizeBilinear ResizeNearestNeighbor Round
  Rsqrt Selu Sigmoid Sign Sin Sinh Softmax Softplus Softsign Sqrt Square SquaredDifference Sub Sum Tan Tanh TopKV2 Where
  AudioSpectrogram DropoutFloor DropoutGreaterEqual DropoutNoise ListDiff Mfcc`);

/** They pick or compare elements, or give floats, so they do not overflow a narrow integer. */
const SELECTING = words(`
  ArgMax ArgMin CropAndResize Greater GreaterEqual Less LessEqual Max MaxPool MaxPool3D MaxPoolV2 Maximum Min Minimum
  OneHot ResizeBilinear ResizeNearestNeighbor`);

/** A change in the last bit of an input can change their result by much. */
const STEPS = words(`
  ArgMax ArgMin Ceil Equal Floor FloorDiv FloorMod Greater GreaterEqual Less LessEqual NonMaxSuppressionV2
  NonMaxSuppressionV3 NotEqual Round Sign TopKV2`);

/** Forms in which an op that is otherwise right departs. */
const CASES: Record<string, (attributes: GraphNode['attributes']) => boolean> = {
  CropAndResize: ({ method }) => method === 'nearest',
  // A label that is summed over within one operand.
  Einsum: ({ equation }) =>
    (String(equation).match(/\w/g) ?? []).some((label, _, all) => all.indexOf(label) === all.lastIndexOf(label)),
  SquaredDifference: ({ T }) => String(T).includes('int'),
};

function departure({ op, types, attributes }: GraphNode): string | undefined {
  if (RANDOM_OPS.has(op)) return `${op} gives other random numbers in each runtime`;
  if (types.some((type) => type.startsWith('complex'))) return `${op} gives complex numbers, which are not compared`;
  if (MOVING.has(op)) return undefined;
  if (!COMPUTING.has(op)) return `TensorFlow.js lacks ${op}, or is not known to compute it as TensorFlow does`;
  const type = String(attributes.T ?? 'float32');
  if (/^(uint|int8|int16)/.test(type) && !SELECTING.has(op)) {
    return `TensorFlow.js has no ${type} arithmetic, which ${op} needs`;
  }
  return CASES[op]?.(attributes) ? `TensorFlow.js does not compute this form of ${op} as TensorFlow does` : undefined;
}

/** Why the reference cannot be trusted with these nodes, if it cannot. */
export function firstDeparture(nodes: GraphNode[]): string | undefined {
  for (const node of withRegions(nodes)) {
    const reason = departure(node);
    if (reason) return reason;
  }
  return undefined;
}

export function isStep(node: GraphNode): boolean {
  const truncates = ({ op, attributes }: GraphNode): boolean =>
    op === 'Cast' && isFloat(String(attributes.SrcT)) && !isFloat(String(attributes.DstT));
  const steps = ({ op, attributes }: GraphNode): boolean => STEPS.has(op) && isFloat(String(attributes.T ?? 'float32'));
  return withRegions([node]).some((inner) => truncates(inner) || steps(inner));
}

/** The reference computes in float32, so a narrower type's rounding counts as a difference. */
export function toleranceFor(nodes: GraphNode[]): number {
  const types = new Set(withRegions(nodes).flatMap((node) => node.types));
  if (types.has('bfloat16')) return 1e-1;
  return types.has('float16') ? 2e-2 : 1e-3;
}
