// Reads what record.py wrote, and the table of layers.
import fs from 'node:fs';
import { gunzipSync } from 'node:zlib';

const folder = new URL('../fixtures/keras/', import.meta.url);
const SUFFIX = '.json.gz';

/** A family and the Keras that recorded it: "core.2". */
export const recordings = fs
  .readdirSync(folder)
  .filter((file) => file.endsWith(SUFFIX))
  .map((file) => file.slice(0, -SUFFIX.length))
  .sort();

export const casesOf = (recording) =>
  JSON.parse(gunzipSync(fs.readFileSync(new URL(recording + SUFFIX, folder)))).cases;

export const caseNamed = (recording, name) => casesOf(recording).find((testCase) => testCase.name === name);

/** As tests/core/read/keras_test.cpp keeps it. */
export function readTable() {
  const lines = fs.readFileSync(new URL('table.gen.tsv', folder), 'utf8').split('\n').filter(Boolean);
  return lines
    .map((line) => line.split('\t'))
    .map(([names, family, kind, limits]) => ({ names: names.split(' '), family, isOp: kind === 'op', limits }));
}
