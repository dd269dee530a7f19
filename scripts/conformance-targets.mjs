// `npm run conformance:targets -- FOLDER [FLAGS]`: converts a folder's conformance cases for OpenVINO and for OpenCV 5,
// with fixed shapes, and runs them there. The flags are the runner's.
import fs from 'node:fs';
import path from 'node:path';

import { fail, root, run } from './common.mjs';
import { condaEnvironment } from './toolchain.mjs';

const SUITES = ['real', 'saved', 'tf1'];
// The shares that must be right: 83 and 78 of 84. The runner lets the others be refused, and nothing worse.
const AT_LEAST = { openvino: 0.988, opencv: 0.928 };

const [folder, ...flags] = process.argv.slice(2);
if (!folder || !fs.existsSync(path.join(folder, 'run'))) fail('Name the folder that holds the conformance runner.');

const python = path.join(await condaEnvironment('runtime'), 'bin/python');
const runtimePython = path.join(await condaEnvironment('other-runtimes'), 'bin/python');
const command = [process.execPath, path.join(root, 'dist/cli.js')].map((word) => JSON.stringify(word)).join(' ');
for (const [target, share] of Object.entries(AT_LEAST)) {
  console.log(`On ${target}`);
  run(python, [
    path.resolve(folder, 'run'),
    ...['--converter', `${command} --target ${target}`, '--fix-shapes', '--at-least', String(share)],
    ...['--runtime', target, '--runtime-python', runtimePython],
    ...flags,
    ...SUITES.map((suite) => path.resolve(folder, 'suites', suite)),
  ]);
}
