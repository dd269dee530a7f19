// The same limit for the page: `node page-copy.mjs FILE...` has a worker in Chromium copy the files into a Blob.
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import path from 'node:path';

import { chromium } from 'playwright-core';

import { findProgram } from '../scripts/common.mjs';

// As in tests/browser/convert.mjs.
const PICKING_MS = 2000;

/** @param {MessageEvent<File[]>} message */
async function copyInWorker({ data: files }) {
  const size = 4 << 20;
  const pieces = [];
  for (const file of files) {
    for (let at = 0; at < file.size; at += size) pieces.push(new Blob([await file.slice(at, at + size).arrayBuffer()]));
  }
  const copy = new Blob(pieces);
  // A Blob is written in the background; reading its end waits for that.
  await copy.slice(-1).arrayBuffer();
  postMessage(copy);
}

/**
 * @param {HTMLInputElement} input
 * @param {string} handler
 */
async function timeCopy(input, handler) {
  const start = performance.now();
  const worker = new Worker(URL.createObjectURL(new Blob([`onmessage = ${handler}`])));
  await new Promise((resolve) => {
    worker.onmessage = resolve;
    worker.postMessage([...(input.files ?? [])]);
  });
  return performance.now() - start;
}

const executablePath = process.env.PB2ONNX_CHROMIUM ?? findProgram('chromium', 'chromium-browser', 'google-chrome');
const profile = await mkdtemp(path.join(tmpdir(), 'pb2onnx-'));
const context = await chromium.launchPersistentContext(profile, { executablePath, args: ['--disable-gpu'] });
try {
  const page = await context.newPage();
  await page.setContent('<input type="file" multiple>');
  await page.locator('input').setInputFiles(process.argv.slice(2));
  await page.waitForTimeout(PICKING_MS);
  const timeout = new Promise((_, reject) => setTimeout(reject, 300_000, new Error('The copy did not end.')).unref());
  const milliseconds = await Promise.race([page.locator('input').evaluate(timeCopy, String(copyInWorker)), timeout]);
  console.error(`From the drop to a ready download: ${Math.round(Number(milliseconds))} ms`);
} finally {
  await context.close();
  await rm(profile, { recursive: true, force: true });
}
