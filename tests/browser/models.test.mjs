// How the page sorts dropped files into models. It needs no browser.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { importSource } from './source.mjs';

const { modelsAmong, withWeights } = await importSource('web/src/models.ts');

const named = (paths) => paths.map((path) => ({ path, data: new Uint8Array() }));
const pathsOf = (model) => model.files.map(({ path }) => path);
const sorted = (...paths) => modelsAmong(named(paths)).map((model) => [model.stem, ...pathsOf(model)]);

test('each graph, archive and folder is a model, and what comes with them is not', () => {
  assert.deepEqual(sorted('a.pb', 'labels.txt', 'b.tar.gz', 'c/1/saved_model.pb', 'c/notes.txt', '.DS_Store'), [
    ['a', 'a.pb'],
    ['b', 'b.tar.gz'],
    ['c', 'c/1/saved_model.pb', 'c/notes.txt'],
  ]);
});

test('a lone file reaches the converter whatever its name', () => {
  assert.deepEqual(sorted('graph.txt'), [['graph.txt', 'graph.txt']]);
});

test("a SavedModel's loose parts are one model", () => {
  assert.deepEqual(sorted('fingerprint.pb', 'variables.index', 'assets/words.txt', 'saved_model.pb'), [
    ['model', 'fingerprint.pb', 'variables/variables.index', 'assets/words.txt', 'saved_model.pb'],
  ]);
});

test("a checkpoint's files go together by their prefix", () => {
  assert.deepEqual(sorted('checkpoint', 'a.ckpt.index', 'b.meta', 'a.ckpt.meta', 'a.ckpt.data-00000-of-00001'), [
    ['a', 'a.ckpt.index', 'a.ckpt.meta', 'a.ckpt.data-00000-of-00001'],
    ['b', 'b.meta'],
  ]);
});

test("a download's name has no character that hides or breaks it", () => {
  assert.equal(sorted('..a\u202eb:c.pb')[0][0], 'a_b_c');
});

test('weights join the graph that lacks them, and another model does not', () => {
  const [model] = modelsAmong(named(['net/1/saved_model.pb']));
  assert.deepEqual(pathsOf(withWeights(model, named(['variables/variables.index', 'variables/.DS_Store']))), [
    'net/1/saved_model.pb',
    'net/1/variables/variables.index',
  ]);
  assert.equal(withWeights(model, named(['other/saved_model.pb', 'other/variables/variables.index'])), undefined);
});
