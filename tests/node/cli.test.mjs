import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';

import { version } from 'pb2onnx';

import {
  assertComputesSample,
  cli,
  cliScript,
  execute,
  filesOf,
  frozenGraph,
  node,
  placeholder,
  refusedGraph,
  root,
  runModel,
  savedModel,
  scaledRelu,
  scratch,
  succeed,
} from './support.mjs';

const read = (folder, name) => fs.readFileSync(path.join(folder, name));

async function reportOf(source, ...flags) {
  const folder = scratch({ 'graph.pbtxt': scaledRelu });
  const { status, stderr } = await cli(folder, source, '--output', 'out.onnx', '--report', 'report.json', ...flags);
  assert.equal(status, 0, stderr);
  return { ...JSON.parse(read(folder, 'report.json')), folder, stderr };
}

test('with only a model, it finds the ends and names the output', async () => {
  const folder = scratch();
  const { status, stderr } = await cli(folder, frozenGraph);
  assert.equal(status, 0, stderr);
  assert.match(stderr, /Wrote atrous_segmenter\.onnx.*input +image:0.*output +probabilities:0/s);
  await assertComputesSample(read(folder, 'atrous_segmenter.onnx'), frozenGraph);

  assert.equal((await cli(folder, '-q', path.join(savedModel, 'saved_model.pb'))).stderr, '');
  assert.deepEqual(fs.readdirSync(folder), ['atrous_segmenter.onnx', 'keyword_spotter.onnx']);
});

test("tf2onnx's flags choose, shape and rename the ends", async () => {
  const flags = ['--inputs', 'x:0[3,2],scale:0[]', '--outputs', 'scaled:0,y:0', '--opset', '13'];
  const report = await reportOf(
    '--graphdef=graph.pbtxt',
    ...flags,
    '--rename-inputs',
    'a,b',
    '--rename_outputs',
    'c,d',
  );
  assert.equal(report.opset, 13);
  const ends = [...report.inputs, ...report.outputs].map(({ name, shape }) => `${name}[${shape}]`);
  assert.deepEqual(ends, ['a[3,2]', 'b[]', 'c[3,2]', 'd[3,2]']);
});

test('--set freezes an input', async () => {
  const { folder } = await reportOf('graph.pbtxt', '--set', 'scale=-2.5');
  const results = await runModel(read(folder, 'out.onnx'), { 'x:0': { shape: [1, 2], data: [1, -2] } });
  assert.deepEqual(results['y:0'].data, [0, 5]);
});

test('--inputs-as-nchw and --outputs-as-nchw leave no Transpose', async () => {
  const report = await reportOf(frozenGraph, '--inputs-as-nchw', 'image:0', '--outputs-as-nchw', 'probabilities:0');
  assert.equal(report.inputs[0].shape[1], 3);
  assert.equal(report.after.ops.Transpose, undefined);
});

test('--skip-rewrites leaves a rule out, and -v prints the log', async () => {
  const isDilated = ({ rule, kind }) => rule === 'dilated_conv' && kind === 'applied';
  const usual = await reportOf(frozenGraph, '-v');
  assert.ok(usual.stderr.includes(usual.rewrites.find(isDilated).message));
  const skipped = await reportOf(frozenGraph, '--skip-rewrites', 'dilated_conv');
  assert.ok(!skipped.rewrites.some(isDilated));
  await assertComputesSample(read(skipped.folder, 'out.onnx'), frozenGraph);
});

test('--large_model writes the weights beside the model', async () => {
  const { folder } = await reportOf(
    `--saved-model=${savedModel}`,
    '--tag',
    'serve',
    '--signature_def',
    'serving_default',
    '--large_model',
  );
  const externalData = [{ path: 'out.onnx.data', data: read(folder, 'out.onnx.data') }];
  await assertComputesSample(read(folder, 'out.onnx'), savedModel, { externalData });
});

test('an unknown op passes only with --custom-ops or --continue_on_error', async () => {
  const folder = scratch({ 'graph.pbtxt': placeholder('x', 1) + node('y', 'AcmeWarp', 'x') });
  assert.equal((await cli(folder, 'graph.pbtxt')).status, 1);
  for (const flags of [['--custom-ops', 'AcmeWarp:com.acme', '--extra_opset', 'com.acme:2'], ['--continue_on_error']]) {
    const { status, stderr } = await cli(folder, 'graph.pbtxt', ...flags);
    assert.equal(status, 0, stderr);
    assert.match(stderr, /warning: .*AcmeWarp/);
    assert.equal(read(folder, 'graph.onnx').includes('com.acme'), flags.length > 1);
  }
});

test('a refusal lists every unsupported op, with its count and a node', async () => {
  const graph =
    placeholder('x', 1) + node('a', 'AcmeWarp', 'x') + node('b', 'AcmeWarp', 'a') + node('c', 'AcmeBend', 'b');
  const { stderr } = await cli(scratch({ 'graph.pbtxt': graph }), 'graph.pbtxt');
  assert.match(stderr, /AcmeWarp.*2 nodes, such as a/);
  assert.match(stderr, /AcmeBend.*node c/);
});

test('a refusal prints flags that convert the rest, and leaves the output whole', async () => {
  const folder = scratch({ 'out.onnx': 'old' });
  const refused = await cli(folder, refusedGraph, '-o', 'out.onnx');
  assert.equal(refused.status, 1);
  assert.match(refused.stderr, /PyFunc/);
  assert.deepEqual(filesOf(folder), { 'out.onnx': Buffer.from('old') });

  const [, flags] = /rest of the graph: (.*)/.exec(refused.stderr);
  await succeed('sh', ['-c', `"$@" ${flags}`, 'sh', process.execPath, cliScript, refusedGraph, '-o', 'out.onnx'], {
    cwd: folder,
  });
  await assertComputesSample(read(folder, 'out.onnx'), refusedGraph);
});

test('a full disk leaves the output whole', async () => {
  const folder = scratch({ 'out.onnx': 'old' });
  const limited = ['-c', 'ulimit -f 1; exec "$@"', 'sh', process.execPath, cliScript, savedModel, '-o', 'out.onnx'];
  const { status, stderr } = await execute('sh', limited, { cwd: folder });
  assert.equal(status, 1);
  assert.match(stderr, /Cannot write out\.onnx.*disk space/s);
  assert.deepEqual(filesOf(folder), { 'out.onnx': Buffer.from('old') });
});

test('it never writes over the model, and writes nothing where the report cannot be saved', async () => {
  const folder = scratch({ 'graph.pbtxt': scaledRelu, 'taken/file': '' });
  const before = filesOf(folder);
  assert.match((await cli(folder, 'graph.pbtxt', '-o', './graph.pbtxt')).stderr, /model itself/);
  assert.match((await cli(folder, 'graph.pbtxt', '--report', 'taken')).stderr, /Cannot write taken/);
  assert.deepEqual(filesOf(folder), before);
});

test('it reads from a pipe, and writes through a link', async () => {
  const folder = scratch({ 'real.onnx': 'old' });
  fs.symlinkSync('real.onnx', path.join(folder, 'link.onnx'));
  const script = 'cat "$1" | "$2" "$3" /dev/stdin -o link.onnx';
  await succeed('sh', ['-c', script, 'sh', frozenGraph, process.execPath, cliScript], { cwd: folder });
  await assertComputesSample(read(folder, 'real.onnx'), frozenGraph);
});

test("a model's names cannot drive the terminal", async () => {
  const folder = scratch({ 'graph.pbtxt': placeholder('x', 1) + node('y\\033[2J\\nerror', 'AcmeWarp', 'x') });
  for (const words of [['graph.pbtxt'], ['inspect', 'graph.pbtxt'], ['graph.pbtxt', '-v', '--continue_on_error']]) {
    const { stdout, stderr } = await cli(folder, ...words);
    assert.ok((stdout + stderr).includes('[2J'));
    assert.ok(!(stdout + stderr).includes('\x1b'));
  }
});

test('inspect shows signatures and ends, as text or as JSON', async () => {
  const folder = scratch();
  assert.match((await cli(folder, 'inspect', savedModel)).stdout, /Signature serving_default\n +input +mfcc +float32/);
  assert.equal(JSON.parse((await cli(folder, 'inspect', '--json', savedModel)).stdout).format, 'saved-model');
  assert.deepEqual(fs.readdirSync(folder), []);
});

test('wrong usage gets one line and exit 2', async () => {
  const cases = [
    [[], /Name a model/],
    [['a.pb', 'b.onnx'], /--output/],
    [['a.pb', '--opsett', '13'], /--opsett/],
    [['a.pb', '--opset'], /--opset/],
    [['a.pb', '--opset', 'new'], /whole number/],
    [['a.pb', '--inputs', 'x[1,2.5]'], /shape of x/],
    [['a.pb', '--set', 'x'], /NAME=VALUE/],
    [['a.pb', '--state-inputs', 'yes'], /required/],
    [['--keras', 'a.h5', '--tflite', 'a.tflite'], /one model/],
  ];
  for (const [words, expected] of cases) {
    const { status, stderr } = await cli(scratch(), ...words);
    assert.equal(status, 2, stderr);
    assert.match(stderr, expected);
    assert.equal(stderr.trim().split('\n').length, 1, stderr);
  }
});

test('a flag that changes nothing here gets a note', async () => {
  assert.match((await reportOf('graph.pbtxt', '--fold_const')).stderr, /^note: --fold_const is ignored/);
});

test('--help lists the rewrites that --skip-rewrites takes, and another name is refused', async () => {
  const listed = (await cli(root, '--help')).stdout.split('Rewrites that can be skipped\n')[1].match(/(?<=^ {2})\w+/gm);
  assert.ok(listed.includes('layout') && !listed.includes('opset'));
  assert.equal((await cli(scratch(), frozenGraph, '--skip-rewrites', listed.join())).status, 0);
  const { status, stderr } = await cli(scratch(), frozenGraph, '--skip-rewrites', 'layuot');
  assert.equal(status, 1);
  assert.match(stderr, /Did you mean layout\?/);
});

test('--version, and a manual that has every flag of --help', async () => {
  assert.equal((await cli(root, '--version')).stdout, `${version}\n`);
  const manual = read(root, 'docs/command-line.md').toString();
  const flags = (await cli(root, '--help')).stdout.match(/--[a-z][\w-]+/g);
  assert.ok(flags.length > 20);
  assert.deepEqual(
    flags.filter((flag) => !manual.includes(flag)),
    [],
  );
});
