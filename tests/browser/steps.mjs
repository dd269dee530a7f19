// What a user does on the page.
import { readFile } from 'node:fs/promises';
import path from 'node:path';
import { modelsFolder } from './harness.mjs';

export const sample = (name) => path.join(modelsFolder, name);
export const button = (scope, name) => scope.getByRole('button', { name });
export const downloadLink = (scope) => scope.getByRole('link', { name: 'Download ONNX', exact: true });
export const problems = (scope) => scope.getByRole('list', { name: 'Problems' });
export const textOf = async (locator) => (await locator.innerText()).replace(/\s+/g, ' ').trim();

/** A page in a profile of its own. `page.faults` collects its uncaught errors and what its policy blocked. */
export async function open(browser, address, options = {}) {
  const context = await browser.newContext({ serviceWorkers: 'block', ...options });
  context.setDefaultTimeout(30_000);
  const page = await context.newPage();
  page.faults = [];
  page.on('pageerror', (error) => page.faults.push(error.message));
  page.on('console', (message) => /Content.Security.Policy/.test(message.text()) && page.faults.push(message.text()));
  await page.goto(address);
  return page;
}

/** Drags files or folders from the disk, as the operating system does. Only in Chromium. */
export async function drop(page, ...files) {
  const session = await page.context().newCDPSession(page);
  const data = { items: [], files, dragOperationsMask: 1 };
  for (const type of ['dragEnter', 'dragOver', 'drop']) {
    await session.send('Input.dispatchDragEvent', { type, x: 20, y: 20, data });
  }
  await session.detach();
}

export const pick = (scope, files) => scope.locator('#files').setInputFiles(files);

/** Waits for the outcome of the conversion that `action` starts, and returns its report or its problems. */
export async function outcomeOf(page, action) {
  await page.evaluate(() => {
    window.outcome = new Promise((resolve, reject) => {
      setTimeout(reject, 300_000, new Error('The conversion did not end.'));
      document.addEventListener('pb2onnx-converted', ({ detail }) => resolve({ report: detail.report }));
      document.addEventListener('pb2onnx-refused', ({ detail }) => resolve({ problems: detail.problems }));
    });
  });
  await action();
  return page.evaluate(() => window.outcome);
}

export async function clickToDownload(page, control) {
  const [download] = await Promise.all([page.waitForEvent('download'), control.click()]);
  return download;
}

export async function download(page, control = downloadLink(page)) {
  const file = await clickToDownload(page, control);
  return { name: file.suggestedFilename(), bytes: await readFile(await file.path()) };
}
