// The main path in Firefox. Playwright needs a Firefox of its own making, so Puppeteer drives this one.
import assert from 'node:assert/strict';
import path from 'node:path';
import { test } from 'node:test';
import { pathToFileURL } from 'node:url';
import puppeteer from 'puppeteer-core';
import { firefoxPath, serveSite, siteFolder } from './harness.mjs';
import { assertMatchesTensorFlow } from './reference.mjs';
import { sample } from './steps.mjs';

const skip = !firefoxPath && !process.env.CI && 'Install Firefox, or set PB2ONNX_FIREFOX to its path.';

test('Firefox converts a file and draws a rewrite, on the site and in the single file', { skip }, async (t) => {
  const browser = await puppeteer.launch({ browser: 'firefox', executablePath: firefoxPath });
  const site = await serveSite();
  t.after(() => Promise.all([browser.close(), site.stop()]));
  const page = await browser.newPage();
  const inConverter = (selector) => document.querySelector('pb2onnx-converter').shadowRoot?.querySelector(selector);
  const find = (selector) => page.waitForFunction(inConverter, { polling: 50 }, selector);
  for (const address of [site.address, pathToFileURL(path.join(siteFolder, 'pb2onnx.html')).href]) {
    await page.goto(address);
    await (await find('#files')).uploadFile(sample('atrous_segmenter.pb'));
    const link = await find('a[download="atrous_segmenter.onnx"]');
    const bytes = await link.evaluate(async ({ href }) => [...(await (await fetch(href)).bytes())]);
    await assertMatchesTensorFlow('atrous_segmenter', Uint8Array.from(bytes));
    await (await find('input[type=search]')).type('6×6');
    await page.waitForFunction((log) => log.querySelector('mark')?.textContent === '6×6', {}, await find('.log'));
    await (await find('.entry button')).click();
    assert.match(await (await find('.canvas')).evaluate(({ textContent }) => textContent), /SpaceToBatchND/);
  }
});
