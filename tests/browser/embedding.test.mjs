// The converter on other people's sites: by address, as an element, and in an iframe. Each server is its own origin.
import assert from 'node:assert/strict';
import { readFile } from 'node:fs/promises';
import { after, before, describe, test } from 'node:test';
import { launchChromium, modelsFolder, root, serve, serveSite } from './harness.mjs';
import { assertMatchesTensorFlow } from './reference.mjs';
import { button, download, open, outcomeOf, problems, sample, textOf } from './steps.mjs';

let browser, site, models, host, page;
const hostPages = { '/models/': modelsFolder, '/fixtures/': `${root}/tests/fixtures/formats` };

function stalls(request, response) {
  response.writeHead(200, { 'Content-Length': 5_000_000 }).write(Buffer.alloc(1_000_000));
}

before(async () => {
  [browser, site, models, host] = await Promise.all([
    launchChromium(),
    serveSite({}, { cors: true }),
    serve({ '/stalls.pb': stalls, '/': modelsFolder }, { cors: true }),
    serve(hostPages),
  ]);
  page = await open(browser, 'about:blank');
});
after(async () => {
  for (const server of [site, models, host]) server.stop();
  await browser.close();
});

describe('?url=', () => {
  const visit = (url, rest = {}) => page.goto(`${site.address}?${new URLSearchParams({ url, ...rest })}`);

  test("brings a SavedModel's variables, without credentials, and only once", async () => {
    await page.context().addCookies([{ name: 'login', value: 'secret', url: models.origin }]);
    await page.goto(site.address);
    await page.getByLabel('Or convert from a link').fill(`${models.origin}/keyword_spotter/saved_model.pb`);
    await page.keyboard.press('Enter');
    const { name, bytes } = await download(page);
    assert.equal(name, 'keyword_spotter.onnx');
    await assertMatchesTensorFlow('keyword_spotter', bytes);
    await button(page, 'Options').click();
    await outcomeOf(page, () => button(page, 'Convert again').click());
    assert.deepEqual(
      models.requests.map(({ headers }) => headers.cookie ?? headers.referer),
      Array(3).fill(undefined),
    );
  });

  test('takes options', async () => {
    await visit(`${models.origin}/python_classifier.pb`, { options: '{"inputs": ["pixels:0"]}' });
    await assertMatchesTensorFlow('python_classifier', (await download(page)).bytes);
  });

  test('keeps the options of the page when a link is pasted', async () => {
    await page.goto(`${site.address}?options=${encodeURIComponent('{"opset":13}')}`);
    await page.getByLabel('Or convert from a link').fill(`${models.origin}/atrous_segmenter.pb`);
    await page.keyboard.press('Enter');
    await page.getByText(/^Frozen graph converted to opset 13/).waitFor();
  });

  test('a failed link can be tried again, or edited', async () => {
    await visit(`${host.origin}/absent.pb`);
    await problems(page).waitFor();
    host.requests.length = 0;
    await outcomeOf(page, () => button(page, 'Try again').click());
    assert.equal(host.requests[0].url, '/absent.pb');
    await page.getByLabel('Link', { exact: true }).fill(`${models.origin}/atrous_segmenter.pb`);
    await button(page, 'Try again').click();
    assert.equal((await download(page)).name, 'atrous_segmenter.onnx');
  });

  test('says when a download has stalled, and offers to try again', async (t) => {
    const tab = await open(browser, 'about:blank');
    t.after(() => tab.context().close());
    await tab.clock.install();
    await tab.goto(`${site.address}?url=${models.origin}/stalls.pb`);
    await tab.getByText('Downloading: 1 MB of 5 MB').waitFor();
    await tab.clock.fastForward(11_000);
    await tab.locator('.job-title').getByText('Nothing has come for 10 seconds').waitFor();
    await button(tab, 'Try again').waitFor();
  });

  test("brings a TensorFlow.js model's shards", async () => {
    await visit(`${models.origin}/upscaler/model.json`);
    const { name, bytes } = await download(page);
    assert.equal(name, 'upscaler.onnx');
    await assertMatchesTensorFlow('upscaler', bytes);
  });

  test('shows the bytes done, and can be cancelled', async () => {
    await visit(`${models.origin}/stalls.pb`);
    await page.getByText('Downloading: 1 MB of 5 MB').waitFor();
    assert.equal(await page.getByRole('progressbar').getAttribute('value'), '0.2');
    await button(page, 'Cancel').click();
    await page.getByText('Cancelled', { exact: true }).waitFor();
    await button(page, 'Another model').click();
    await button(page, 'Image segmenter').click();
    await assertMatchesTensorFlow('atrous_segmenter', (await download(page)).bytes);
  });

  test('explains what went wrong', async () => {
    for (const [url, rest, expected] of [
      [`${models.origin}/absent.pb`, {}, /HTTP 404/],
      [`${host.origin}/models/atrous_segmenter.pb`, {}, /CORS/],
      ['data:,model', {}, /not an http or https address/],
      [`${models.origin}/atrous_segmenter.pb`, { options: 'opset=13' }, /must be a JSON object/],
    ]) {
      await visit(url, rest);
      assert.match(await textOf(problems(page)), expected);
    }
  });

  test("maps GitHub's and Hugging Face's pages to their files", async () => {
    // The browser's requests are answered here, and reach no network.
    const body = await readFile(sample('atrous_segmenter.pb'));
    const requested = [];
    await page.route(/^https:/, (route) => {
      requested.push(route.request().url());
      return route.fulfill({ body, headers: { 'Access-Control-Allow-Origin': '*' } });
    });
    for (const name of ['github.com', 'huggingface.co']) {
      await visit(`https://${name}/owner/zoo/blob/main/net.pb`);
      assert.equal((await download(page)).name, 'net.onnx');
    }
    await page.unrouteAll();
    assert.deepEqual(requested, [
      'https://raw.githubusercontent.com/owner/zoo/main/net.pb',
      'https://huggingface.co/owner/zoo/resolve/main/net.pb',
    ]);
  });
});

describe('the element, with its script from another origin', () => {
  async function embed(markup) {
    hostPages['/page'] = `<!doctype html>
      <script>
        window.events = [];
        for (const kind of ['progress', 'converted', 'refused']) {
          addEventListener('pb2onnx-' + kind, ({ detail }) => events.push({ kind, ...detail }));
        }
      </script>
      <script type="module" src="${site.address}pb2onnx-converter.js"></script>${markup}`;
    await page.goto(`${host.origin}/page`);
    return page.locator('pb2onnx-converter');
  }
  const events = () => page.evaluate(() => window.events.map((event) => ({ ...event, model: event.model?.size })));

  test('converts its src, and tells of it in events', async () => {
    const element = await embed('<pb2onnx-converter src="/models/atrous_segmenter.pb" name="net"></pb2onnx-converter>');
    const { name, bytes } = await download(page);
    assert.equal(name, 'net.onnx');
    await assertMatchesTensorFlow('atrous_segmenter', bytes);
    const told = await events();
    assert.ok(told.some(({ stage, done }) => stage === 'download' && done > 0));
    assert.deepEqual(
      told.filter(({ kind }) => kind !== 'progress').map(({ kind, model }) => [kind, model]),
      [['converted', bytes.length]],
    );

    const refusal = await outcomeOf(page, () =>
      element.evaluate((self) => (self.src = '/models/python_classifier.pb')),
    );
    assert.equal(refusal.problems[0].op, 'PyFunc');
  });

  test("takes the host's theme", async () => {
    await embed('<pb2onnx-converter theme="dark" style="--pb2onnx-accent: rgb(1, 2, 3)"></pb2onnx-converter>');
    const background = (name) => button(page, name).evaluate((self) => getComputedStyle(self).backgroundColor);
    assert.equal(await background('Choose files'), 'rgb(1, 2, 3)');
    assert.equal(await background('Choose a folder'), 'rgb(24, 26, 33)');
  });

  test('in its compact form loads nothing until it is pressed, and shows a refusal', async () => {
    [site.requests.length, host.requests.length] = [0, 0];
    await embed('<pb2onnx-converter compact src="/models/python_classifier.pb"></pb2onnx-converter>');
    await button(page, 'Download ONNX').waitFor();
    assert.deepEqual(
      [...site.requests, ...host.requests].filter(({ url }) => /\.(pb|wasm)$/.test(url)),
      [],
    );
    await button(page, 'Download ONNX').click();
    assert.match(await textOf(page.getByRole('alert')), /PyFunc/);
    assert.doesNotMatch(await textOf(page.getByRole('alert')), /--\w|[Dd]rop/);
    const link = new URL(await page.getByRole('link', { name: 'in the full converter' }).getAttribute('href'));
    assert.equal(link.origin + link.pathname, site.address);
    assert.equal(new URL(link.searchParams.get('url')).origin, host.origin);
  });

  test('in its compact form saves on a double click, and keeps its warnings to one line', async () => {
    await embed('<pb2onnx-converter compact src="/fixtures/state/"></pb2onnx-converter>');
    const { name } = await download(page, { click: () => button(page, 'Download ONNX').dblclick() });
    assert.equal(name, 'state.onnx');
    assert.match(await textOf(page.locator('.frame')), /^Download ONNX \d+ warnings$/);
  });

  test('converts with a target and options that were set just before', async () => {
    const element = await embed('<pb2onnx-converter src="/models/atrous_segmenter.pb"></pb2onnx-converter>');
    const chosen = await element.evaluate(async (self) => {
      Object.assign(self, { options: '{"opset": 14}', target: 'openvino' });
      const { report } = await self.convert('/models/keyword_spotter/');
      return [report.opset, report.target];
    });
    assert.deepEqual(chosen, [14, 'openvino']);
  });
});

test('each model of the example zoo downloads in one click', async (t) => {
  const zoo = await serve({ '/': root });
  t.after(zoo.stop);
  await page.goto(`${zoo.origin}/examples/model-zoo/`);
  for (const [at, model] of ['atrous_segmenter', 'keyword_spotter', 'python_classifier'].entries()) {
    const { name, bytes } = await download(page, button(page.locator('article').nth(at), 'Download ONNX'));
    assert.equal(name, `${model}.onnx`);
    await assertMatchesTensorFlow(model, bytes);
    assert.match(await textOf(page.locator('output')), RegExp(`^${name} has \\d+ nodes`));
  }
});

describe('an iframe', () => {
  before(async () => {
    hostPages['/frames'] = `<!doctype html><iframe src="${site.address}"></iframe><iframe src="/sibling"></iframe>`;
    hostPages['/sibling'] = '<!doctype html>';
    await page.goto(`${host.origin}/frames`);
    await page.evaluate((origin) => {
      window.answers = [];
      addEventListener('message', ({ data }) => window.answers.push(data));
      window.ask = (id, source, options) =>
        new Promise((resolve) => {
          addEventListener(
            'message',
            ({ data }) => data.id === id && data.type !== 'pb2onnx-progress' && resolve(data),
          );
          frames[0].postMessage({ type: 'pb2onnx-convert', id, source, options }, origin);
        });
    }, site.origin);
  });

  test('answers its parent with the model', async () => {
    const { bytes, opset, types } = await page.evaluate(async () => {
      const source = await (await fetch('/models/atrous_segmenter.pb')).blob();
      const { model, report } = await window.ask(1, source, { opset: 15 });
      const types = [...new Set(window.answers.map(({ type }) => type))];
      return { bytes: [...new Uint8Array(await model.arrayBuffer())], opset: report.opset, types };
    });
    assert.deepEqual([opset, types], [15, ['pb2onnx-progress', 'pb2onnx-converted']]);
    await assertMatchesTensorFlow('atrous_segmenter', Uint8Array.from(bytes));
  });

  test('tells its parent of a model that the user has mended', async () => {
    const first = await page.evaluate(async () => {
      const source = await (await fetch('/models/atrous_segmenter.pb')).blob();
      return (await window.ask('mend', source, { outputs: ['nowhere'] })).type;
    });
    assert.equal(first, 'pb2onnx-refused');
    const frame = page.frameLocator('iframe').first();
    await button(frame, 'Options').click();
    await button(frame, 'Reset').click();
    await page.waitForFunction(() => window.answers.some(({ id, model }) => id === 'mend' && model?.size > 0));
  });

  test('takes no address, and nothing from another window', async () => {
    await page
      .frame({ url: /sibling/ })
      .evaluate(() => parent.frames[0].postMessage({ type: 'pb2onnx-convert', id: 'sibling' }, '*'));
    const answer = await page.evaluate((address) => window.ask(2, address), `${models.origin}/atrous_segmenter.pb`);
    assert.deepEqual([answer.type, answer.problems[0].code], ['pb2onnx-refused', 'invalid-option']);
    assert.equal(await page.evaluate(() => window.answers.some(({ id }) => id === 'sibling')), false);
  });

  test('addresses each answer to the origin that asked', async () => {
    // A parent of the site's own origin can see how its postMessage is called.
    await page.goto(`${site.address}icon.svg`);
    const targets = await page.evaluate(async (address) => {
      const frame = document.createElementNS('http://www.w3.org/1999/xhtml', 'iframe');
      await new Promise((onload) => document.documentElement.append(Object.assign(frame, { src: address, onload })));
      const called = new Promise((resolve) => (window.postMessage = (message, ...rest) => resolve(rest)));
      frame.contentWindow.postMessage({ type: 'pb2onnx-convert' }, '*');
      return called;
    }, site.address);
    assert.deepEqual(targets, [site.origin]);
  });
});
