// What docs/architecture.md says of the tree holds.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { fileURLToPath } from 'node:url';

const root = fileURLToPath(new URL('../..', import.meta.url));
const read = (file) => fs.readFileSync(path.join(root, file), 'utf8');

function sourcesIn(folder, pattern) {
  const names = fs.readdirSync(path.join(root, folder), { recursive: true }).filter((name) => pattern.test(name));
  assert.ok(names.length > 0, `${folder} has no sources`);
  return names.map((name) => ({ name: name.split(path.sep).join('/'), text: read(path.join(folder, name)) }));
}

const captures = (text, pattern) => [...text.matchAll(pattern)].map(([, capture]) => capture);
const core = sourcesIn('core', /\.(h|cpp|inc)$/);

// A room may include itself and the rooms of earlier floors. The files at the top of core/ are the room ".".
const FLOORS = [['support'], ['api'], ['ir'], ['target'], ['read', 'lower', 'passes', 'export'], ['ends'], ['.']];
const roomOf = (file) => (file.includes('/') ? file.split('/')[0] : '.');
const floorOf = (room) => FLOORS.findIndex((rooms) => rooms.includes(room));

test("the core's includes point one way", () => {
  const files = new Set(core.map(({ name }) => name));
  const against = core.flatMap(({ name, text }) => {
    assert.notEqual(floorOf(roomOf(name)), -1, `${name} is in no room`);
    return captures(text, /^#include "(.+)"/gm)
      .filter((included) => files.has(included) || included.startsWith('..'))
      .filter((included) => roomOf(included) !== roomOf(name))
      .filter((included) => included.startsWith('..') || floorOf(roomOf(included)) >= floorOf(roomOf(name)))
      .map((included) => `${name} includes ${included}`);
  });
  assert.deepEqual(against, []);
});

test('the package imports nothing of the page', () => {
  const against = sourcesIn('wasm/src', /\.ts$/).filter(({ text }) => /from '[./]+\/web\//.test(text));
  assert.deepEqual(
    against.map(({ name }) => name),
    [],
  );
});

test('the passes and the export name no runtime', () => {
  const naming = core
    .filter(({ name }) => ['passes', 'export'].includes(roomOf(name)))
    .filter(({ text }) => /onnx[ _]?runtime|opencv|openvino|tensorrt|webgpu|webnn|\bort\b/i.test(text));
  assert.deepEqual(
    naming.map(({ name }) => name),
    [],
  );
});

const rules = captures(read('core/api/rules.cpp'), /^ +\{"(\w+)",/gm).sort();

test('the table of rules has each rule that the core names, and no other', () => {
  const named = core.flatMap(({ text }) => captures(text, /(?:\bTopic(?: \w+)?|\.topic = )\{"(\w+)"\}/g));
  assert.deepEqual([...new Set(named)].sort(), rules);
});

test('docs/rewrites.md has each rule of the table, and no other', () => {
  const docs = read('docs/rewrites.md');
  assert.deepEqual(
    rules.filter((rule) => !docs.includes(`\`${rule}\``)),
    [],
  );
  const rowsOfRules = captures(docs, /^\| Rule \|.*\n((?:\|.*\n)+)/gm).join('');
  const listed = captures(rowsOfRules, /^\|([^|]*)/gm).flatMap((cell) => captures(cell, /`(\w+)`/g));
  assert.deepEqual(
    listed.filter((name) => !rules.includes(name)),
    [],
  );
});
