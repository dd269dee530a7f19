// From the address that a person has to the addresses of a model's files.
import { refusal } from './errors.js';

const SAVED_MODEL = 'saved_model.pb';

function fileOfGitHubPage(url: URL): URL {
  const [, repository, view, path] = /^\/([^/]+\/[^/]+)(?:\/(blob|raw|tree)\/(.+?))?\/?$/.exec(url.pathname) ?? [];
  if (!repository) return url;
  const file = view === 'blob' || view === 'raw' ? path : `${path ?? 'HEAD'}/`;
  return new URL(`https://raw.githubusercontent.com/${repository}/${file}`);
}

function fileOfHuggingFacePage(url: URL): URL {
  const page = /^\/((?:datasets\/|spaces\/)?[^/]+\/[^/]+)(?:\/(blob|raw|tree)\/(.+?))?\/?$/;
  const [, repository, view, path] = page.exec(url.pathname) ?? [];
  if (!repository) return url;
  const file = view === 'blob' || view === 'raw' ? path : `${path ?? 'main'}/`;
  return new URL(`https://huggingface.co/${repository}/resolve/${file}`);
}

/** Maps a page of GitHub or Hugging Face to the file that it shows, and a folder to its SavedModel. */
export function fileAddress(given: string | URL, base?: string): URL {
  let url = URL.canParse(given, base) ? new URL(given, base) : undefined;
  if (url?.protocol !== 'http:' && url?.protocol !== 'https:') {
    throw refusal('invalid-url', `${String(given).slice(0, 200)} is not an http or https address.`);
  }
  if (url.username || url.password) {
    const hint = 'Download the file yourself, and convert that.';
    throw refusal(
      'invalid-url',
      'The address holds a user name or a password, and pb2onnx sends no credentials.',
      hint,
    );
  }
  const host = url.host.replace(/^www\./, '');
  if (host === 'github.com') url = fileOfGitHubPage(url);
  else if (host === 'huggingface.co' || host === 'hf.co') url = fileOfHuggingFacePage(url);
  return url.pathname.endsWith('/') ? beside(url, SAVED_MODEL) : url;
}

/** Keeps the query, which may grant access to the whole folder. */
export function beside(url: URL, path: string): URL {
  return new URL(`./${path.split('/').map(encodeURIComponent).join('/')}${url.search}`, url);
}

export function savedModelInside(url: URL): URL {
  return beside(url, `${fileName(url)}/${SAVED_MODEL}`);
}

export function fileName(url: URL): string {
  const name = url.pathname.slice(url.pathname.lastIndexOf('/') + 1);
  try {
    return decodeURIComponent(name);
  } catch {
    return name;
  }
}

/** Where GitHub keeps the content of a file that it shows as a Git LFS pointer. */
export function largeFileAddress(url: URL): URL | undefined {
  if (url.host !== 'raw.githubusercontent.com') return undefined;
  return new URL(`https://media.githubusercontent.com/media${url.pathname}`);
}

/** The path of the checkpoint that belongs to a graph's file, without `.index` or `.data-*`. */
export function checkpointPrefix(name: string): string | undefined {
  if (/^saved_model\.pb(txt)?$/.test(name)) return 'variables/variables';
  return name.endsWith('.meta') ? name.slice(0, -'.meta'.length) : undefined;
}

/**
 * A server lists no folders, so the shards' names come from the index. Its first entry has an empty key (two zero
 * lengths), the value's length, and a header whose first field is the number of shards.
 */
export function shardNames(prefix: string, indexHead: Uint8Array): string[] {
  const at = indexHead.findIndex((byte, i) => byte === 0 && indexHead[i + 1] === 0 && indexHead[i + 3] === 8);
  if (at < 0) return [];
  const [low = 0, high = 0] = indexHead.subarray(at + 4);
  const count = low < 128 ? low : low - 128 + high * 128;
  const padded = (number: number): string => String(number).padStart(5, '0');
  return Array.from({ length: count }, (_, shard) => `${prefix}.data-${padded(shard)}-of-${padded(count)}`);
}
