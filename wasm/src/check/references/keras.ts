// A Keras file, on TensorFlow.js's layers. h5wasm's own interface reads it, and the weights go by order, as in Keras.
import * as tf from '@tensorflow/tfjs-core';
import { type layers, LayersModel, models } from '@tensorflow/tfjs-layers';
import { type Dataset, File, Group, ready } from 'h5wasm';

import { insist } from '../failures.js';
import { forTensorFlowJs, type LayerEntry } from './layers-config.js';
import { referenceOn, writerOf } from './layers-model.js';
import type { OpenReference, OwnFile } from './reference.js';

const SCRATCH = '/tmp/weights.h5';

const isHdf5 = ({ data }: OwnFile): boolean => new TextDecoder().decode(data.subarray(1, 4)) === 'HDF';

const groupAt = (parent: Group, path: string): Group | undefined => {
  const found = parent.get(path);
  return found instanceof Group ? found : undefined;
};

function namesIn(group: Group, attribute: string): string[] {
  const value = group.attrs[attribute]?.value;
  return Array.isArray(value) ? (value as string[]) : [];
}

function assign(layer: layers.Layer, datasets: Dataset[]): void {
  insist(datasets.length === layer.weights.length, `it has other weights for ${layer.name}`);
  tf.tidy(() =>
    layer.setWeights(datasets.map(({ value, shape }) => tf.tensor(Float32Array.from(value as Float32Array), shape!))),
  );
}

/** An .h5 file lists each layer's weights. */
function loadByLayer(model: LayersModel, root: Group): void {
  const groups = namesIn(root, 'layer_names').map((name) => groupAt(root, name)!);
  const stored = groups
    .map((group) => ({ group, datasets: namesIn(group, 'weight_names').map((name) => group.get(name) as Dataset) }))
    .filter(({ datasets }) => datasets.length > 0);
  const wanting = model.layers.filter(({ weights }) => weights.length > 0);
  insist(stored.length === wanting.length, 'it has other layers with weights');
  // TensorFlow.js may list a functional model's layers in another order.
  wanting.forEach((layer, i) =>
    assign(layer, (stored.find(({ group }) => group.path.endsWith(`/${layer.name}`)) ?? stored[i]!).datasets),
  );
}

function datasetsBelow(group: Group | undefined): Dataset[] {
  const vars = group && groupAt(group, 'vars');
  const own = vars?.keys().map((_, i) => vars.get(String(i)) as Dataset) ?? [];
  const parts = group ? ['cell', 'forward_layer', 'backward_layer', 'layer'] : [];
  return own.concat(parts.flatMap((part) => datasetsBelow(groupAt(group!, part))));
}

/** A .keras file names a layer's group after its class. */
function loadByClass(model: LayersModel, entry: LayerEntry, root: Group | undefined): void {
  const counts = new Map<string, number>();
  for (const inner of entry.config.layers as LayerEntry[]) {
    const stem = inner.class_name.replace(/(?<=.)(?=[A-Z][a-z])|(?<=[a-z])(?=[A-Z])/g, '_').toLowerCase();
    const count = counts.get(stem) ?? 0;
    counts.set(stem, count + 1);
    const layer = model.layers.find(({ name }) => name === inner.config.name);
    if (!layer?.weights.length) continue;
    const group = root && groupAt(root, `layers/${stem}${count > 0 ? `_${count}` : ''}`);
    if (layer instanceof LayersModel) loadByClass(layer, inner, group);
    else assign(layer, datasetsBelow(group));
  }
}

export const open: OpenReference = async ({ files, report }) => {
  const weights = files.find(isHdf5);
  insist(weights, 'it has no weights');
  const { FS } = await ready;
  FS.writeFile(SCRATCH, weights.data);
  const file = new File(SCRATCH, 'r');
  try {
    const text =
      weights === files[0] ? (file.attrs.model_config!.value as string) : new TextDecoder().decode(files[0]!.data);
    const entry = forTensorFlowJs(JSON.parse(text), writerOf(undefined, text));
    const model = await models.modelFromJSON({ modelTopology: entry as never });
    if (groupAt(file, 'vars') ?? groupAt(file, 'layers')) loadByClass(model, entry, file);
    else loadByLayer(model, groupAt(file, 'model_weights') ?? file);
    return referenceOn(model, report);
  } finally {
    file.close();
    FS.unlink(SCRATCH);
  }
};
