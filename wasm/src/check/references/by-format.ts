// Each format's reference. One is loaded, with its runtime, only when a model of that format is checked.
import type { ReferenceName } from '../formats.js';
import type { OpenReference, RuntimeFiles } from './reference.js';

interface ReferenceModule {
  open: OpenReference<never>;
  /** Fetches what its runtime needs. */
  prepare?: (runtimeFiles: RuntimeFiles) => Promise<void>;
}

export const REFERENCES: Record<ReferenceName, () => Promise<ReferenceModule>> = {
  graph: () => import('./graph.js'),
  graphModel: () => import('./graph-model.js'),
  layersModel: () => import('./layers-model.js'),
  keras: () => import('./keras.js'),
  lite: () => import('./lite.js'),
};
