// A TensorFlow.js graph model, on TensorFlow.js's own loader.
import { loadGraphModelSync } from '@tensorflow/tfjs-converter';
import * as tf from '@tensorflow/tfjs-core';

import { RANDOM_OPS } from '../departures.js';
import { insist } from '../failures.js';
import type { OpenReference, OwnFile } from './reference.js';
import { tensorOf, valuesOf } from './tensors.js';

interface Topology {
  node: { op: string }[];
  library?: { function?: { nodeDef?: { op: string }[] }[] };
}

const nameOf = (path: string): string => path.slice(path.lastIndexOf('/') + 1);

/** The model's JSON with its shards, as TensorFlow.js's own handlers give it to a loader. */
export function artifactsOf([main, ...shards]: OwnFile[]): tf.io.ModelArtifacts {
  const json = JSON.parse(new TextDecoder().decode(main!.data)) as tf.io.ModelJSON;
  const manifest = json.weightsManifest ?? [];
  const buffers = manifest
    .flatMap(({ paths }) => paths)
    .map((path) => {
      const shard =
        shards.find((file) => `/${file.path}`.endsWith(`/${path}`)) ??
        shards.find((file) => nameOf(file.path) === nameOf(path));
      insist(shard, `${path} is not among the files`);
      return shard.data.slice().buffer;
    });
  const weights = tf.io.CompositeArrayBuffer.join(buffers);
  return tf.io.getModelArtifactsForJSONSync(json, tf.io.getWeightSpecs(manifest), weights);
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
      const outputs = [await model.executeAsync(inputs, names)].flat();
      const values = outputs.map(valuesOf);
      tf.dispose([inputs, outputs]);
      return values;
    },
    dispose: () => model.dispose(),
  });
};
