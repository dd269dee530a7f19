// From the core's sorting of files, which knows them by number, to `findModels`' result.
import { safeModelName } from './names.js';
import type { FoundModel, FoundModels, ModelFormat, NamedFile } from './types.js';

interface Sorted {
  format: ModelFormat | null;
  files: { index: number; path: string }[];
  lacks: string[];
}

export function foundModels(json: string, given: NamedFile[]): FoundModels {
  const { models, others, weights } = JSON.parse(json) as { models: Sorted[]; others: Sorted[]; weights: number[] };
  const model = ({ format, files, lacks }: Sorted): FoundModel => ({
    path: files[0]!.path,
    name: safeModelName(files[0]!.path),
    format,
    files: files.map(({ index, path }) => ({ path, data: given[index]!.data })),
    lacks,
  });
  return { models: models.map(model), others: others.map(model), weights: weights.map((index) => given[index]!) };
}
