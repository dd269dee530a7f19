// The main path in Firefox.
import assert from 'node:assert/strict';
import path from 'node:path';
import { test } from 'node:test';
import { pathToFileURL } from 'node:url';
import { firefoxPath, launchFirefox, serveSite, siteFolder } from './harness.mjs';
import { assertMatchesTensorFlow } from './reference.mjs';
import { button, downloadLink, pick, sample } from './steps.mjs';

const skip = !firefoxPath && !process.env.CI && 'Install Firefox, or set PB2ONNX_FIREFOX to its path.';

test('Firefox converts a file and draws a rewrite, on the site and in the single file', { skip }, async (t) => {
  const [browser, site] = await Promise.all([launchFirefox(), serveSite()]);
  t.after(() => Promise.all([browser.close(), site.stop()]));
  const page = await browser.newPage();
  for (const address of [site.address, pathToFileURL(path.join(siteFolder, 'pb2onnx.html')).href]) {
    await page.goto(address);
    await pick(page, sample('atrous_segmenter.pb'));
    assert.equal(await downloadLink(page).getAttribute('download'), 'atrous_segmenter.onnx');
    const bytes = await downloadLink(page).evaluate(async ({ href }) => [...(await (await fetch(href)).bytes())]);
    await assertMatchesTensorFlow('atrous_segmenter', Uint8Array.from(bytes));
    await button(page, /^Dilated convolutions/).click();
    await button(page, /aspp3.*6×6/).click();
    await page.getByRole('img', { name: /^Before/ }).waitFor();
  }
});
