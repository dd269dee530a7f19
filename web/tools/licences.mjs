// The site's licences: the project's own, the package's notices, and those of the libraries that the page bundles.
import { readdir, readFile } from 'node:fs/promises';
import path from 'node:path';
import { root, web } from './bundle.mjs';

/** @param {string} folder */
async function noticesIn(folder) {
  const names = (await readdir(folder)).filter((name) => /^(licen[cs]e|notice|third.party)/i.test(name)).sort();
  const texts = await Promise.all(names.map((name) => readFile(path.join(folder, name), 'utf8')));
  const { name, version, license } = JSON.parse(await readFile(path.join(folder, 'package.json'), 'utf8'));
  return [`${name} ${version} (${license})`, ...texts].join('\n\n');
}

/** @param {import('esbuild').Metafile} metafile */
export async function licences({ inputs }) {
  const libraries = Object.keys(inputs).flatMap((file) => /^[^:]*node_modules\/(@[^/]+\/)?[^/]+/.exec(file)?.[0] ?? []);
  const folders = [root, ...[...new Set(libraries)].sort().map((library) => path.resolve(web, library))];
  return (await Promise.all(folders.map(noticesIn))).join(`\n\n${'='.repeat(80)}\n\n`);
}
