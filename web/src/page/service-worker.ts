// Keeps whole versions of the site, so that the page works offline and never mixes two versions' files.
// Any worker serves the newest version, because a browser may take minutes to replace a worker that is in use.

/** From web/build.mjs: the files that are kept at once, and those kept when they are first asked for. */
declare const SITE: { version: string; first: string[]; later: string[] };

// TypeScript cannot load a service worker's types beside a page's, so these are the few that are used.
interface WorkerEvent extends MessageEvent<string> {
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
const ownFiles = new Set([...SITE.first, ...SITE.later].map((file) => scope + file));

// An asset is named for its contents, so any version's copy will do.
const isAsset = (address: string): boolean => address.startsWith(`${scope}assets/`);
// The browser's own cache may hold the previous version.
const fresh = (address: string): Request => new Request(address, { cache: 'no-cache' });
const kept = (address: string, cacheName: string): Promise<Response | undefined> =>
  caches.match(address, { cacheName, ignoreVary: true });

/** The versions' caches, oldest first. */
async function versions(): Promise<string[]> {
  return (await caches.keys()).filter((name) => name.startsWith(family));
}

async function newestWith(address: string): Promise<string | undefined> {
  for (const name of (await versions()).reverse()) if (await kept(address, name)) return name;
  return undefined;
}

/** An asset's address without the part that follows its contents. */
const roleOf = (address: string): string => address.replace(/(-[A-Z\d]{8})+(?=\.[^/]*$)/, '');

/** What worked offline before an update, such as the check, still does. The rest of the update does not depend on it. */
async function keepWhatWasUsed(cache: Cache): Promise<void> {
  const requests = await Promise.all((await versions()).map(async (name) => (await caches.open(name)).keys()));
  const used = new Set(requests.flat().map(({ url }) => roleOf(url)));
  const keep = async (address: string): Promise<void> => {
    const response =
      (isAsset(address) && (await caches.match(address, { ignoreVary: true }))) || (await fetchOwn(address));
    if (response.ok) await cache.put(address, response);
  };
  const wanted = SITE.later.map((file) => scope + file).filter((address) => used.has(roleOf(address)));
  await Promise.allSettled(wanted.map(keep));
}

/** Some hosts send page.html on to page. A browser opens no response that has been redirected, so this passes it on. */
async function fetchOwn(address: string): Promise<Response> {
  const response = await fetch(fresh(address));
  if (!response.redirected) return response;
  const isSameFile = `${response.url.replace(/\/$/, '')}.html` === address;
  return isSameFile ? new Response(response.body, response) : Response.redirect(response.url);
}

async function install(): Promise<void> {
  // The time makes a version that is published again the newest. `addAll` keeps all of the files or none.
  const cache = await caches.open(`${family}${SITE.version} ${Date.now()}`);
  await cache.addAll(SITE.first.map((file) => fresh(scope + file)));
  await keepWhatWasUsed(cache);
  void self.skipWaiting();
}

async function respond(address: string, event: WorkerEvent): Promise<Response> {
  const version = (isAsset(address) && (await newestWith(address))) || (await newestWith(scope));
  const copy = version && (await kept(address, version));
  if (copy) return copy;
  const response = await fetchOwn(address);
  if (version && response.ok) {
    const toKeep = response.clone();
    event.waitUntil(caches.open(version).then((cache) => cache.put(address, toKeep)));
  }
  return response;
}

/** A page that opens sends its script's address. If it is the only page, nothing needs the versions before its own. */
async function forgetVersionsBefore(script: string): Promise<void> {
  const pages = (await self.clients.matchAll({ includeUncontrolled: true })).filter(({ url }) => url.startsWith(scope));
  const inUse = await newestWith(script);
  if (pages.length > 1 || !inUse) return;
  const names = await versions();
  await Promise.all(names.slice(0, Math.max(0, names.indexOf(inUse))).map((name) => caches.delete(name)));
}

/** An update may have been installed before the page began to listen for one. */
async function greet({ data: script, source }: WorkerEvent): Promise<void> {
  if ((await newestWith(script)) !== (await newestWith(scope))) source?.postMessage('newer');
  await forgetVersionsBefore(script);
}

self.addEventListener('install', (event) => event.waitUntil(install()));
self.addEventListener('activate', (event) => event.waitUntil(self.clients.claim()));
self.addEventListener('message', (event) => event.waitUntil(greet(event)));
self.addEventListener('fetch', (event) => {
  const address = event.request.url.replace(/[?#].*/, '').replace(/\/index\.html$/, '/');
  const isOwn = ownFiles.has(address) || isAsset(address);
  if (event.request.method === 'GET' && isOwn) event.respondWith(respond(address, event));
});

export {};
