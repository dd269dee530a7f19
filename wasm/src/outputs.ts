import type { OutputKind } from './engine.js';
import type { Conversion, NamedBlob } from './types.js';

export interface Output extends NamedBlob {
  kind: OutputKind;
}

/** Sorts the files that the core wrote into the fields of a result. */
export function outputFields(outputs: Output[]): Omit<Conversion, 'report'> {
  const fields: Omit<Conversion, 'report'> = {};
  for (const { kind, name, data } of outputs) {
    if (kind === 'model') fields.model = data;
    else if (kind === 'externalData') fields.externalData = { name, data };
    else (fields.state ??= []).push({ name, data });
  }
  return fields;
}
