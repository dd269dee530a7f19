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
import { writeGrowthInputs } from './growth.mjs';
import { tableOf } from './table.mjs';

/** @import { Contender, Model } from './contenders.mjs' */
/** @import { Result } from './table.mjs' */

const USAGE = `usage: npm run bench -- [FLAGS] MODEL...

  --growth             add inputs whose cost is apt to grow too fast, each at two sizes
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
        growth: { type: 'boolean' },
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
if ((sources.length === 0 && !flags.growth) || !hasCounts || chosen.some((name) => !OWN_NAMES.includes(name)))
  fail(USAGE);
for (const source of sources) if (!fs.existsSync(resolve(source))) fail(`There is no file or folder ${source}.`);

const nativeProgram = flags.native ? resolve(flags.native) : path.join(root, 'build/native/pb2onnx-native');
const contenders = [
  ...ownContenders(nativeProgram).filter(({ name }) => chosen.includes(name)),
  ...flags.peer.map(peer),
];
if (!flags['no-build']) run(process.execPath, ['scripts/build.mjs']);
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
  fs.rmSync(folder, { recursive: true, force: true });
  fs.mkdirSync(folder);
}

/** @param {string} scratch @param {number} index of the contender */
const outputOf = (scratch, index) => path.join(scratch, String(index), 'model.onnx');

/**
 * The contenders take turns, so that a busy machine slows them alike.
 * @param {Model} model
 * @param {string} scratch
 * @returns {Partial<Result>[]}
 */
function race(model, scratch) {
  /** @type {{ runs: ReturnType<typeof timeOnce>[], error?: string }[]} */
  const records = contenders.map(() => ({ runs: [] }));
  for (let turn = 0; turn < Number(flags.runs); turn++) {
    for (const [index, contender] of contenders.entries()) {
      const record = records[index];
      if (!record || record.error || (contender.isPeer && turn > 0)) continue;
      const output = outputOf(scratch, index);
      try {
        empty(path.dirname(output));
        record.runs.push(timeOnce(contender, contender.command(model, output)));
      } catch (error) {
        record.error = String(error);
        process.exitCode = 1;
      }
      // A run is quicker where it can reuse the memory that cached another's output, so all get that chance.
      const isLastRun = contender.isPeer || turn === Number(flags.runs) - 1;
      if (!isLastRun || !isExamined(contender)) empty(path.dirname(output));
    }
  }
  return records.map(({ runs, error }) =>
    error
      ? { error }
      : {
          seconds: runs.map(({ seconds }) => seconds).sort((a, b) => a - b)[runs.length >> 1],
          peakBytes: Math.max(...runs.map(({ peakBytes }) => peakBytes)) || undefined,
        },
  );
}

/** Our own converters write the same bytes, so the first one's result stands for them all. @param {Contender} contender */
const isExamined = (contender) => contender.isPeer || contender === contenders.find(({ converts }) => converts);

/**
 * @param {Partial<Result>[]} results
 * @param {string} scratch
 */
function examine(results, scratch) {
  const indices = contenders.flatMap((contender, index) =>
    isExamined(contender) && !results[index]?.error ? index : [],
  );
  try {
    const size = flags['no-runtime'] ? '0' : flags.size;
    const facts = askPython('examine.py', [size, ...indices.map((index) => outputOf(scratch, index))]);
    for (const [place, index] of indices.entries()) results[index] = { ...results[index], ...facts[place] };
  } catch (error) {
    console.error(String(error));
    process.exitCode = 1;
  }
}

/**
 * @param {string} source
 * @param {string} scratch
 * @returns {Result[]}
 */
function benchmark(source, scratch) {
  const model = describeModel(resolve(source), scratch);
  empty(scratch);
  const results = race(model, scratch);
  examine(results, scratch);
  const copySeconds = results[contenders.findIndex(({ name }) => name === 'copy')]?.seconds;
  return contenders.map(({ name }, index) => {
    const { seconds, error } = results[index] ?? {};
    console.error(`${source}, ${name}: ${error ?? `${seconds?.toFixed(2)} s`}`);
    const timesCopy = copySeconds && seconds && seconds / copySeconds;
    return { model: source, modelBytes: model.bytes, contender: name, ...results[index], timesCopy };
  });
}

const scratch = fs.mkdtempSync(path.join(os.tmpdir(), 'pb2onnx-bench-'));
const growthFolder = path.join(root, 'build/growth');
if (flags.growth) {
  const paths = await writeGrowthInputs(growthFolder);
  sources.push(...paths.map((file) => path.relative(resolve('.'), file)));
}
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
for (const folder of [scratch, growthFolder]) fs.rmSync(folder, { recursive: true, force: true });
const machine = `${os.availableParallelism()} cores of ${os.cpus()[0]?.model}, Node ${process.version}`;
console.log(
  flags.json ? JSON.stringify({ formatVersion: 1, machine, results }, null, 2) : `${machine}\n\n${tableOf(results)}`,
);
