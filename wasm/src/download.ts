// Fetches a model by its address, with the files that belong to it.
import {
  beside,
  checkpointPrefix,
  fileAddress,
  fileName,
  largeFileAddress,
  savedModelInside,
  shardNames,
} from './addresses.js';
import { storeInBlob } from './blob-builder.js';
import { ConversionError, messageOf, refusal } from './errors.js';
import { counted, type ModelFile, type Store, type Watcher } from './files.js';
import type { NamedFile, ReadOptions } from './types.js';

const LONGEST_LFS_POINTER = 1024;
const INDEX_HEAD_SIZE = 16;

// The query may hold a token, which has no place in a message.
const shown = (url: URL): string => url.origin + url.pathname;

const isPage = (response: Response): boolean => response.headers.get('content-type')?.startsWith('text/html') ?? false;

function unreachable(url: URL, error: unknown): ConversionError {
  const cause = error instanceof Error && error.cause ? error.cause : error;
  let hint = 'Check the address and the connection.';
  if (typeof location !== 'undefined' && location.origin !== url.origin) {
    hint =
      location.protocol === 'https:' && url.protocol === 'http:'
        ? 'A page served over https may not read an http address. Use https, or download the file and drop it here.'
        : 'Either the server cannot be reached, or it does not let other sites read the file (CORS: it must send ' +
          'Access-Control-Allow-Origin). Download the file yourself and drop it here.';
  }
  return refusal('download-failed', `Cannot download ${shown(url)}: ${messageOf(cause)}.`, hint, error);
}

function httpError(url: URL, { status, statusText }: Response): ConversionError {
  let hint = 'Try again later.';
  if (status === 401 || status === 403) {
    hint = 'The file needs a login, and pb2onnx sends no credentials. Download it yourself, and convert that.';
  } else if (status === 404 || status === 410) {
    hint = "There is no such file. Give the address of a model's file, or of a SavedModel's folder.";
  }
  return refusal('http-error', `${shown(url)} answered with HTTP ${`${status} ${statusText}`.trim()}.`, hint);
}

class Download<Data> {
  private done = 0;
  private total = 0;

  constructor(
    private readonly store: Store<Data>,
    private readonly watcher: Watcher,
  ) {}

  async model(given: URL): Promise<ModelFile<Data>[]> {
    this.report();
    const { url, response } = await this.graph(given);
    const name = fileName(url);
    const files: ModelFile<Data>[] = [{ path: name, data: await this.save(url, response) }];
    const prefix = checkpointPrefix(name);
    return prefix === undefined ? files : files.concat(await this.checkpoint(url, prefix));
  }

  private async graph(url: URL): Promise<{ url: URL; response: Response }> {
    const response = await this.request(url);
    const mayBeFolder = !/\.(pb|pbtxt|meta|zip|gz|tgz|tar)$/i.test(url.pathname);
    if (mayBeFolder && (!response.ok || isPage(response))) {
      const inside = savedModelInside(url);
      const found = await this.optional(inside);
      if (found) return { url: inside, response: found };
    }
    if (!response.ok) throw httpError(url, response);
    return { url, response };
  }

  // A SavedModel without variables is whole, and the core says so where they are needed.
  private async checkpoint(graph: URL, prefix: string): Promise<ModelFile<Data>[]> {
    const indexUrl = beside(graph, `${prefix}.index`);
    const index = await this.optional(indexUrl);
    if (!index) return [];
    const bytes = new Uint8Array(await this.guarded(indexUrl, index.arrayBuffer()));
    const files = [{ path: `${prefix}.index`, data: await this.store(new Blob([bytes]).stream()) }];
    for (const path of shardNames(prefix, bytes.subarray(0, INDEX_HEAD_SIZE))) {
      const url = beside(graph, path);
      const response = await this.request(url);
      if (!response.ok) throw httpError(url, response);
      files.push({ path, data: await this.save(url, response) });
    }
    return files;
  }

  // Many servers leave the CORS header off their errors, so a missing file can look like a broken connection.
  private async optional(url: URL): Promise<Response | undefined> {
    const response = await this.request(url).catch(() => this.watcher.signal?.throwIfAborted());
    if (response && response.status >= 500) throw httpError(url, response);
    return response?.ok && !isPage(response) ? response : undefined;
  }

  private async request(url: URL): Promise<Response> {
    const settings = { credentials: 'omit', referrerPolicy: 'no-referrer', signal: this.watcher.signal } as const;
    const response = await this.guarded(url, fetch(url, settings));
    const large = largeFileAddress(url);
    const maybePointer = large && Number(response.headers.get('content-length') ?? Infinity) < LONGEST_LFS_POINTER;
    if (maybePointer && (await response.clone().text()).startsWith('version https://git-lfs'))
      return this.request(large);
    return response;
  }

  private save(url: URL, response: Response): Promise<Data> {
    const size = Number(response.headers.get('content-length'));
    this.total = size > 0 ? this.done + size : 0;
    const body = counted(response.body ?? new Blob().stream(), (piece) => {
      this.done += piece;
      this.report();
    });
    return this.guarded(url, this.store(body));
  }

  // A compressed response grows past its stated length.
  private report(): void {
    this.watcher.onProgress?.({ stage: 'download', done: this.done, total: this.done <= this.total ? this.total : 0 });
  }

  private async guarded<Result>(url: URL, work: Promise<Result>): Promise<Result> {
    try {
      return await work;
    } catch (error) {
      this.watcher.signal?.throwIfAborted();
      throw error instanceof ConversionError ? error : unreachable(url, error);
    }
  }
}

export async function downloadTo<Data>(
  store: Store<Data>,
  address: string | URL,
  watcher: Watcher,
): Promise<ModelFile<Data>[]> {
  const base = typeof document === 'undefined' ? globalThis.location?.href : document.baseURI;
  return new Download(store, watcher).model(fileAddress(address, base));
}

/** Downloads a model once, for several calls of `convert` and `inspect`. A SavedModel's address brings its variables. */
export function download(
  url: string | URL,
  options: Pick<ReadOptions, 'onProgress' | 'signal'> = {},
): Promise<NamedFile[]> {
  return downloadTo(storeInBlob, url, options);
}
