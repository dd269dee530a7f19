// `npm run conformance -- FOLDER [FLAGS]`: runs a folder's conformance cases through the built command line.
// The folder holds the runner, `run`, and the cases in `suites`. The flags are the runner's.
import fs from 'node:fs';
import path from 'node:path';

import { fail, root, run } from './common.mjs';
import { condaEnvironment } from './toolchain.mjs';

const [folder, ...flags] = process.argv.slice(2);
if (!folder || !fs.existsSync(path.join(folder, 'run'))) fail('Name the folder that holds the conformance runner.');

const python = path.join(await condaEnvironment('runtime'), 'bin/python');
const converter = [process.execPath, path.join(root, 'dist/cli.js')].map((word) => JSON.stringify(word)).join(' ');
run(python, [path.resolve(folder, 'run'), '--converter', converter, ...flags, path.resolve(folder, 'suites')]);
