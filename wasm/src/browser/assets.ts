// Loading the converter's own files.
import { type ConversionError, messageOf, refusal } from '../errors.js';

export function cannotStart(cause: unknown): ConversionError {
  const hint = "Check the connection, and that the page's content security policy allows workers and WebAssembly.";
  return refusal('start-failed', `The converter cannot start: ${messageOf(cause)}.`, hint, cause);
}

export async function fetchAsset(address: URL | string): Promise<ArrayBuffer> {
  const response = await fetch(address);
  if (!response.ok) throw new Error(`${response.url} answered with HTTP ${response.status}`);
  return response.arrayBuffer();
}
