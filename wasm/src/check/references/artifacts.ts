// The files of a TensorFlow.js model, graph or layers.
import * as tf from '@tensorflow/tfjs-core';

import { insist } from '../failures.js';
import type { OwnFile } from './reference.js';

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
