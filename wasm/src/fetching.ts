// Fetches a model by its address, with the files that belong to it.
import { beside, fileAddress, fileName, isReleaseAsset, largeFileAddress } from './addresses.js';
import { ConversionError, messageOf, refusal } from './errors.js';
import { counted, type ModelFile, type Store, type Watcher } from './files.js';
import { type Ask, gather } from './gather.js';
import { formatBytes } from './text.js';

const LONGEST_LFS_POINTER = 1024;
// docs/api.md states this.
const LONGEST_SILENCE_SECONDS = 30;
const BY_HAND = 'Download the file yourself, and convert that.';

// The query may hold a token, which has no place in a message.
const shown = (url: URL): string => url.origin + url.pathname;

const isPage = (response: Response): boolean => response.headers.get('content-type')?.startsWith('text/html') ?? false;
const isCrossOrigin = (url: URL): boolean => typeof location !== 'undefined' && location.origin !== url.origin;
const causeOf = (error: unknown): string => messageOf(error instanceof Error && error.cause ? error.cause : error);

function unreachable(url: URL, error: unknown): ConversionError {
  let hint = 'Check the address and the connection.';
  if (isCrossOrigin(url)) {
    hint =
      location.protocol === 'https:' && url.protocol === 'http:'
        ? 'A page served over https may not read an http address. Use https, or download the file yourself.'
        : 'Either the server cannot be reached, or it does not let other sites read the file (CORS: it must send ' +
          `Access-Control-Allow-Origin). ${BY_HAND}`;
  }
  return refusal('download-failed', `Cannot download ${shown(url)}: ${causeOf(error)}.`, hint, error);
}

function httpError(url: URL, { status, statusText }: Pick<Response, 'status' | 'statusText'>): ConversionError {
  let hint = 'Try again later.';
  if (status === 401 || status === 403) {
    hint = 'The file needs a login, and pb2onnx sends no credentials. Download it yourself, and convert that.';
  } else if (status === 404 || status === 410) {
    hint = "There is no such file. Give the address of a model's file, or of its folder.";
  }
  return refusal('http-error', `${shown(url)} answered with HTTP ${`${status} ${statusText}`.trim()}.`, hint);
}

/** Why a file did not come, where that may only mean that there is none. */
class Miss {
  constructor(
    readonly error: ConversionError,
    /** Else the server may have it: some deny what they lack, and many leave the CORS header off their errors. */
    readonly isCertain: boolean,
  ) {}
}

class Download<Data> {
  private done = 0;
  private total = 0;
  private timer?: ReturnType<typeof setTimeout>;
  private readonly stop = new AbortController();

  constructor(
    private readonly store: Store<Data>,
    private readonly watcher: Watcher,
  ) {}

  async model(url: URL, ask: Ask<Data>): Promise<ModelFile<Data>[]> {
    const { signal } = this.watcher;
    signal?.throwIfAborted();
    signal?.addEventListener('abort', () => this.stop.abort(signal.reason), { signal: this.stop.signal });
    try {
      this.report();
      return await this.files(url, ask);
    } finally {
      clearTimeout(this.timer);
      this.stop.abort();
    }
  }

  private async files(url: URL, ask: Ask<Data>): Promise<ModelFile<Data>[]> {
    const name = fileName(url);
    const answer = name === '' ? undefined : await this.request(url);
    let firstMiss = answer instanceof Miss ? answer : undefined;
    // A page may be a folder's listing. If it is not, the core names it.
    const page = answer instanceof Response && isPage(answer) ? await this.save(url, answer) : undefined;
    const main = answer instanceof Response && page === undefined ? await this.save(url, answer) : undefined;

    const open = async (path: string, isRequired: boolean): Promise<Data | undefined> => {
      const address = beside(url, path);
      const response = await this.request(address);
      if (response instanceof Response) return isPage(response) ? undefined : this.save(address, response);
      if (isRequired && !response.isCertain) throw response.error;
      firstMiss ??= response;
      return undefined;
    };
    const files = await gather(name, main, { open }, ask);
    if (files.length > 0) return files;
    if (page !== undefined) return [{ path: name, data: page }];
    throw firstMiss?.error ?? refusal('not-found', `There is no model at ${shown(url)}.`, "Give its file's address.");
  }

  private async request(url: URL): Promise<Response | Miss> {
    let response;
    try {
      this.expectBytes(url);
      response = await fetch(url, { credentials: 'omit', referrerPolicy: 'no-referrer', signal: this.stop.signal });
      const large = largeFileAddress(url);
      const maybePointer = large && Number(response.headers.get('content-length') ?? Infinity) < LONGEST_LFS_POINTER;
      if (maybePointer && (await response.clone().text()).startsWith('version https://git-lfs'))
        return await this.request(large);
    } catch (error) {
      this.stop.signal.throwIfAborted();
      if (error instanceof ConversionError) throw error;
      if (isCrossOrigin(url)) return new Miss(unreachable(url, error), false);
      throw unreachable(url, error);
    } finally {
      clearTimeout(this.timer);
    }
    if (response.ok) return response;
    const { status } = response;
    if (status >= 500 || status === 408 || status === 429) throw httpError(url, response);
    return new Miss(httpError(url, response), status === 404 || status === 410);
  }

  private async save(url: URL, response: Response): Promise<Data> {
    const [start, size] = [this.done, Number(response.headers.get('content-length'))];
    this.total = size > 0 ? start + size : 0;
    const body = counted(response.body ?? new Blob().stream(), (piece) => {
      this.expectBytes(url);
      this.done += piece;
      this.report();
    });
    try {
      this.expectBytes(url);
      return await this.store(body);
    } catch (error) {
      this.stop.signal.throwIfAborted();
      if (error instanceof ConversionError) throw error;
      const message = `The connection broke after ${formatBytes(this.done - start)} of ${shown(url)}: ${causeOf(error)}.`;
      throw refusal('download-failed', message, 'Try again.', error);
    } finally {
      clearTimeout(this.timer);
    }
  }

  private expectBytes(url: URL): void {
    const message = `The download of ${shown(url)} has stalled: nothing came for ${LONGEST_SILENCE_SECONDS} seconds.`;
    const stall = (): void =>
      this.stop.abort(refusal('download-failed', message, 'Check the connection, and try again.'));
    clearTimeout(this.timer);
    this.timer = setTimeout(stall, LONGEST_SILENCE_SECONDS * 1000);
  }

  // A compressed response grows past its stated length.
  private report(): void {
    this.watcher.onProgress?.({ stage: 'download', done: this.done, total: this.done <= this.total ? this.total : 0 });
  }
}

export async function downloadTo<Data>(
  store: Store<Data>,
  ask: Ask<Data>,
  address: string | URL,
  watcher: Watcher,
): Promise<ModelFile<Data>[]> {
  const url = fileAddress(address, typeof document === 'undefined' ? globalThis.location?.href : document.baseURI);
  if (isReleaseAsset(url) && isCrossOrigin(url)) {
    const message = `${shown(url)} is a release's file, and GitHub lets no other site read those.`;
    throw refusal('invalid-url', message, BY_HAND);
  }
  return new Download(store, watcher).model(url, ask);
}
