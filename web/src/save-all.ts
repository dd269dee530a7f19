// All results as one zip. Loaded on demand, with its library.
import { BlobReader, BlobWriter, ZipWriter } from '@zip.js/zip.js/lib/zip-core-custom.js';
import type { Download } from './job.js';

/** A model refers to its other files by name, so one whose names are taken gets a folder. */
export async function zipOf(results: Download[][]): Promise<Blob> {
  const zip = new ZipWriter(new BlobWriter('application/zip'), { level: 0, useWebWorkers: false });
  const taken = new Set<string>();
  for (const [at, files] of results.entries()) {
    const folder = files.some(({ name }) => taken.has(name.toLowerCase())) ? `${at + 1}/` : '';
    for (const { name, data } of files) {
      taken.add(name.toLowerCase());
      await zip.add(folder + name, new BlobReader(data));
    }
  }
  return zip.close();
}
