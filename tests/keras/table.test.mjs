import assert from 'node:assert/strict';
import fs from 'node:fs';
import { test } from 'node:test';

import { docsPath, docsText } from './docs.mjs';
import { casesOf, readTable, recordings } from './fixtures.mjs';

test('every layer and op of the table has a case', () => {
  const converted = recordings.flatMap(casesOf).filter((testCase) => !testCase.refused);
  const tested = new Set(converted.flatMap((testCase) => testCase.names));
  const all = readTable().flatMap(({ names, isOp }) => names.map((name) => (isOp ? `op:${name}` : name)));
  assert.deepEqual(
    all.filter((name) => !tested.has(name)),
    [],
  );
});

test('every file of cases has been recorded from both Keras 2 and Keras 3', () => {
  const sources = fs.readdirSync(new URL('cases', import.meta.url)).filter((file) => file.endsWith('.py'));
  assert.deepEqual(sources.flatMap((file) => [file.replace(/py$/, '2'), file.replace(/py$/, '3')]).sort(), recordings);
});

test('docs/layers.md is current', () => {
  assert.equal(fs.readFileSync(docsPath, 'utf8'), docsText());
});
