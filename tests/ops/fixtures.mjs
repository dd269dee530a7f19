// Reads what record.py wrote.
import fs from 'node:fs';
import { gunzipSync } from 'node:zlib';

const folder = new URL('../fixtures/ops/', import.meta.url);
const SUFFIX = '.json.gz';
const ARRAYS = {
  bool: Uint8Array,
  float32: Float32Array,
  float64: Float64Array,
  int8: Int8Array,
  int16: Int16Array,
  int32: Int32Array,
  int64: BigInt64Array,
  uint8: Uint8Array,
  uint16: Uint16Array,
  uint32: Uint32Array,
  uint64: BigUint64Array,
};

export const families = fs
  .readdirSync(folder)
  .filter((file) => file.endsWith(SUFFIX))
  .map((file) => file.slice(0, -SUFFIX.length))
  .sort();

export const casesOf = (family) => JSON.parse(gunzipSync(fs.readFileSync(new URL(family + SUFFIX, folder)))).cases;

/** The SHA-256 that the family's source had when it was recorded. */
export const recordedDigestOf = (family) => fs.readFileSync(new URL(`${family}.source.sha256`, folder), 'utf8').trim();

export const bytesOf = (text) => new Uint8Array(Buffer.from(text, 'latin1'));

export const elementsOf = ({ type, data }) => (type === 'string' ? data : new ARRAYS[type](bytesOf(data).buffer));

/** The translator table, as tests/core/lower/table_test.cpp keeps it. */
export function readTable() {
  const lines = fs.readFileSync(new URL('table.gen.tsv', folder), 'utf8').split('\n').filter(Boolean);
  const entries = lines.map((line) => line.split('\t')).map(([op, family, limits]) => ({ op, family, limits }));
  // Only the reader of that format writes these, and tests/lite has its cases.
  return entries.filter(({ family }) => family !== 'TensorFlow Lite');
}
