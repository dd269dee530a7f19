// The page's JavaScript snippet of each sample and fixture runs. It needs no browser.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { pathToFileURL } from 'node:url';
import * as ort from 'onnxruntime-web';
import { convert } from 'pb2onnx';
import { bytesOf, root, scratch } from '../node/support.mjs';
import { importSource } from './source.mjs';

const { snippetsFor } = await importSource('web/src/snippets/snippets.ts');
ort.env.wasm.numThreads = 1;

/** A refused model is cut, as one click in the page would. */
const converted = (source, options) =>
  convert(source, options).catch((error) =>
    error.problems[0].cut ? convert(source, error.problems[0].cut) : Promise.reject(error),
  );

async function runSnippet(t, conversion) {
  const { text } = snippetsFor('model.onnx', conversion).find(({ title }) => title.includes('JavaScript'));
  const folder = scratch({ 'run.mjs': text.replace('onnxruntime-web', import.meta.resolve('onnxruntime-web')) });
  fs.writeFileSync(path.join(folder, 'model.onnx'), await bytesOf(conversion.model));
  for (const { name, data } of conversion.state ?? []) {
    fs.writeFileSync(path.join(folder, `model.onnx.${name}`), await bytesOf(data));
  }
  const log = t.mock.method(console, 'log', () => {});
  process.chdir(folder);
  await import(pathToFileURL(path.join(folder, 'run.mjs'))).finally(() => process.chdir(root));
  assert.equal(log.mock.callCount(), conversion.report.outputs.length);
}

for (const folder of ['examples/models', 'tests/fixtures/formats']) {
  for (const name of fs.readdirSync(path.join(root, folder)).filter((file) => !file.includes('.gen.'))) {
    test(`${folder}/${name}`, async (t) =>
      runSnippet(t, await converted(path.join(root, folder, name), { stateInputs: 'required' })));
  }
}

test('a size that the model does not tell is asked for by name', async (t) => {
  const conversion = await convert(path.join(root, 'examples/models/atrous_segmenter.pb'));
  const [input] = conversion.report.inputs;
  input.exampleShape = [1, null, 32, 3];
  await assert.rejects(runSnippet(t, conversion), { message: `Give a number for: ${input.shape[1]}` });
});
