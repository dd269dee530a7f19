// Installs the pinned tools and third-party sources, once and without root, in a cache outside the checkout.
import { createHash } from 'node:crypto';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';

import { fail, findProgram, run } from './common.mjs';

export const cache = path.resolve(
  process.env.PB2ONNX_CACHE || path.join(process.env.XDG_CACHE_HOME || path.join(os.homedir(), '.cache'), 'pb2onnx'),
);

const ENVIRONMENTS = {
  compilers: [
    'emscripten=3.1.58',
    'clangxx=19.1.7',
    'compiler-rt=19.1.7',
    ...(process.platform === 'linux' && process.arch === 'x64' ? ['libstdcxx-devel_linux-64=16.2'] : []),
    'python=3.11',
    'cmake=4.4',
    'ninja=1.13',
    'ccache=4.14',
    'libprotobuf=3.21.12',
    'nlohmann_json=3.12.0',
    'catch2=3.16.0',
  ],
  // The package holds ONNX's C++ source, which is all that is wanted of it.
  onnx: ['--no-deps', 'onnx=1.22.0=py311*'],
  flatbuffers: ['flatbuffers=25.9.23'],
  linters: ['clang-tools=22.1.0', 'clang-format=22.1.0', 'ruff=0.16.9', 'mypy=2.3.0', 'python=3.11'],
  runtime: ['python=3.11', 'numpy=2', 'onnx=1.20', 'onnxruntime=1.26=*cpu*'],
  // OpenCV brings OpenVINO's core with it.
  'other-runtimes': [
    'python=3.12',
    'py-opencv=5.0.0',
    'libopenvino-onnx-frontend=2026.2',
    'libopenvino-intel-cpu-plugin=2026.2',
  ],
};

// The version of protoc, above.
const PROTOBUF = {
  url: 'https://github.com/protocolbuffers/protobuf/archive/refs/tags/v3.21.12.tar.gz',
  debianFile: 'protobuf_3.21.12.orig.tar.gz',
  sha256: '930c2c3b5ecc6c9c12615cf5ad93f1cd6e12d0aba862b572e076259970ac3a53',
};

/** @param {string | Uint8Array} data */
const sha256 = (data) => createHash('sha256').update(data).digest('hex');

/**
 * A folder of the cache, named after its pins. One that an interrupted run left is made anew.
 * @param {string} name
 * @param {unknown} pins
 * @param {(folder: string) => void | Promise<void>} make
 */
async function cached(name, pins, make) {
  const folder = path.join(cache, `${name}-${sha256(JSON.stringify(pins)).slice(0, 8)}`);
  const stamp = path.join(folder, '.complete');
  if (!fs.existsSync(stamp)) {
    console.error(`Installing ${name} in ${folder}`);
    fs.rmSync(folder, { recursive: true, force: true });
    fs.mkdirSync(cache, { recursive: true });
    await make(folder);
    fs.writeFileSync(stamp, '');
  }
  return folder;
}

/**
 * @param {keyof typeof ENVIRONMENTS} name
 * @returns {Promise<string>} its prefix
 */
export function condaEnvironment(name) {
  return cached(name, ENVIRONMENTS[name], (prefix) => {
    if (process.platform === 'win32') fail('Building pb2onnx needs Linux or macOS; on Windows, use WSL.');
    const client = findProgram('micromamba', 'mamba', 'conda') ?? process.env.MAMBA_EXE ?? process.env.CONDA_EXE;
    if (!client) fail('Building pb2onnx needs a conda client: put micromamba, mamba or conda on PATH.');
    const options = ['--yes', '--quiet', '--prefix', prefix, '--override-channels', '--channel', 'conda-forge'];
    run(client, ['create', ...options, ...ENVIRONMENTS[name]], { stdio: ['ignore', 2, 2] });
  });
}

async function protobufFromUpstream() {
  const response = await fetch(PROTOBUF.url, { signal: AbortSignal.timeout(120_000) });
  if (!response.ok) throw new Error(`HTTP ${response.status}`);
  return new Uint8Array(await response.arrayBuffer());
}

/**
 * Debian 12's source package is the upstream archive, byte for byte. Apt's state stays in `scratch`, so this needs no
 * root and changes nothing on the system.
 * @param {string} scratch
 */
function protobufFromDebian(scratch) {
  const problem = `Cannot download ${PROTOBUF.url}. Save it as ${path.join(cache, PROTOBUF.debianFile)} and try again.`;
  if (!findProgram('apt-get')) fail(problem);
  for (const folder of ['sources', 'lists/partial', 'cache'])
    fs.mkdirSync(path.join(scratch, folder), { recursive: true });
  const parts = '/etc/apt/sources.list.d';
  const lists = ['/etc/apt/sources.list', ...fs.readdirSync(parts).map((name) => path.join(parts, name))];
  for (const list of lists.filter((file) => fs.existsSync(file))) {
    const text = fs.readFileSync(list, 'utf8').replace(/^(Types: *)?deb(?=\s)/gm, '$1deb-src');
    if (/debian/.test(text)) fs.writeFileSync(path.join(scratch, 'sources', path.basename(list)), text);
  }
  const options = [
    `Dir::Etc::SourceParts=${scratch}/sources`,
    'Dir::Etc::SourceList=/dev/null',
    `Dir::State::Lists=${scratch}/lists`,
    `Dir::Cache=${scratch}/cache`,
  ].flatMap((option) => ['-o', option]);
  for (const action of [['update'], ['source', '--download-only', 'protobuf']]) {
    run('apt-get', ['-qq', ...options, ...action], { cwd: scratch, stdio: ['ignore', 2, 2] });
  }
  const file = path.join(scratch, PROTOBUF.debianFile);
  return fs.existsSync(file) ? fs.readFileSync(file) : fail(problem);
}

function protobufSource() {
  return cached('protobuf', PROTOBUF.sha256, async (folder) => {
    const saved = path.join(cache, PROTOBUF.debianFile);
    const scratch = path.join(folder, 'download');
    fs.mkdirSync(scratch, { recursive: true });
    const archive = fs.existsSync(saved)
      ? fs.readFileSync(saved)
      : await protobufFromUpstream().catch(() => protobufFromDebian(scratch));
    if (sha256(archive) !== PROTOBUF.sha256) fail(`protobuf's archive does not have the checksum ${PROTOBUF.sha256}.`);
    run('tar', ['-xzf', '-', '--strip-components=1', '-C', folder], { input: archive, stdio: ['pipe', 2, 2] });
    fs.rmSync(scratch, { recursive: true });
  });
}

/** Everything that CMake needs. */
export async function toolchain() {
  const prefix = await condaEnvironment('compilers');
  const onnx = path.join(await condaEnvironment('onnx'), 'lib/python3.11/site-packages');
  const flatbuffers = await condaEnvironment('flatbuffers');
  const emscripten = path.join(prefix, 'lib/emscripten-3.1.58');
  return { prefix, onnx, flatbuffers, protobuf: await protobufSource(), emscripten };
}
