// How closely an output of a TensorFlow Lite model must agree. Each integer layer rounds, Lite's own sets of kernels
// round in different ways, and the differences add up; docs/check.md has the figures.
import { isFloat, sizeOf } from '../graph.js';
import type { LiteFile } from './lite-file.js';
import type { Standard } from './reference.js';

const [DEQUANTIZE, LOGISTIC, RESHAPE, SOFTMAX, TANH] = [6, 14, 22, 25, 28];
/** CONV_2D, DEPTHWISE_CONV_2D, FULLY_CONNECTED, TRANSPOSE_CONV and BATCH_MATMUL. */
const LAYERS: unknown[] = [3, 4, 9, 67, 126];
/** Their steps are far finer than those of their input. */
const STEEP: unknown[] = [LOGISTIC, SOFTMAX, TANH];
/** ARG_MAX, ARG_MIN, TOPK_V2 and the suppressions. */
const CHOICES: unknown[] = [56, 79, 48, 120, 121, 'TFLite_Detection_PostProcess'];
const STEEPNESS = 4;
const OUTLIERS = 0.02;
const CHOICE_OUTLIERS = 0.1;
/** With fewer, the share of them that differ says nothing. */
const FEWEST_CHOICES = 4096;
/** For floats that come of rounded numbers, and that have no levels of their own. */
const LOOSE_TOLERANCE = 0.2;

/** What has happened on the way to a tensor. */
interface History {
  /** The most layers on any path that round their input or their result. */
  layers: number;
  isRounded: boolean;
  isSteep: boolean;
  /** Of its own levels, or of those that it was just made from. */
  step: number;
  /** It follows from a choice among numbers that may be all but equal. */
  followsChoice: boolean;
}

function histories({ tensors, operators }: LiteFile): History[] {
  const all = tensors.map(({ scale }) => ({
    layers: 0,
    isRounded: false,
    isSteep: false,
    step: scale,
    followsChoice: false,
  }));
  for (const { code, inputs, outputs } of operators) {
    const before = inputs.map((index) => all[index]!);
    const roundsInLayer = LAYERS.includes(code) && inputs.some((index) => tensors[index]!.scale);
    const isAnyRounded = before.some(({ isRounded }) => isRounded);
    for (const index of outputs) {
      const { scale } = tensors[index]!;
      all[index] = {
        layers: Math.max(0, ...before.map(({ layers }) => layers)) + Number(roundsInLayer),
        isRounded: roundsInLayer || scale > 0 || isAnyRounded,
        isSteep: STEEP.includes(code) || (!roundsInLayer && before.some(({ isSteep }) => isSteep)),
        step: code === DEQUANTIZE ? before[0]!.step : scale,
        followsChoice:
          (CHOICES.includes(code) && isAnyRounded) ||
          code === 'MaxPoolingWithArgmax2D' ||
          before.some(({ followsChoice }) => followsChoice),
      };
    }
  }
  return all;
}

export function standardsOf(file: LiteFile): (tensor: number) => Standard {
  const all = histories(file);
  const writers = new Map(file.operators.flatMap((operator) => operator.outputs.map((index) => [index, operator])));
  return (tensor) => {
    const { layers, isRounded, isSteep, step, followsChoice } = all[tensor]!;
    const { type, shape } = file.tensors[tensor]!;
    const writer = writers.get(tensor);
    if (!writer || (writer.code === RESHAPE && writers.has(writer.inputs[1] ?? -1)))
      return { obstacle: 'LiteRT.js leaves an output blank that is an input, a constant or a computed reshape' };
    if (followsChoice && isRounded && sizeOf(shape) < FEWEST_CHOICES)
      return { obstacle: 'rounding changes which of near ties it picks; name the scores before that as an output' };
    if (followsChoice)
      return { outliers: CHOICE_OUTLIERS, ...(isRounded && isFloat(type) && { tolerance: LOOSE_TOLERANCE }) };
    if (!isRounded) return {};
    if (!step) return { outliers: OUTLIERS, ...(isFloat(type) && { tolerance: LOOSE_TOLERANCE }) };
    const levels = Math.ceil(1 + 2 * Math.sqrt(layers)) * (isSteep && layers ? STEEPNESS : 1);
    return { slack: isFloat(type) ? levels * step : levels, outliers: OUTLIERS };
  };
}
