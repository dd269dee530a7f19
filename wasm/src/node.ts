// The package in Node. index.ts documents the API.
import type * as api from './index.js';
import * as inNode from './node/convert.js';

export { ConversionError } from './errors.js';
export { safeModelName as modelName } from './names.js';
export { reportToText } from './text.js';
export { version } from './version.js';

export const convert: typeof api.convert = inNode.convert;
export const inspect: typeof api.inspect = inNode.inspect;
export const preload: typeof api.preload = inNode.preload;
export const download: typeof api.download = inNode.download;
export const findModels: typeof api.findModels = inNode.findModels;
