// The programs that the benchmark times, and the models that it gives them.
import { spawnSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';

import { fail, root } from '../scripts/common.mjs';

/**
 * @typedef {object} Model
 * @property {string} path
 * @property {string[]} files
 * @property {number} bytes
 * @property {string[]} flags tf2onnx's, for the source, the ends and the opset
 *
 * @typedef {object} Contender
 * @property {string} name
 * @property {(model: Model, output: string) => string[]} command
 * @property {boolean} [converts]
 * @property {boolean} [inBrowser] it prints its own time, which leaves out the browser's start
 * @property {boolean} [isPeer]
 */

export const OWN_NAMES = ['copy', 'wasm', 'native', 'page-copy', 'page'];
const OPSET = '18';
const NATIVE_OPTIONS = JSON.stringify({ opset: Number(OPSET), log: false });
const FORMAT_FLAGS = new Map([
  ['saved-model', '--saved-model'],
  ['checkpoint', '--checkpoint'],
  ['tflite', '--tflite'],
  ['tfjs-graph', '--tfjs'],
  ['keras', '--keras'],
  ['keras-h5', '--keras'],
]);

/** @param {string} script */
const node = (script) => [process.execPath, path.join(root, script)];

/**
 * @param {string} name
 * @param {string[]} program
 * @returns {Contender}
 */
function converter(name, program) {
  return { name, converts: true, command: (model, output) => [...program, ...model.flags, '--output', output] };
}

/**
 * @param {string} nativeProgram
 * @returns {Contender[]}
 */
export function ownContenders(nativeProgram) {
  return [
    { name: 'copy', command: (model, output) => [...node('bench/copy.mjs'), output, ...model.files] },
    converter('wasm', node('dist/cli.js')),
    { name: 'native', converts: true, command: (model, output) => [nativeProgram, model.path, output, NATIVE_OPTIONS] },
    { name: 'page-copy', inBrowser: true, command: (model) => [...node('bench/page-copy.mjs'), ...model.files] },
    { ...converter('page', node('tests/browser/convert.mjs')), inBrowser: true },
  ];
}

/**
 * @param {string} description NAME=COMMAND, where the shell reads the command
 * @returns {Contender}
 */
export function peer(description) {
  const [, name, command] = /^([^=\s]+)=(.+)$/s.exec(description) ?? [];
  if (!name || !command) return fail(`Give a peer as NAME=COMMAND, not as "${description}".`);
  return { ...converter(name, ['sh', '-c', `${command} "$@"`, name]), isPeer: true };
}

/** @param {string} source */
function filesOf(source) {
  const isFolder = fs.statSync(source).isDirectory();
  if (!isFolder && !source.endsWith('.meta')) return [source];
  const folder = isFolder ? source : path.dirname(source);
  const prefix = isFolder ? '' : path.basename(source).slice(0, -'meta'.length);
  return fs
    .readdirSync(folder, { recursive: isFolder, encoding: 'utf8' })
    .filter((name) => name.startsWith(prefix))
    .map((name) => path.join(folder, name))
    .filter((file) => fs.statSync(file).isFile());
}

/**
 * tf2onnx must be told a graph's ends, so one untimed conversion finds them for all. It also warms the disk's cache.
 * @param {string} source
 * @param {string} scratch
 * @returns {Model}
 */
export function describeModel(source, scratch) {
  const reportFile = path.join(scratch, 'report.json');
  const [command = '', ...words] = node('dist/cli.js');
  const outputs = ['--output', path.join(scratch, 'model.onnx'), '--report', reportFile];
  const { status, stderr, error } = spawnSync(command, [...words, source, ...outputs], { encoding: 'utf8' });
  if (status !== 0) throw new Error(`${source} does not convert: ${error?.message ?? stderr}`);

  /** @type {import('pb2onnx').Report} */
  const report = JSON.parse(fs.readFileSync(reportFile, 'utf8'));
  /** @param {{ name: string }[]} ends */
  const names = (ends) => ends.map(({ name }) => name).join(',');
  const ends = ['--inputs', names(report.inputs), '--outputs', names(report.outputs)];
  const format = FORMAT_FLAGS.get(report.format) ?? '--graphdef';
  const flags = [format, source, '--opset', OPSET];
  const hasOwnEnds = format !== '--graphdef' && format !== '--checkpoint';
  const files = filesOf(source);
  const bytes = files.reduce((total, file) => total + fs.statSync(file).size, 0);
  return { path: source, files, bytes, flags: hasOwnEnds ? flags : [...flags, ...ends] };
}
