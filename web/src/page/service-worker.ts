// Keeps one whole version of the site, so that the page works offline and never mixes two versions' files.

export type UpdateRequest = 'now' | 'if-alone';

/** From web/build.mjs: the files that are kept at once, and those kept when they are first asked for. */
declare const SITE: { version: string; first: string[]; later: string[] };

// TypeScript cannot load a service worker's types beside a page's, so these are the few that are used.
interface WorkerEvent extends MessageEvent<UpdateRequest> {
  request: Request;
  waitUntil(work: Promise<unknown>): void;
  respondWith(response: Promise<Response>): void;
}
declare const self: {
  registration: ServiceWorkerRegistration;
  clients: { claim(): Promise<void>; matchAll(query: { includeUncontrolled: boolean }): Promise<{ url: string }[]> };
  skipWaiting(): Promise<void>;
  addEventListener(type: string, listener: (event: WorkerEvent) => void): void;
};

const { scope } = self.registration;
// One origin may host the site several times.
const family = `pb2onnx ${scope} `;
const cacheName = family + SITE.version;
const ownFiles = new Set([...SITE.first, ...SITE.later].map((file) => scope + file));

// The browser's own cache may hold the previous version.
const fresh = (address: string): Request => new Request(address, { cache: 'no-cache' });

async function install(): Promise<void> {
  const cache = await caches.open(cacheName);
  await cache.addAll(SITE.first.map((file) => fresh(scope + file)));
}

async function activate(): Promise<void> {
  const outdated = (await caches.keys()).filter((name) => name.startsWith(family) && name !== cacheName);
  await Promise.all(outdated.map((name) => caches.delete(name)));
  await self.clients.claim();
}

async function respond(address: string, event: WorkerEvent): Promise<Response> {
  const cache = await caches.open(cacheName);
  const kept = await cache.match(address, { ignoreVary: true });
  if (kept) return kept;
  const response = await fetch(fresh(address));
  if (response.ok && !response.redirected) event.waitUntil(cache.put(address, response.clone()));
  return response;
}

async function takeOver(request: UpdateRequest): Promise<void> {
  const pages = (await self.clients.matchAll({ includeUncontrolled: true })).filter(({ url }) => url.startsWith(scope));
  if (request === 'now' || pages.length <= 1) await self.skipWaiting();
}

self.addEventListener('install', (event) => event.waitUntil(install()));
self.addEventListener('activate', (event) => event.waitUntil(activate()));
self.addEventListener('message', (event) => event.waitUntil(takeOver(event.data)));
self.addEventListener('fetch', (event) => {
  const address = event.request.url.replace(/[?#].*/, '').replace(/\/index\.html$/, '/');
  if (event.request.method === 'GET' && ownFiles.has(address)) event.respondWith(respond(address, event));
});
