// What the engine needs of the HDF5 library, which is a script of its own and is loaded only when the core asks for it.
import type { Bytes } from '../files.js';

/** The other side of core/read/keras/hdf5_source.h. */
export interface Hdf5 {
  describe(file: Bytes, path: string): string;
  attributes(file: Bytes, path: string): string;
  /** False where the library cannot decode the dataset. */
  read(file: Bytes, path: string, offset: number, out: Uint8Array): boolean;
}

/** Gives a fresh instance, so that a damaged file spoils no job on other files. */
export type StartHdf5 = () => Promise<Hdf5>;
