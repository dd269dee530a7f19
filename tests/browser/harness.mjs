// Browsers, and static servers on loopback that note each request.
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { createServer } from 'node:http';
import path from 'node:path';
import { fileURLToPath } from 'node:url';
import { chromium } from 'playwright-core';
import sirv from 'sirv';

export const root = fileURLToPath(new URL('../..', import.meta.url));
export const siteFolder = path.join(root, 'dist', 'site');
export const modelsFolder = path.join(root, 'examples', 'models');

function findBrowser(setting, names) {
  const folders = (process.env.PATH ?? '').split(path.delimiter);
  const onPath = names.flatMap((name) => folders.map((folder) => path.join(folder, name))).find(existsSync);
  return process.env[setting] || onPath;
}

export const firefoxPath = findBrowser('PB2ONNX_FIREFOX', ['firefox', 'firefox-esr']);

export function chromiumOptions() {
  const executablePath = findBrowser('PB2ONNX_CHROMIUM', ['chromium', 'chromium-browser', 'google-chrome']);
  if (!executablePath) throw new Error('Install Chromium, or set PB2ONNX_CHROMIUM to its path.');
  return { executablePath, args: ['--disable-gpu', '--disable-quic'] };
}

export const launchChromium = () => chromium.launch(chromiumOptions());

/**
 * Serves each of `routes` under its path: a folder, a page's HTML, or a request handler.
 * Each server has a port, and so an origin, of its own.
 */
export async function serve(routes, { cors = false } = {}) {
  const requests = [];
  const server = createServer((request, response) => {
    requests.push({ url: request.url, method: request.method, headers: request.headers });
    if (cors) response.setHeader('Access-Control-Allow-Origin', '*');
    const prefix = Object.keys(routes).find((start) => request.url.startsWith(start));
    const route = routes[prefix];
    if (!route) return response.writeHead(404).end();
    if (typeof route === 'function') return route(request, response);
    if (route.startsWith('<')) return response.writeHead(200, { 'Content-Type': 'text/html' }).end(route);
    request.url = request.url.slice(prefix.length - 1);
    return sirv(route, { dev: true })(request, response);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const stop = () => server.close().closeAllConnections();
  return { origin: `http://127.0.0.1:${server.address().port}`, requests, stop };
}

/** The site, under a sub-path as on GitHub Pages. */
export async function serveSite(routes = {}, options = {}) {
  const server = await serve({ ...routes, '/some/path/': siteFolder }, options);
  return { ...server, address: `${server.origin}/some/path/` };
}
