// `npm test`: builds what the tests need, and runs them. `npm test -- core node` runs only some groups.
import fs from 'node:fs';
import path from 'node:path';

import { compile, toolEnvironment } from './cmake.mjs';
import { fail, findProgram, root, run } from './common.mjs';
import { toolchain } from './toolchain.mjs';

// Enough to notice a fuzzer that no longer works, or a fault close to its seeds. docs/building.md shows a long run.
const FUZZ_FLAGS = [
  '-seed=1',
  '-runs=2000',
  '-max_total_time=15',
  '-timeout=30',
  '-max_len=65536',
  '-verbosity=0',
  '-print_funcs=0',
];
const BROWSER_GROUPS = ['browser', 'package'];

const tests = path.join(root, 'tests');
const nodeTests = fs
  .readdirSync(tests, { recursive: true, encoding: 'utf8' })
  .filter((file) => file.endsWith('.test.mjs') && !file.includes('node_modules'))
  .sort();
const folderOf = (/** @type {string} */ file) => file.split(path.sep)[0] ?? '';

const allGroups = [...new Set(['core', 'fuzz', ...nodeTests.map(folderOf)])];
const groups = process.argv.length > 2 ? process.argv.slice(2) : allGroups;
const unknown = groups.find((group) => !allGroups.includes(group));
if (unknown) fail(`There are no tests "${unknown}". The groups are ${allGroups.join(', ')}.`);

const hasChromium = process.env.PB2ONNX_CHROMIUM || findProgram('chromium', 'chromium-browser', 'google-chrome');
if (!hasChromium && groups.some((group) => BROWSER_GROUPS.includes(group))) {
  fail(
    'The tests need Chromium: install it, as with "sudo apt-get install chromium", or set PB2ONNX_CHROMIUM to its path.',
  );
}

/**
 * @param {string} folder
 * @param {NodeJS.ProcessEnv} env
 */
function runFuzzers(folder, env) {
  for (const source of fs.readdirSync(path.join(tests, 'fuzz')).filter((file) => file.endsWith('_fuzzer.cpp'))) {
    const name = path.basename(source, '_fuzzer.cpp');
    const ownSeeds = path.join(tests, 'fuzz/seeds', name);
    const corpus = path.join(folder, 'corpus', name);
    fs.rmSync(corpus, { recursive: true, force: true });
    fs.mkdirSync(corpus, { recursive: true });
    console.log(`Fuzzing ${name}`);
    const seeds = fs.existsSync(ownSeeds) ? ownSeeds : path.join(tests, 'fixtures');
    run(path.join(folder, `${name}_fuzzer`), [...FUZZ_FLAGS, `-artifact_prefix=${folder}/`, corpus, seeds], { env });
  }
}

// The tests of the installed C++ library use this build too.
if (['core', 'fuzz', 'install'].some((group) => groups.includes(group))) {
  const folder = await compile('sanitized');
  const env = toolEnvironment((await toolchain()).prefix);
  if (groups.includes('core')) run(path.join(folder, 'core_tests'), [], { env });
  if (groups.includes('fuzz')) runFuzzers(folder, env);
}

const chosen = nodeTests.filter((file) => groups.includes(folderOf(file))).map((file) => path.join(tests, file));
if (chosen.length > 0) {
  run(process.execPath, ['scripts/build.mjs']);
  run(process.execPath, ['--test', '--test-concurrency=2', '--test-reporter=spec', ...chosen]);
}
