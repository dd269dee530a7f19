// Loads the HDF5 library into the worker, which is a classic one.
import { messageOf, refusal } from '../errors.js';
import type { Hdf5, StartHdf5 } from './types.js';

declare function importScripts(address: string): void;
/** What pb2onnx-hdf5.js defines. */
declare const pb2onnxHdf5: { startHdf5: StartHdf5 } | undefined;

/** A content security policy seldom allows a script from `data:`, where it may allow one from a Blob. */
async function importable(address: string): Promise<string> {
  return address.startsWith('data:') ? URL.createObjectURL(await (await fetch(address)).blob()) : address;
}

export async function startHdf5From(address: string): Promise<Hdf5> {
  try {
    if (typeof pb2onnxHdf5 === 'undefined') importScripts(await importable(address));
    return pb2onnxHdf5!.startHdf5();
  } catch (error) {
    const message = `The reader of HDF5 files cannot be loaded: ${messageOf(error)}.`;
    throw refusal('start-failed', message, 'Check the connection.', error);
  }
}
