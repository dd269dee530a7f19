// Files as the core sees them, whatever holds their bytes.
import { refusal } from './errors.js';
import type { NamedFile, Progress, Source } from './types.js';

/** The core cannot wait, so reading is synchronous. */
export interface Bytes {
  readonly size: number;
  /** The same bytes, in a browser. A slice of it needs no copy. */
  readonly blob?: Blob;
  /** Fills all of `out`, or throws. */
  read(offset: number, out: Uint8Array): void;
}

export interface ModelFile<Data = Bytes> {
  path: string;
  data: Data;
}

/** Keeps a stream that may not fit in memory: in a temporary file, or in a Blob. */
export type Store<Data> = (stream: ReadableStream<Uint8Array>) => Promise<Data>;

export interface Watcher {
  onProgress?: (progress: Progress) => void;
  signal?: AbortSignal;
}

export function memoryBytes(bytes: Uint8Array): Bytes {
  return { size: bytes.length, read: (offset, out) => out.set(bytes.subarray(offset, offset + out.length)) };
}

export function readRange(data: Bytes, offset: number, size: number): Uint8Array<ArrayBuffer> {
  const out = new Uint8Array(Math.max(0, Math.min(size, data.size - offset)));
  data.read(offset, out);
  return out;
}

/** Ends early where the data does. */
export function rangeOf(data: Bytes, start: number, wanted: number): Bytes {
  const size = Math.max(0, Math.min(wanted, data.size - start));
  return {
    size,
    get blob() {
      return data.blob?.slice(start, start + size);
    },
    read: (offset, out) => data.read(start + offset, out),
  };
}

export function* piecesOf(data: Bytes, pieceSize = 256 * 1024): Generator<Uint8Array<ArrayBuffer>> {
  for (let at = 0; at < data.size; at += pieceSize) yield readRange(data, at, pieceSize);
}

export function streamOf(pieces: Iterable<Uint8Array<ArrayBuffer>>): ReadableStream<Uint8Array<ArrayBuffer>> {
  const iterator = pieces[Symbol.iterator]();
  return new ReadableStream({
    pull(controller) {
      const next = iterator.next();
      if (next.done) controller.close();
      else controller.enqueue(next.value);
    },
  });
}

/** Passes a stream on, and tells the size of each piece. An error thrown by `onPiece` ends the stream. */
export function counted(
  stream: ReadableStream<Uint8Array>,
  onPiece: (size: number) => void,
): ReadableStream<Uint8Array> {
  return stream.pipeThrough(
    new TransformStream<Uint8Array, Uint8Array>({
      transform(piece, controller) {
        onPiece(piece.length);
        controller.enqueue(piece);
      },
    }),
  );
}

/** Forward slashes, and no empty or `.` steps. The result only ever names a file to the core, never on a disk. */
export function cleanPath(path: string): string {
  return path
    .split(/[\\/]/)
    .filter((step) => step !== '' && step !== '.')
    .join('/');
}

/** What file managers leave in folders and archives. Some of it is named like a model's files. */
export function isLitter(path: string): boolean {
  return /(^|\/)(__MACOSX\/|\.git\/|\._[^/]*$|\.DS_Store$|Thumbs\.db$)/.test(path);
}

function isData(value: unknown): value is NamedFile['data'] {
  return value instanceof Blob || ArrayBuffer.isView(value) || value instanceof ArrayBuffer;
}

function namedFile(item: unknown): NamedFile {
  if (isData(item)) {
    const { webkitRelativePath, name } = item as Partial<File>;
    return { path: cleanPath(webkitRelativePath || name || 'model'), data: item };
  }
  const { path, data } = (item ?? {}) as Partial<NamedFile>;
  if (typeof path === 'string' && isData(data)) return { path: cleanPath(path), data };
  throw refusal('invalid-source', 'A model must be given as a file, a Blob, bytes, an address, or a list of files.');
}

export function namedFiles(source: Exclude<Source, string | URL>): NamedFile[] {
  if (isData(source) || !(Symbol.iterator in Object(source))) return [namedFile(source)];
  return Array.from(source, namedFile).filter((file) => !isLitter(file.path));
}
