// Where the site that this script came from is, which need not be where the page is.

/** The page and the element share this module, so it is always in a script of assets/. */
const ROOT = SINGLE_FILE ? undefined : new URL('..', import.meta.url);

/** npx keeps what it has fetched by its address, so each version has its own. The single file has no site. */
export const PACKAGE_ADDRESS = ROOT ? new URL(`pb2onnx.tgz?${PACKAGE_DIGEST}`, ROOT).href : './pb2onnx.tgz';

/** The whole page, converting the model at this address if there is one. */
export function pageFor(url: string | undefined, options: object): string {
  const query = new URLSearchParams(url ? { url } : {});
  if (Object.keys(options).length) query.set('options', JSON.stringify(options));
  return `${ROOT?.href ?? ''}?${query}`;
}
