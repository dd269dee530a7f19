// `npm run bench`: times each converter on each model, beside a plain copy of the same bytes.
import { spawnSync } from 'node:child_process';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { parseArgs } from 'node:util';

import { compile } from '../scripts/cmake.mjs';
import { fail, root, run } from '../scripts/common.mjs';
import { condaEnvironment } from '../scripts/toolchain.mjs';
import { describeModel, OWN_NAMES, ownContenders, peer } from './contenders.mjs';
import { tableOf } from './table.mjs';

/** @import { Contender, Model } from './contenders.mjs' */
/** @import { Result } from './table.mjs' */

const USAGE = `usage: npm run bench -- [FLAGS] MODEL...

  --only NAMES         of ${OWN_NAMES.join(',')}; default: all
  --peer NAME=COMMAND  also time a converter that takes tf2onnx's flags, once; may repeat
  --runs N             report the median time and the highest memory of N runs; default: 3
  --size N             stands for unknown sizes, but the batch's, on ONNX Runtime; default: 256
  --no-runtime         do not run the results on ONNX Runtime
  --no-build           use dist/ and the native program as they are
  --native PATH        another native program
  --python PATH        a Python with onnx and onnxruntime; default: one from conda-forge
  --json               print JSON, not a Markdown table`;

function readArguments() {
  try {
    return parseArgs({
      allowPositionals: true,
      options: {
        only: { type: 'string', default: OWN_NAMES.join(',') },
        peer: { type: 'string', multiple: true, default: [] },
        runs: { type: 'string', default: '3' },
        size: { type: 'string', default: '256' },
        'no-runtime': { type: 'boolean' },
        'no-build': { type: 'boolean' },
        native: { type: 'string' },
        python: { type: 'string' },
        json: { type: 'boolean' },
      },
    });
  } catch {
    return fail(USAGE);
  }
}

/** npm runs a script in the checkout, wherever it was called from. @param {string} file */
const resolve = (file) => path.resolve(process.env.INIT_CWD ?? '.', file);

const { values: flags, positionals: sources } = readArguments();
const chosen = flags.only.split(',');
const hasCounts = [flags.runs, flags.size].every((count) => /^[1-9]\d*$/.test(count));
if (sources.length === 0 || !hasCounts || chosen.some((name) => !OWN_NAMES.includes(name))) fail(USAGE);
for (const source of sources) if (!fs.existsSync(resolve(source))) fail(`There is no file or folder ${source}.`);

const nativeProgram = flags.native ? resolve(flags.native) : path.join(root, 'build/native/pb2onnx-native');
const contenders = [
  ...ownContenders(nativeProgram).filter(({ name }) => chosen.includes(name)),
  ...flags.peer.map(peer),
];
const needsWasm = chosen.includes('wasm') || chosen.includes('page') || !chosen.includes('native');
if (!flags['no-build'] && needsWasm) run(process.execPath, ['scripts/build.mjs']);
if (!flags['no-build'] && chosen.includes('native') && !flags.native) await compile('native');
const python = flags.python ?? path.join(await condaEnvironment('runtime'), 'bin/python');

/**
 * @param {string} script
 * @param {string[]} words
 */
function askPython(script, words) {
  const answer = spawnSync(python, [path.join(root, 'bench', script), ...words], { encoding: 'utf8' });
  if (answer.status !== 0) throw new Error(answer.error?.message ?? answer.stderr.trim().split('\n').at(-1));
  return JSON.parse(answer.stdout);
}

/**
 * @param {Contender} contender
 * @param {string[]} command
 * @returns {{ seconds: number, peakBytes: number }}
 */
function timeOnce({ inBrowser }, command) {
  const { status, seconds, peakBytes, messages } = askPython(
    'measure.py',
    inBrowser ? ['--renderer', ...command] : command,
  );
  if (status !== 0) throw new Error(`exit ${status}: ${messages.trim().slice(-300)}`);
  return { seconds: inBrowser ? Number(/ready download: (\d+) ms/.exec(messages)?.[1]) / 1000 : seconds, peakBytes };
}

/** @param {string} folder */
function empty(folder) {
  for (const name of fs.readdirSync(folder)) fs.rmSync(path.join(folder, name), { recursive: true });
}

/**
 * @param {Contender} contender
 * @param {Model} model
 * @param {string} scratch
 * @returns {Partial<Result>}
 */
function measure(contender, model, scratch) {
  const output = path.join(scratch, 'model.onnx');
  /** @type {Partial<Result>} */
  const result = {};
  try {
    const runs = Array.from({ length: contender.isPeer ? 1 : Number(flags.runs) }, () => {
      empty(scratch);
      return timeOnce(contender, contender.command(model, output));
    });
    result.seconds = runs.map(({ seconds }) => seconds).sort((a, b) => a - b)[runs.length >> 1];
    result.peakBytes = Math.max(...runs.map(({ peakBytes }) => peakBytes)) || undefined;
    // Our own converters write the same bytes, so the first one's result stands for them all.
    const isExamined = contender.isPeer || contender === contenders.find(({ converts }) => converts);
    if (isExamined)
      Object.assign(result, askPython('examine.py', flags['no-runtime'] ? [output] : [output, flags.size]));
  } catch (error) {
    result.error = String(error);
    process.exitCode = 1;
  }
  return result;
}

/**
 * @param {string} source
 * @param {string} scratch
 * @returns {Result[]}
 */
function benchmark(source, scratch) {
  const program = needsWasm ? [process.execPath, path.join(root, 'dist/cli.js')] : [nativeProgram];
  const model = describeModel(resolve(source), program, scratch);
  const results = contenders.map((contender) => {
    const result = measure(contender, model, scratch);
    console.error(`${source}, ${contender.name}: ${result.error ?? `${result.seconds?.toFixed(2)} s`}`);
    return { model: source, modelBytes: model.bytes, contender: contender.name, ...result };
  });
  const copySeconds = results.find(({ contender }) => contender === 'copy')?.seconds;
  return results.map((result) => ({
    ...result,
    timesCopy: copySeconds && result.seconds && result.seconds / copySeconds,
  }));
}

const scratch = fs.mkdtempSync(path.join(os.tmpdir(), 'pb2onnx-bench-'));
/** @type {Result[]} */
const results = [];
for (const source of sources) {
  try {
    results.push(...benchmark(source, scratch));
  } catch (error) {
    console.error(String(error));
    process.exitCode = 1;
  }
}
fs.rmSync(scratch, { recursive: true });
const machine = `${os.availableParallelism()} cores of ${os.cpus()[0]?.model}, Node ${process.version}`;
console.log(
  flags.json ? JSON.stringify({ formatVersion: 1, machine, results }, null, 2) : `${machine}\n\n${tableOf(results)}`,
);
