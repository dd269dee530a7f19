// Each format's reference. One is loaded, with its runtime, only when a model of that format is checked.
import type { ReferenceName } from '../formats.js';
import type { OpenReference } from './reference.js';

export const REFERENCES: Record<ReferenceName, () => Promise<{ open: OpenReference<never> }>> = {
  graph: () => import('./graph.js'),
  graphModel: () => import('./graph-model.js'),
  layersModel: () => import('./layers-model.js'),
  keras: () => import('./keras.js'),
};
