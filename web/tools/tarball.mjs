// The npm package as the site hands it out, for the command that the page shows.
import { readdir, readFile, stat } from 'node:fs/promises';
import path from 'node:path';
import { gzipSync } from 'node:zlib';
import { packTar } from 'modern-tar';
import { root } from './bundle.mjs';

/** `npm pack` would build the package again. The same files give the same bytes. */
export async function tarball() {
  const manifest = JSON.parse(await readFile(path.join(root, 'package.json'), 'utf8'));
  const built = (await readdir(path.join(root, 'dist'), { recursive: true }))
    .map((name) => `dist/${name.replaceAll(path.sep, '/')}`)
    .filter((name) => !name.startsWith('dist/site/'))
    .sort();
  /** @type {[string, Buffer][]} */
  const files = [
    [
      'package.json',
      Buffer.from(JSON.stringify({ ...manifest, scripts: undefined, devDependencies: undefined }, null, 2)),
    ],
  ];
  for (const name of ['LICENSE', 'README.md', 'THIRD_PARTY_NOTICES.md', ...built]) {
    if ((await stat(path.join(root, name))).isFile()) files.push([name, await readFile(path.join(root, name))]);
  }
  const entries = files.map(([name, body]) => ({
    header: {
      name: `package/${name}`,
      size: body.length,
      mode: name === manifest.bin.pb2onnx ? 0o755 : 0o644,
      mtime: new Date(0),
    },
    body,
  }));
  return gzipSync(await packTar(entries));
}
