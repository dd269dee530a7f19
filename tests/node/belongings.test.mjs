// The files of a model, from a path and from a drop. tests/core/read/belongings_test.cpp has the rules themselves.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';

import { convert, findModels } from 'pb2onnx';

import { bytesOf, cli, execute, filesOf, formatFixture, frozenGraph, root, savedModel, scratch } from './support.mjs';

const listOf = (files) => Object.entries(files).map(([name, data]) => ({ path: name, data }));
const modelFrom = async (source) => bytesOf((await convert(source)).model);

test('a folder gives its latest checkpoint, a .meta file its own, and the command says which', async () => {
  const saved = filesOf(formatFixture('switches'));
  const later = Object.entries(saved).filter(([name]) => !name.endsWith('.meta'));
  const folder = scratch({
    ...saved,
    ...Object.fromEntries(later.map(([name, bytes]) => [name.replace('-3', '-1000'), bytes])),
    checkpoint: 'model_checkpoint_path: "/gone/model-1000"\n',
  });
  assert.match((await cli(scratch(), folder)).stderr, /from +model-3\.meta, model-1000\.index, .*\(step 1000\)/);
  const stepOf = async (name) => (await convert(path.join(folder, name))).report.taken.step;
  assert.deepEqual([await stepOf('model-3.meta'), await stepOf('model-3')], ['3', '3']);
  for (const name of ['model-3.index', 'checkpoint']) fs.rmSync(path.join(folder, name));
  assert.equal(await stepOf('model-3.meta'), '1000');
});

test("a SavedModel's graph brings its files under any name, and so does a Hub module's marker", async () => {
  const { 'saved_model.pb': graph, ...others } = filesOf(formatFixture('sharded'));
  const renamed = scratch({ ...others, 'saved_model (1).pb': graph });
  const hub = scratch({ ...others, 'saved_model.pb': graph, 'tfhub_module.pb': Buffer.of(8, 3) });
  const expected = await modelFrom(formatFixture('sharded'));
  assert.deepEqual(await modelFrom(path.join(renamed, 'saved_model (1).pb')), expected);
  assert.deepEqual(await modelFrom(path.join(hub, 'tfhub_module.pb')), expected);
});

test('a folder that cannot be read is passed over, and is named if something is missing', async () => {
  const folder = scratch({ ...filesOf(savedModel), 'private/notes': '' });
  for (const reached of [path.dirname(folder), folder]) fs.chmodSync(reached, 0o755);
  // Root reads everything, so the program gives that up once it has loaded.
  const program = `import { convert, preload } from 'pb2onnx';
    await preload();
    if (process.getuid() === 0) process.setuid(65534);
    console.log(await convert(process.argv[1]).then(({ report }) => report.format, (error) => error.message));`;
  const without = async (name) => {
    fs.chmodSync(path.join(folder, name), 0);
    const { stdout } = await execute(process.execPath, ['--input-type=module', '-e', program, folder], { cwd: root });
    fs.chmodSync(path.join(folder, name), 0o755);
    return stdout;
  };
  assert.equal(await without('private'), 'saved-model\n');
  assert.match(await without('variables'), /Cannot read .*variables: permission denied/);
});

test('findModels sorts a drop, and each model converts', async () => {
  const drop = { ...filesOf(savedModel, 'words/7/'), 'net.pb': fs.readFileSync(frozenGraph), 'README.md': '# Zoo' };
  const { models, weights } = await findModels(
    listOf(drop).map(({ path, data }) => ({ path, data: new Blob([data]) })),
  );
  assert.deepEqual(
    models.map(({ path, name, format, lacks }) => [path, name, format, lacks]),
    [
      ['net.pb', 'net', 'graphdef', []],
      ['words/7/saved_model.pb', 'words', 'saved-model', []],
    ],
  );
  assert.deepEqual(weights, []);
  assert.deepEqual(await modelFrom(models[1].files), await modelFrom(savedModel));
});

test('findModels keeps weights until their graph comes, and later weights replace earlier ones', async () => {
  const right = listOf(filesOf(path.join(savedModel, 'variables')));
  const { weights } = await findModels(listOf(filesOf(formatFixture('state/variables'), 'variables/')));
  assert.equal(weights.length, 2);
  const graph = { path: 'm/saved_model.pb', data: fs.readFileSync(path.join(savedModel, 'saved_model.pb')) };
  assert.deepEqual((await findModels([graph])).models[0].lacks, ['m/variables/variables.index']);
  const [mismatched] = (await findModels([...weights, graph])).models;
  await assert.rejects(convert(mismatched.files), /no value for|saved value/);
  const [mended] = (await findModels([...mismatched.files, ...right])).models;
  assert.deepEqual(await modelFrom(mended.files), await modelFrom(savedModel));
});
