// What the user hands over, as models. The package says which files belong together.

import { findModels, modelName } from 'pb2onnx';
import type { FoundModel, NamedFile, Source } from 'pb2onnx';

export interface Model {
  /** The file, folder or address, as the command line would take it. */
  path: string;
  /** The name of the download, without its extension. */
  stem: string;
  /** Whether the host page chose that name. */
  isNamed?: boolean;
  source: Source;
  /** Where the source is a list of files. */
  files?: NamedFile[];
  /** A graph that waits for its weights, or weights that wait for their graph. */
  isPart?: boolean;
  /** Its weights came apart from its graph, and so may be another model's. */
  wasJoined?: boolean;
  /** Further models of its folder, which are converted only on request. */
  others?: Model[];
}

function nameInAddress(address: string): string {
  if (!URL.canParse(address, document.baseURI)) return ''; // the package explains a bad address
  const { pathname } = new URL(address, document.baseURI);
  try {
    return decodeURIComponent(pathname);
  } catch (error) {
    if (error instanceof URIError) return pathname;
    throw error;
  }
}

export const namedFile = (file: File): NamedFile => ({ path: file.webkitRelativePath || file.name, data: file });

export const isAddress = (source: Source): source is string | URL =>
  typeof source === 'string' || source instanceof URL;

/** Files that are one model are known by their graph's file, or else by their folder. */
function modelOfFiles(files: NamedFile[]): Model {
  const graphs = files.map(({ path }) => path).filter((path) => !path.includes('/') && modelName(path) !== path);
  const path =
    graphs.find((name) => modelName(name) === modelName('')) ?? graphs[0] ?? files[0]?.path.split('/')[0] ?? '';
  return { path, stem: modelName(path), source: files, files };
}

/** The one model that a program names. */
export function modelOf(source: Source): Model {
  if (isAddress(source)) {
    const path = URL.canParse(source, document.baseURI) ? new URL(source, document.baseURI).href : String(source);
    return { path, stem: modelName(nameInAddress(path)), source };
  }
  if (source instanceof File) return modelOfFiles([namedFile(source)]);
  if (source instanceof Blob || source instanceof ArrayBuffer || ArrayBuffer.isView(source)) {
    return { path: 'model.pb', stem: 'model', source, files: [{ path: 'model.pb', data: source }] };
  }
  return modelOfFiles([...source].map((file) => (file instanceof File ? namedFile(file) : file)));
}

const foundModel = ({ path, name, files, lacks }: FoundModel): Model => ({
  path,
  stem: name,
  source: files,
  files,
  isPart: lacks.length > 0,
});

const outside = (files: NamedFile[], claimed: NamedFile[]): NamedFile[] => {
  const taken = new Set(claimed.map(({ data }) => data));
  return files.filter(({ data }) => !taken.has(data));
};

const folderOf = (path: string): string => path.slice(0, path.indexOf('/') + 1);

/** The models among files that a user dropped together. Weights that came alone count as one. */
export async function modelsAmong(files: NamedFile[]): Promise<Model[]> {
  const { models, others, weights } = await findModels(files);
  if (weights.length && !models.some(({ format }) => format)) {
    const archives = outside(files, weights).length ? models.map(foundModel) : [];
    return [...archives, { ...modelOfFiles(weights), isPart: true }];
  }
  return models.map((model) => ({
    ...foundModel(model),
    others: others.filter(({ path }) => folderOf(path) === folderOf(model.path)).map(foundModel),
  }));
}

/** The one model that two drops make, if they make one. */
export async function joined(earlier: Model, later: Model): Promise<Model | undefined> {
  if (!earlier.files || !later.files) return undefined;
  const { models } = await findModels([...earlier.files, ...later.files]);
  const [model] = models;
  if (models.length !== 1 || !model?.format) return undefined;
  const takesFrom = (files: NamedFile[]): boolean => outside(files, model.files).length < files.length;
  if (!takesFrom(earlier.files) || !takesFrom(later.files)) return undefined;
  return { ...foundModel(model), wasJoined: true, ...(earlier.isNamed && { stem: earlier.stem, isNamed: true }) };
}
