// The package in Node. index.ts documents the API.
import type * as api from './index.js';
import * as inNode from './node/convert.js';

export { download } from './download.js';
export { ConversionError } from './errors.js';
export { reportToText } from './text.js';
export { version } from './version.js';

export const convert: typeof api.convert = inNode.convert;
export const inspect: typeof api.inspect = inNode.inspect;
export const preload: typeof api.preload = () => Promise.resolve().then(() => void inNode.loadEngine());
