// From the address that a person has to the address of a model's main file, or of its folder.
import { refusal } from './errors.js';

// A page of the kind `tree` may show a folder or a file. A repository's own page shows a folder.
function fileOfGitHubPage(url: URL): URL {
  const [, repository, path] = /^\/([^/]+\/[^/]+)(?:\/(?:blob|raw|tree)\/(.+?))?\/?$/.exec(url.pathname) ?? [];
  return repository ? new URL(`https://raw.githubusercontent.com/${repository}/${path ?? 'HEAD/'}`) : url;
}

function fileOfHuggingFacePage(url: URL): URL {
  const page = /^\/((?:datasets\/|spaces\/)?[^/]+\/[^/]+)(?:\/(?:blob|raw|tree)\/(.+?))?\/?$/;
  const [, repository, path] = page.exec(url.pathname) ?? [];
  return repository ? new URL(`https://huggingface.co/${repository}/resolve/${path ?? 'main/'}`) : url;
}

// TensorFlow Hub, and Kaggle after it, show a page unless the query asks for the model: tensorflow.org/hub/hosting.
function fileOfHubPage(url: URL): URL {
  if (/[?&](tf-hub|lite|tfjs)-format=/.test(url.search)) return url;
  const page = url.origin + url.pathname.replace(/(\/model\.json)?\/?$/, '');
  if (/\/(tfjs-model|tfjs)\//i.test(url.pathname)) return new URL(`${page}/model.json?tfjs-format=file`);
  const isLite = /\/(lite-model|tflite)\//i.test(url.pathname);
  return new URL(`${page}?${isLite ? 'lite-format=tflite' : 'tf-hub-format=compressed'}`);
}

const hostOf = (url: URL): string => url.host.replace(/^www\./, '');

/** Maps a page of GitHub, Hugging Face or TensorFlow Hub to what it shows. */
export function fileAddress(given: string | URL, base?: string): URL {
  const url = URL.canParse(given, base) ? new URL(given, base) : undefined;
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
  const host = hostOf(url);
  if (host === 'github.com') return fileOfGitHubPage(url);
  if (host === 'huggingface.co' || host === 'hf.co') return fileOfHuggingFacePage(url);
  if (host === 'tfhub.dev' || (host === 'kaggle.com' && url.pathname.startsWith('/models/'))) return fileOfHubPage(url);
  return url;
}

/** GitHub serves these without the header that lets a page of another site read them. */
export function isReleaseAsset(url: URL): boolean {
  return hostOf(url) === 'github.com' && /^\/[^/]+\/[^/]+\/releases\/(latest\/)?download\//.test(url.pathname);
}

/** Keeps the query, which may grant access to the whole folder. */
export function beside(url: URL, path: string): URL {
  return new URL(`./${path.split('/').map(encodeURIComponent).join('/')}${url.search}`, url);
}

export function decodedPath(path: string): string {
  try {
    return decodeURIComponent(path);
  } catch {
    return path;
  }
}

/** Empty for an address that ends in a slash. */
export function fileName(url: URL): string {
  return decodedPath(url.pathname.slice(url.pathname.lastIndexOf('/') + 1)).replaceAll(/[/\\]/g, '_');
}

/** Where GitHub keeps the content of a file that it shows as a Git LFS pointer. */
export function largeFileAddress(url: URL): URL | undefined {
  if (url.host !== 'raw.githubusercontent.com') return undefined;
  return new URL(`https://media.githubusercontent.com/media${url.pathname}`);
}
