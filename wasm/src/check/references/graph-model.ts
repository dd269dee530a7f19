// A TensorFlow.js graph model, on TensorFlow.js's own loader.
import { loadGraphModelSync } from '@tensorflow/tfjs-converter';
import * as tf from '@tensorflow/tfjs-core';

import { RANDOM_OPS } from '../departures.js';
import { artifactsOf } from './artifacts.js';
import type { OpenReference } from './reference.js';
import { tensorOf, valuesOf } from './tensors.js';

interface Topology {
  node: { op: string }[];
  library?: { function?: { nodeDef?: { op: string }[] }[] };
}

export const open: OpenReference = ({ files, report }) => {
  const artifacts = artifactsOf(files);
  const { node, library } = artifacts.modelTopology as Topology;
  const nodes = node.concat((library?.function ?? []).flatMap(({ nodeDef = [] }) => nodeDef));
  const random = nodes.find(({ op }) => RANDOM_OPS.has(op));
  const model = loadGraphModelSync(tf.io.fromMemorySync(artifacts));
  const shortName = (tensor: string): string => tensor.replace(/:0$/, '');
  return Promise.resolve({
    standards: report.outputs.map(() => ({
      obstacle: random && `${random.op} gives other random numbers in each runtime`,
    })),
    async run(feeds, wanted) {
      const inputs = Object.fromEntries(feeds.map((feed, i) => [shortName(report.inputs[i]!.tensor), tensorOf(feed)]));
      const names = wanted.map((index) => shortName(report.outputs[index]!.tensor));
      // execute() refuses a graph with control flow, and executeAsync() prints a warning for one without.
      const plain = Promise.resolve().then(() => model.execute(inputs, names));
      const outputs = [await plain.catch(() => model.executeAsync(inputs, names))].flat();
      const values = outputs.map(valuesOf);
      tf.dispose([inputs, outputs]);
      return values;
    },
    dispose: () => model.dispose(),
  });
};
