// Opens HDF5 files with h5wasm. The library sees each as a file whose reads go to the user's, so none is copied.
import type { Metadata } from 'h5wasm';
import createLibrary, { type Library } from 'h5wasm-core';

import type { Bytes } from '../files.js';
import type { Hdf5 } from './types.js';

const MOST_DECODED_BYTES = 256 * 1024 * 1024;
const WIDEST_NUMBER = 8;
const LARGEST_ATTRIBUTE = 64 * 1024 * 1024;

/** As much of Emscripten's file system as a file with other reads needs. */
interface FileNode {
  usedBytes: number;
  stream_ops: { read(stream: unknown, heap: Int8Array, at: number, size: number, position: number): number };
}

/** The host's own failure to read, on its way through the library. */
class ReadFailure extends Error {}

const nameOf = (path: string): string => path.slice(path.lastIndexOf('/') + 1);

class Hdf5Files implements Hdf5 {
  private readonly ids = new Map<Bytes, bigint>();
  /** The core asks for the attributes of a file's root at each step of choosing a model. */
  private readonly roots = new Map<Bytes, string>();
  /** The children of the groups below those that were listed, by file and path. One walk is quicker than many. */
  private readonly below = new Map<string, string[]>();
  /** Asking for an object's kind costs as much as opening it, and layers name their weights alike. */
  private readonly datasetNames = new Set<string>();
  private readonly decoded = new Map<string, Uint8Array>();
  private decodedSize = 0;
  private mounted = 0;
  /** With its bytes, where those may be one number. */
  private lastRead?: { position: number; bytes?: Uint8Array };

  constructor(
    private readonly library: Library,
    private readonly complaints: string[],
  ) {}

  describe(file: Bytes, path: string): string {
    const dataset = this.datasetNames.has(nameOf(path)) && this.attempt(() => this.datasetAt(file, path));
    return this.answer(() => dataset || this.objectAt(file, path));
  }

  attributes(file: Bytes, path: string): string {
    const known = path === '/' ? this.roots.get(file) : undefined;
    const text = known ?? this.answer(() => ({ attributes: this.attributesAt(this.open(file), path) }));
    if (path === '/') this.roots.set(file, text);
    return text;
  }

  read(file: Bytes, path: string, offset: number, out: Uint8Array): boolean {
    const bytes = this.attempt(() => this.decode(this.open(file), path));
    if (bytes) out.set(bytes.subarray(offset, offset + out.length));
    return bytes !== undefined;
  }

  private answer(work: () => object): string {
    return JSON.stringify(this.attempt(work) ?? { error: this.complaints.at(-1) ?? 'it cannot be decoded' });
  }

  private attempt<Result>(work: () => Result): Result | undefined {
    this.complaints.length = 0;
    try {
      return work();
    } catch (error) {
      if (error instanceof ReadFailure) throw error.cause;
      return undefined;
    }
  }

  private open(file: Bytes): bigint {
    const id = this.ids.get(file) ?? this.library.open(this.mount(file), this.library.H5F_ACC_RDONLY, false, -1, -1);
    if (id < 0) throw new Error('The file cannot be opened.');
    this.ids.set(file, id);
    return id;
  }

  private mount(file: Bytes): string {
    const { FS } = this.library;
    const name = `/tmp/${this.mounted++}`;
    FS.writeFile(name, '');
    const node = FS.lookupPath(name, {}).node as unknown as FileNode;
    node.usedBytes = file.size;
    node.stream_ops = {
      ...node.stream_ops,
      read: (_, heap, at, wanted, position) => {
        const size = Math.max(0, Math.min(wanted, file.size - position));
        const out = new Uint8Array(heap.buffer, at, size);
        try {
          file.read(position, out);
        } catch (cause) {
          throw new ReadFailure('', { cause });
        }
        this.lastRead = { position, bytes: size <= WIDEST_NUMBER ? out.slice() : undefined };
        return size;
      },
    };
    return name;
  }

  private objectAt(file: Bytes, path: string): object {
    const { library } = this;
    const id = this.open(file);
    const children = this.below.get(`${id}${path}`);
    if (children) return { children };
    const kind = path === '/' ? library.H5G_GROUP : library.get_type(id, path);
    if (kind === library.H5G_DATASET) return this.datasetAt(file, path);
    if (kind !== library.H5G_GROUP) return {};
    return { children: path === '/' ? library.get_names(id, path, false) : this.listBelow(id, path) };
  }

  private datasetAt(file: Bytes, path: string): object {
    const metadata = this.library.get_dataset_metadata(this.open(file), path);
    this.datasetNames.add(nameOf(path));
    const type = this.typeOf(metadata);
    const offset = type === 'other' ? undefined : this.offsetOf(file, path, metadata);
    return { type, shape: metadata.shape ?? [0], offset };
  }

  private listBelow(id: bigint, path: string): string[] {
    const groups = new Map([[path, [] as string[]]]);
    for (const name of this.library.get_names(id, path, true)) {
      const whole = `${path}/${name}`;
      const parent = whole.slice(0, whole.lastIndexOf('/'));
      if (!groups.has(parent)) groups.set(parent, []);
      groups.get(parent)!.push(whole.slice(parent.length + 1));
    }
    for (const [group, children] of groups) this.below.set(`${id}${group}`, children);
    return groups.get(path)!;
  }

  private attributesAt(id: bigint, path: string): object {
    return Object.fromEntries(
      this.library.get_attribute_names(id, path).map((name) => [name, this.texts(id, path, name)]),
    );
  }

  private typeOf({ type, size, signed }: Metadata): string {
    const { H5T_FLOAT, H5T_INTEGER } = this.library.H5T_class_t;
    if (type === H5T_FLOAT.value) return `float${8 * size}`;
    return type === H5T_INTEGER.value ? `${signed ? '' : 'u'}int${8 * size}` : 'other';
  }

  /** Keras writes UTF-8 into strings that are marked as ASCII, which h5wasm's own decoding would spoil. */
  private texts(id: bigint, path: string, name: string): string[] | undefined {
    const { library } = this;
    const { type, size, vlen, total_size: count } = library.get_attribute_metadata(id, path, name);
    if (type !== library.H5T_class_t.H5T_STRING.value || size * count > LARGEST_ATTRIBUTE) return undefined;
    const bytes = this.filled(size * count, (address) => library.get_attribute_data(id, path, name, address));
    if (vlen) return Array.from(new Uint32Array(bytes.buffer), (address) => library.UTF8ToString(address));
    const decoder = new TextDecoder();
    return Array.from({ length: count }, (_, i) => {
      const padded = bytes.subarray(i * size, (i + 1) * size);
      return decoder.decode(padded.subarray(0, padded.findLastIndex(Boolean) + 1));
    });
  }

  /**
   * h5wasm has no call for a dataset's address. So this asks for the last element, and sees where the library reads. It
   * reads just that element only from a dataset that lies in one piece, and the others then lie before it.
   */
  private offsetOf(file: Bytes, path: string, metadata: Metadata): number | undefined {
    const { shape, size, total_size: count } = metadata;
    if (!shape || count === 0 || metadata.chunks || metadata.virtual_sources || !metadata.littleEndian)
      return undefined;
    const ones = shape.length > 0 ? shape.map(() => 1n) : null;
    const last = shape.map((length) => BigInt(length - 1));
    const before = this.lastRead;
    const element = this.filled(size, (address) =>
      this.library.get_dataset_data(this.open(file), path, ones, last, ones, address),
    );
    const read = this.lastRead;
    if (read === before || read?.bytes?.length !== size || read.bytes.some((byte, i) => byte !== element[i]))
      return undefined;
    return read.position >= (count - 1) * size ? read.position - (count - 1) * size : undefined;
  }

  /** A dataset that is compressed or in pieces is decoded whole, and the core reads it a part at a time. */
  private decode(id: bigint, path: string): Uint8Array {
    const key = `${id}${path}`;
    let bytes = this.decoded.get(key);
    if (bytes) return bytes;
    const { size, total_size: count } = this.library.get_dataset_metadata(id, path);
    bytes = this.filled(size * count, (address) => this.library.get_dataset_data(id, path, null, null, null, address));
    if (this.decodedSize > MOST_DECODED_BYTES) {
      this.decoded.clear();
      this.decodedSize = 0;
    }
    this.decoded.set(key, bytes);
    this.decodedSize += bytes.length;
    return bytes;
  }

  private filled(size: number, fill: (address: bigint) => number): Uint8Array {
    const address = size < this.library.MAXIMUM_MEMORY ? this.library._malloc(size) : 0;
    try {
      if (address === 0 || fill(BigInt(address)) < 0) throw new Error('The data cannot be read.');
      return this.library.HEAPU8.slice(address, address + size);
    } finally {
      this.library._free(address);
    }
  }
}

export async function startHdf5(): Promise<Hdf5> {
  const complaints: string[] = [];
  // The library prints a stack of calls, as "#001: FILE line 5 in FUNCTION(): CAUSE". The last has the first cause.
  const printErr = (line: string): unknown => complaints.push(...(/\(\): (.+)/.exec(line)?.slice(1) ?? []));
  return new Hdf5Files(await createLibrary({ printErr }), complaints);
}
