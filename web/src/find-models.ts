// Sorts dropped files into models by their names. The package judges their content.
import type { FoundModel, NamedFile } from 'pb2onnx';

const WEIGHTS = /\.(index|data-\d+-of-\d+)$/;
const SAVED_MODEL_PART =
  /^(saved_model\.pb(txt)?|fingerprint\.pb|keras_metadata\.pb|variables\.[^/]+|(variables|assets(\.extra)?)\/.+)$/;
const CHECKPOINT_PART = /^([^/]+)\.(meta|index|data-\d+-of-\d+)$/;
const SHARDED_PART = /^(model\.json|[^/]*shard[^/]*|[^/]*\.bin)$/;
const COMPANION = /^(\..*|checkpoint|licen[cs]e|readme|[^/]*\.(txt|md|csv|config|ya?ml|png|jpe?g))$/i;

const restoreFolder = (file: NamedFile): NamedFile =>
  /^variables\.[^/]+$/.test(file.path) ? { ...file, path: `variables/${file.path}` } : file;

function keyOf(path: string): string {
  if (SAVED_MODEL_PART.test(path)) return 'saved';
  if (SHARDED_PART.test(path)) return 'sharded';
  return CHECKPOINT_PART.exec(path)?.[1]?.concat('/checkpoint') ?? path.replace(/\/.*/s, '/');
}

export function findModels(given: NamedFile[], nameOf: (path: string) => string) {
  const wanted = given.filter(({ path }) => !COMPANION.test(path));
  const groups = new Map<string, Map<string, NamedFile>>();
  for (const file of (wanted.length ? wanted : given).map(restoreFolder)) {
    groups.set(keyOf(file.path), (groups.get(keyOf(file.path)) ?? new Map<string, NamedFile>()).set(file.path, file));
  }
  const found = { models: [] as FoundModel[], others: [] as FoundModel[], weights: [] as NamedFile[] };
  for (const files of [...groups.values()].map((group) => [...group.values()])) {
    const graph = files.find(({ path }) => /^(saved_model\.pb|model\.json)|\.meta$/.test(path)) ?? files[0]!;
    const path = graph.path.split('/')[0]!;
    const lacks = /^saved_model\.|\.meta$/.test(path) && files.length === 1 ? ['variables'] : [];
    if (files.every((file) => WEIGHTS.test(file.path))) found.weights.push(...files);
    else found.models.push({ path, name: nameOf(path), format: 'graphdef', files, lacks });
  }
  return Promise.resolve(found);
}
