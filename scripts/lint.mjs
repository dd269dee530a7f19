// `npm run lint`: every formatter, linter and type checker. `npm run format` rewrites the files instead.
// With file names after `--`, it only runs clang-tidy on those.
import { execFileSync, spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';

import { compile } from './cmake.mjs';
import { fail, installNpmPackages, npmProgram, root } from './common.mjs';
import { condaEnvironment, toolchain } from './toolchain.mjs';

installNpmPackages();
const linters = await condaEnvironment('linters');
const tool = (/** @type {string} */ name) => path.join(linters, 'bin', name);

/** @type {Set<string>} */
const failed = new Set();

/** @param {string[]} patterns */
function sources(...patterns) {
  const listing = ['ls-files', '-z', '--cached', '--others', '--exclude-standard', ...patterns];
  return execFileSync('git', listing, { cwd: root, encoding: 'utf8' })
    .split('\0')
    .filter((file) => file !== '' && !file.includes('.gen.') && fs.existsSync(path.join(root, file)));
}

/**
 * @param {string} program
 * @param {string[]} args
 */
function check(program, args) {
  console.log(path.basename(program));
  if (spawnSync(program, args, { cwd: root, stdio: 'inherit' }).status !== 0) failed.add(path.basename(program));
}

/** The flags of the tests, which see every header. A precompiled header is of no use to another version of Clang. */
async function tidyFlags() {
  const folder = await compile('sanitized', ['pb2onnx_messages_sources', 'pb2onnx_onnx_sources']);
  /** @type {{ file: string, command: string }[]} */
  const commands = JSON.parse(fs.readFileSync(path.join(folder, 'compile_commands.json'), 'utf8'));
  const command = commands.find(({ file }) => file.endsWith('_test.cpp'))?.command ?? fail('No test is configured.');
  const { prefix, emscripten } = await toolchain();
  const clang = path.join(prefix, 'bin/clang++');
  const flags = [...command.matchAll(/ (-isystem|-I|-D|-std=) ?("[^"]*"|\S+)/g)].map(
    ([, flag, value = '']) => flag + value.replace(/\\(.)|"/g, '$1'),
  );
  // The compiler's own search path, so that clang-tidy reads the standard library that the build does.
  const verbose = spawnSync(clang, ['-xc++', '-fsyntax-only', '-v', os.devNull], { encoding: 'utf8' }).stderr;
  const standard = verbose.split('<...> search starts here:')[1]?.split('End of search')[0]?.trim().split(/\n */) ?? [];
  return (/** @type {string} */ file) => {
    if (!file.startsWith('wasm/')) return [...flags, '-nostdinc', ...standard.map((folder) => `-isystem${folder}`)];
    const sysroot = path.join(emscripten, 'cache/sysroot');
    const builtIn = `-isystem${path.join(prefix, 'lib/clang/19/include')}`;
    const headers = ['include/c++/v1', 'include/compat', 'include'].map(
      (part) => `-isystem${path.join(sysroot, part)}`,
    );
    return [...flags, '--target=wasm32-unknown-emscripten', '-nostdinc', ...headers, builtIn];
  };
}

/** @param {string[]} files */
async function tidy(files) {
  console.log('clang-tidy');
  const flagsFor = await tidyFlags();
  // Emscripten lays out its headers when it is first used.
  if (files.some((file) => file.startsWith('wasm/'))) await compile('wasm', ['pb2onnx_protobuf']);
  const waiting = [...files];
  const work = async () => {
    for (let file; (file = waiting.shift());) {
      const args = ['--quiet', file, '--', '-w', '-fno-caret-diagnostics', ...flagsFor(file)];
      const [status] = await once(spawn(tool('clang-tidy'), args, { cwd: root, stdio: 'inherit' }), 'exit');
      if (status !== 0) failed.add('clang-tidy');
    }
  };
  await Promise.all(Array.from({ length: os.availableParallelism() }, work));
}

const words = process.argv.slice(2);
const cpp = sources('*.cpp', '*.h');
const python = sources('*.py');
if (words[0] === '--fix') {
  check(tool('clang-format'), ['-i', ...cpp]);
  check(npmProgram('prettier'), ['--write', '--log-level=warn', '.']);
  check(tool('ruff'), ['format', '--quiet', ...python]);
} else if (words.length > 0) {
  await tidy(words);
} else {
  check(tool('clang-format'), ['--dry-run', '--Werror', ...cpp]);
  check(npmProgram('prettier'), ['--check', '--log-level=warn', '.']);
  check(npmProgram('eslint'), ['--max-warnings=0', '.']);
  check(npmProgram('tsc'), []);
  check(tool('ruff'), ['format', '--check', '--output-format=concise', ...python]);
  check(tool('ruff'), ['check', '--output-format=concise', ...python]);
  check(
    tool('mypy'),
    python.filter((file) => !file.startsWith('tests/')),
  );
  await tidy(cpp.filter((file) => file.endsWith('.cpp')));
}
if (failed.size > 0) fail(`Found by ${[...failed].join(', ')}: see above.`);
