// Converts one model through the page in Chromium. It takes the command line's flags and exits as that does, so a
// conformance runner can use it as its converter:
//
//   node tests/browser/convert.mjs [--offline | --single-file] --graphdef model.pb --output model.onnx
//
// --offline stops the server and reloads first; --single-file opens dist/site/pb2onnx.html from the disk.
import { mkdtemp, readdir, rm, stat, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { pathToFileURL } from 'node:url';
import { chromium } from 'playwright-core';
import { chromiumOptions, serveSite, siteFolder } from './harness.mjs';
import { importSource } from './source.mjs';
import { clickToDownload, downloadLink, drop, outcomeOf } from './steps.mjs';

const MODES = ['--offline', '--single-file'];
// What a person takes to pick a file, and the browser to finish starting. bench/page-copy.mjs waits as long.
const PICKING_MS = 2000;

/** What a user would drop: a SavedModel's whole folder, and a checkpoint's weights with its graph. */
async function filesToDrop(source) {
  const [folder, name] = [path.dirname(source), path.basename(source)];
  await stat(source);
  if (/^saved_model\.pb(txt)?$/.test(name)) return [folder];
  if (!name.endsWith('.meta')) return [source];
  const siblings = (await readdir(folder)).filter((sibling) => sibling.startsWith(name.slice(0, -'meta'.length)));
  return siblings.map((sibling) => path.join(folder, sibling));
}

async function visit(page, site, mode, options) {
  const address = mode === '--single-file' ? pathToFileURL(path.join(siteFolder, 'pb2onnx.html')) : site.address;
  await page.goto(`${address}?${new URLSearchParams({ options: JSON.stringify(options) })}`);
  if (mode !== '--single-file') await page.getByText('Ready to work offline').waitFor();
  if (mode) site.stop();
  if (mode === '--offline') await page.reload();
}

/** Runs in the page, so that the time leaves out this script's own traffic with the browser. */
function watchDrop() {
  let start;
  document.addEventListener('drop', () => (start ??= performance.now()), { capture: true });
  window.elapsed = new Promise((resolve) => {
    // A task that follows the next frame finds the link on screen.
    const afterFrame = () => setTimeout(() => resolve(performance.now() - start));
    document.addEventListener('pb2onnx-converted', () => requestAnimationFrame(afterFrame));
    document.addEventListener('pb2onnx-refused', () => resolve());
  });
}

async function convertOn(page, command) {
  const files = await filesToDrop(path.resolve(command.source));
  await page.evaluate(watchDrop);
  await page.waitForTimeout(PICKING_MS);
  let elapsed;
  const { report, problems } = await outcomeOf(page, async () => {
    await drop(page, ...files);
    elapsed = await page.evaluate(() => window.elapsed);
  });
  if (problems) {
    for (const { message, hint = '' } of problems) console.error(message, hint);
    return 1;
  }
  console.error(`From the drop to a ready download: ${Math.round(elapsed)} ms`);
  await (await clickToDownload(page, downloadLink(page))).saveAs(command.output);
  for (const link of await page.locator('.companions a').all()) {
    const file = await clickToDownload(page, link);
    await file.saveAs(path.join(path.dirname(command.output), file.suggestedFilename()));
  }
  if (command.report) await writeFile(command.report, JSON.stringify(report));
  return 0;
}

const words = process.argv.slice(2);
const { parseCommand } = await importSource('wasm/src/cli/flags.ts');
const command = parseCommand(words.filter((word) => !MODES.includes(word)));
// A private profile keeps its Blobs in memory, and fails on the largest models.
const profile = await mkdtemp(path.join(tmpdir(), 'pb2onnx-'));
const context = await chromium.launchPersistentContext(profile, chromiumOptions());
const site = await serveSite();
try {
  context.setDefaultTimeout(300_000);
  const [page] = context.pages();
  const options = { ...command.options, log: true, externalDataName: `${path.basename(command.output)}.data` };
  await visit(
    page,
    site,
    words.find((word) => MODES.includes(word)),
    options,
  );
  process.exitCode = await convertOn(page, command);
} finally {
  site.stop();
  await context.close();
  await rm(profile, { recursive: true, force: true });
}
