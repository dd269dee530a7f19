// One tab on the served site for a file of tests, loaded afresh for each.
import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { mkdtemp, readFile, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { after, afterEach, beforeEach } from 'node:test';
import { promisify } from 'node:util';
import { Uint8ArrayReader, Uint8ArrayWriter, ZipWriter } from '@zip.js/zip.js';
import { launchChromium, serveSite } from './harness.mjs';
import { assertMatchesTensorFlow } from './reference.mjs';
import { button, download, drop, open, outcomeOf, pick, sample, textOf } from './steps.mjs';

export const run = promisify(execFile);
export const SEGMENTER = sample('atrous_segmenter.pb');
export const SPOTTER_FILES = [
  'saved_model.pb',
  'variables/variables.index',
  'variables/variables.data-00000-of-00001',
].map((file) => `keyword_spotter/${file}`);

export const FLOAT = 'attr { key: "T" value { type: DT_FLOAT } }';
export const textGraph = (...nodes) =>
  [
    'node { name: "x" op: "Placeholder" attr { key: "dtype" value { type: DT_FLOAT } } attr { key: "shape" value { shape { dim { size: 2 } } } } }',
    ...nodes.map((node) => `node { ${node} }`),
  ].join('\n');

export async function zipOf(files) {
  const zip = new ZipWriter(new Uint8ArrayWriter(), { useWebWorkers: false });
  for (const file of files) await zip.add(file, new Uint8ArrayReader(new Uint8Array(await readFile(sample(file)))));
  return zip.close();
}

export async function visit() {
  const [browser, site, scratch] = await Promise.all([
    launchChromium(),
    serveSite(),
    mkdtemp(path.join(tmpdir(), 'pb2onnx-')),
  ]);
  const page = await open(browser, 'about:blank', { permissions: ['clipboard-read', 'clipboard-write'] });
  after(async () => {
    site.stop();
    await browser.close();
    await rm(scratch, { recursive: true });
  });
  beforeEach(() => page.goto(site.address));
  afterEach(() => assert.deepEqual(page.faults.splice(0), []));
  return {
    page,
    scratch,
    dropped: (...files) => outcomeOf(page, () => drop(page, ...files)),
    clicked: (name) => outcomeOf(page, () => button(page, name).click()),
    picked: (name, content) => outcomeOf(page, () => pick(page, { name, mimeType: '', buffer: Buffer.from(content) })),
    endsText: (name) => textOf(page.getByRole('list', { name, exact: true })),
    assertDownloads: async (name) => assertMatchesTensorFlow(name, (await download(page)).bytes),
    row: (name) => page.getByRole('group', { name }),
  };
}
