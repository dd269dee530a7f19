// A TensorFlow.js layers model, on TensorFlow.js's own layers.
import * as tf from '@tensorflow/tfjs-core';
import {
  type layers,
  type LayersModel,
  loadLayersModel,
  model as modelOf,
  type SymbolicTensor,
} from '@tensorflow/tfjs-layers';

import { insist } from '../failures.js';
import type { Report, TensorInfo } from '../../types.js';
import { artifactsOf } from './artifacts.js';
import { type Config, forTensorFlowJs, type Writer } from './layers-config.js';
import type { OpenReference, Reference } from './reference.js';
import { tensorOf, valuesOf } from './tensors.js';

export function writerOf(version: unknown, text: string): Writer {
  if (typeof version !== 'string') return text.includes('"batch_shape"') ? 'keras3' : 'keras2';
  return version.startsWith('tfjs') ? 'tfjs' : version.startsWith('3.') ? 'keras3' : 'keras2';
}

/** The model's own output, or that of one of its layers which is called once. */
function tensorFor(model: LayersModel, { name, tensor }: TensorInfo): SymbolicTensor | undefined {
  const [, layerName, index = 0] = /^(.*?)(?::(\d+))?$/s.exec(tensor)!;
  const layer = model.layers.find((one) => one.name === layerName);
  if (layer?.inboundNodes.length === 1) return [layer.output].flat()[Number(index)];
  // The tensor of an inner model has that model's name before its own.
  const own = model.outputs.filter(({ sourceLayer }) => sourceLayer.name === name);
  return own.length === 1 && tensor.startsWith(`${name}/`) ? own[0] : undefined;
}

/** Only a layer that has been built tells which axis is the last. */
function normalisesLastAxes(layer: layers.Layer): boolean {
  const { layers: members = [], layer: wrapped } = layer as { layers?: layers.Layer[]; layer?: layers.Layer };
  if (layer.getClassName() !== 'BatchNormalization') return members.concat(wrapped ?? []).every(normalisesLastAxes);
  return [-1, layer.inputSpec[0]!.ndim! - 1].includes(layer.getConfig().axis as number);
}

export function referenceOn(model: LayersModel, report: Report): Reference {
  insist(normalisesLastAxes(model), 'its BatchNormalization is right only along the last axis');
  const order = model.inputs.map((input) => report.inputs.findIndex(({ tensor }) => tensor === input.sourceLayer.name));
  insist(order.length === report.inputs.length && !order.includes(-1), "it can feed only the model's own inputs");
  const outputs = report.outputs.map((output) => tensorFor(model, output));
  return {
    standards: outputs.map((output) => ({ obstacle: output ? undefined : 'TensorFlow.js cannot give this tensor' })),
    run: (feeds, wanted) => {
      const cut = modelOf({ inputs: model.inputs, outputs: wanted.map((index) => outputs[index]!) });
      const inputs = order.map((index) => tensorOf(feeds[index]!));
      const results = [cut.predictOnBatch(inputs)].flat();
      const values = results.map(valuesOf);
      tf.dispose([inputs, results]);
      return values;
    },
    dispose: () => void model.dispose(),
  };
}

export const open: OpenReference = async ({ files, report }) => {
  const artifacts = artifactsOf(files);
  const topology = artifacts.modelTopology as Config;
  const writer = writerOf(topology.keras_version, JSON.stringify(topology));
  const modelTopology = forTensorFlowJs(topology.model_config ?? topology, writer);
  const { weightSpecs, weightData } = artifacts;
  return referenceOn(await loadLayersModel(tf.io.fromMemory({ modelTopology, weightSpecs, weightData })), report);
};
