// Configures and builds the CMake project with the pinned toolchain, in build/<flavour>.
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';

import { root, run } from './common.mjs';
import { cache, toolchain } from './toolchain.mjs';

/** @typedef {'wasm' | 'native' | 'debug' | 'sanitized'} Flavour */

/** @param {string} prefix */
export function toolEnvironment(prefix) {
  return {
    ...process.env,
    PATH: `${path.join(prefix, 'bin')}${path.delimiter}${process.env.PATH}`,
    // With these, a clone in another folder finds this one's objects.
    CCACHE_DIR: path.join(cache, 'ccache'),
    CCACHE_BASEDIR: root,
    CCACHE_NOHASHDIR: '1',
    CCACHE_DEPEND: '1',
    CCACHE_PCH_EXTSUM: '1',
    CCACHE_COMPILERTYPE: 'clang',
    CCACHE_SLOPPINESS: 'pch_defines,time_macros,include_file_mtime,include_file_ctime',
  };
}

/**
 * @param {Flavour} flavour
 * @returns {Promise<{ folder: string, cmake: string, env: NodeJS.ProcessEnv }>}
 */
export async function configure(flavour) {
  const tools = await toolchain();
  const folder = path.join(root, 'build', flavour);
  const cmake = path.join(tools.prefix, 'bin/cmake');
  const env = toolEnvironment(tools.prefix);
  const hasTests = flavour === 'debug' || flavour === 'sanitized';
  const settings = Object.entries({
    CMAKE_BUILD_TYPE: hasTests ? 'Debug' : 'Release',
    CMAKE_CXX_COMPILER_LAUNCHER: path.join(tools.prefix, 'bin/ccache'),
    ...(flavour === 'wasm'
      ? { CMAKE_TOOLCHAIN_FILE: path.join(tools.emscripten, 'cmake/Modules/Platform/Emscripten.cmake') }
      : { CMAKE_CXX_COMPILER: path.join(tools.prefix, 'bin/clang++') }),
    PB2ONNX_TESTS: hasTests ? 'ON' : 'OFF',
    PB2ONNX_SANITIZE: flavour === 'sanitized' ? 'ON' : 'OFF',
    PB2ONNX_TOOLS: tools.prefix,
    PB2ONNX_ONNX_SOURCE: tools.onnx,
    PB2ONNX_PROTOBUF_SOURCE: tools.protobuf,
  }).map(([name, value]) => `-D${name}=${value}`);

  const stamp = path.join(folder, 'settings.txt');
  const wanted = [root, ...settings].join('\n');
  if (!fs.existsSync(stamp) || fs.readFileSync(stamp, 'utf8') !== wanted) {
    run(cmake, ['--fresh', '-G', 'Ninja', '-S', root, '-B', folder, ...settings], {
      env,
      stdio: ['ignore', 'pipe', 2],
    });
    fs.writeFileSync(stamp, wanted);
  }
  return { folder, cmake, env };
}

/**
 * @param {Flavour} flavour
 * @param {string[]} [targets]
 * @returns {Promise<string>} the build folder
 */
export async function compile(flavour, targets = ['all']) {
  const { folder, cmake, env } = await configure(flavour);
  const jobs = process.env.CMAKE_BUILD_PARALLEL_LEVEL ?? String(os.availableParallelism());
  // Progress goes to stderr, since `npm pack --json` and a git install build first and keep stdout for their answer.
  run(cmake, ['--build', folder, '--parallel', jobs, '--target', ...targets, '--', '-k', '10'], {
    env,
    stdio: ['ignore', 2, 2],
  });
  return folder;
}
