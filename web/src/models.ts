// Sorts what the user hands over into models. Names only say which files belong together: the package judges content.
import type { NamedFile, Source } from 'pb2onnx';

export interface Model {
  /** The file, folder or address, as the command line would take it. */
  path: string;
  /** The name of the download, without its extension. */
  stem: string;
  source: Source;
  /** Where the source is a list of files. */
  files?: NamedFile[];
}

const WEIGHTS = /\.(index|data-\d+-of-\d+)$/;
const SAVED_GRAPH = /^saved_model\.pb(txt)?$/;
const SAVED_MODEL_PART =
  /^(saved_model\.pb(txt)?|fingerprint\.pb|keras_metadata\.pb|variables\.[^/]+|(variables|assets(\.extra)?)\/.+)$/;
const CHECKPOINT_PART = /^([^/]+)\.(meta|index|data-\d+-of-\d+)$/;
const COMPANION = /^(\..*|checkpoint|licen[cs]e|readme|[^/]*\.(txt|md|csv|config|ya?ml|png|jpe?g))$/i;
const EXTENSIONS = /(\.(pb|pbtxt|meta|ckpt|zip|tar|gz|tgz))+$/i;

function stemOf(path: string): string {
  const telling = path.split(/[/\\]/).filter((part) => part && !SAVED_GRAPH.test(part) && !/^\d+$/.test(part));
  const stem = (telling.at(-1) ?? '').replace(EXTENSIONS, '');
  return stem.replace(/[\p{C}<>:"|?*]/gu, '_').replace(/^\.+/, '') || 'model';
}

function nameInAddress(address: string): string {
  try {
    return decodeURIComponent(new URL(address, document.baseURI).pathname);
  } catch {
    return ''; // the package explains a bad address
  }
}

export const namedFile = (file: File): NamedFile => ({ path: file.webkitRelativePath || file.name, data: file });

/** A SavedModel's weights, picked from inside their folder, have lost its name. */
const restoreFolder = (file: NamedFile): NamedFile =>
  /^variables\.[^/]+$/.test(file.path) ? { ...file, path: `variables/${file.path}` } : file;

function modelOfFiles(files: NamedFile[]): Model {
  const graph = files.find(({ path }) => SAVED_GRAPH.test(path) || /^[^/]+\.meta$/.test(path)) ?? files[0];
  const path = graph?.path.split('/')[0] ?? '';
  return { path, stem: stemOf(path), source: files, files };
}

/** The one model that a program names. */
export function modelOf(source: Source): Model {
  if (typeof source === 'string' || source instanceof URL) {
    const path = String(source);
    return { path, stem: stemOf(nameInAddress(path)), source };
  }
  if (source instanceof File) return modelOfFiles([namedFile(source)]);
  if (source instanceof Blob || source instanceof ArrayBuffer || source instanceof Uint8Array) {
    return { path: 'model.pb', stem: 'model', source };
  }
  return modelOfFiles([...source].map((file) => (file instanceof File ? namedFile(file) : file)));
}

/** The independent models among files that a user dropped together. */
export function modelsAmong(files: NamedFile[]): Model[] {
  const wanted = files.filter(({ path }) => !COMPANION.test(path));
  const groups = new Map<string, NamedFile[]>();
  for (const file of (wanted.length ? wanted : files).map(restoreFolder)) {
    const key = SAVED_MODEL_PART.test(file.path)
      ? 'saved'
      : (CHECKPOINT_PART.exec(file.path)?.[1]?.concat('/checkpoint') ?? file.path.replace(/\/.*/s, '/'));
    const group = groups.get(key) ?? [];
    group.push(file);
    groups.set(key, group);
  }
  return [...groups.values()].map(modelOfFiles);
}

/** The model with its missing weights, if `added` is nothing but weights. */
export function withWeights(model: Model, added: NamedFile[]): Model | undefined {
  const parts = added.filter(({ path }) => !COMPANION.test(path.replace(/.*\//s, '')));
  const graph = model.files?.find(({ path }) => /(^|\/)saved_model\.pb(txt)?$|\.meta$/.test(path)) ?? model.files?.[0];
  if (!graph || !parts.length || !parts.every(({ path }) => WEIGHTS.test(path))) return undefined;
  const folder = graph.path.replace(/[^/]*$/, '');
  const weights = parts
    .map((file) => restoreFolder({ ...file, path: file.path.replace(/.*\//s, '') }))
    .map((file) => ({ ...file, path: folder + file.path }));
  const files = [...new Map([...(model.files ?? []), ...weights].map((file) => [file.path, file])).values()];
  return { ...model, source: files, files };
}
