// What the build scripts share: the checkout's place, child processes and the way to fail.
import { spawnSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import path from 'node:path';
import { fileURLToPath } from 'node:url';

export const root = fileURLToPath(new URL('..', import.meta.url)).slice(0, -1);

/**
 * @param {string} sentence
 * @returns {never}
 */
export function fail(sentence) {
  console.error(sentence);
  process.exit(1);
}

/**
 * Runs a command in the checkout, and ends the script if it fails.
 * @param {string} command
 * @param {string[]} args
 * @param {import('node:child_process').SpawnSyncOptions} [options]
 */
export function run(command, args, options = {}) {
  const { status, error, stdout } = spawnSync(command, args, { cwd: root, stdio: 'inherit', ...options });
  if (status === 0) return;
  if (stdout) process.stderr.write(stdout);
  fail(`${path.basename(command)} failed${error ? `: ${error.message}` : ''}.`);
}

/**
 * @param {string[]} names
 * @returns {string | undefined} the first of these programs that is on PATH
 */
export function findProgram(...names) {
  const folders = (process.env.PATH ?? '').split(path.delimiter);
  return names.flatMap((name) => folders.map((folder) => path.join(folder, name))).find((file) => existsSync(file));
}

/** @param {string} name a program of one of the npm dependencies */
export function npmProgram(name) {
  return path.join(root, 'node_modules', '.bin', name);
}

/** Lets the scripts run on a fresh clone. */
export function installNpmPackages() {
  if (Number.parseInt(process.versions.node) < 20)
    fail(`pb2onnx needs Node 20 or later, and this is ${process.version}.`);
  if (!existsSync(npmProgram('esbuild'))) run('npm', ['ci', '--include=dev', '--ignore-scripts']);
}
