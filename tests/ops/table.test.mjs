import assert from 'node:assert/strict';
import { createHash } from 'node:crypto';
import fs from 'node:fs';
import { test } from 'node:test';

import { casesFor, docsPath, docsText } from './docs.mjs';
import { families, readTable, recordedDigestOf } from './fixtures.mjs';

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

test('no file of cases has changed since it was recorded', () => {
  const digestOf = (family) =>
    createHash('sha256')
      .update(fs.readFileSync(new URL(`cases/${family}.py`, import.meta.url)))
      .digest('hex');
  const stale = families.filter((family) => digestOf(family) !== recordedDigestOf(family));
  assert.ok(stale.length === 0, `Run: python tests/ops/record.py ${stale.join(' ')}`);
});

test('docs/ops.md is current', async () => {
  assert.equal(fs.readFileSync(docsPath, 'utf8'), await docsText());
});
