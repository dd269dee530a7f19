import assert from 'node:assert/strict';
import fs from 'node:fs';
import { test } from 'node:test';

import { casesFor, docsPath, docsText } from './docs.mjs';
import { families, readTable } from './fixtures.mjs';

test('every op of the translator table has a case', () => {
  const untested = readTable().filter(({ op }) => casesFor(op).length === 0);
  assert.deepEqual(
    untested.map(({ op }) => op),
    [],
  );
});

test('every file of cases has been recorded', () => {
  const sources = fs.readdirSync(new URL('cases', import.meta.url)).filter((file) => file.endsWith('.py'));
  assert.deepEqual(sources.map((file) => file.slice(0, -'.py'.length)).sort(), families);
});

test('docs/ops.md is current', async () => {
  assert.equal(fs.readFileSync(docsPath, 'utf8'), await docsText());
});
