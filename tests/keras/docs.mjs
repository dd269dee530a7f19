// The text of docs/layers.md. `node tests/keras/docs.mjs` writes it.
import fs from 'node:fs';
import { fileURLToPath } from 'node:url';

import { readTable } from './fixtures.mjs';

export const docsPath = fileURLToPath(new URL('../../docs/layers.md', import.meta.url));

const isFunction = (name) => !/^[A-Z]/.test(name);
const listed = (names) => names.map((name) => `\`${name}\``).join(', ');

function rowsOf(entries) {
  if (!entries[0].isOp)
    return [
      '| Layer | Limits |',
      '| --- | --- |',
      ...entries.map((entry) => `| ${entry.names.join(', ')} | ${entry.limits} |`),
    ];
  const row = ({ names, limits }) =>
    `| ${names.filter((name) => !isFunction(name)).join(', ')} | ${listed(names.filter(isFunction))} | ${limits} |`;
  return ['| Keras 3 | Keras 2 | Limits |', '| --- | --- | --- |', ...entries.map(row)];
}

export function docsText() {
  const table = readTable();
  const lines = [
    '# Keras layers',
    '',
    'pb2onnx reads these layers from [Keras files](formats.md#keras), and refuses any other by name. An op is listed by its',
    'class in `keras.ops`, and by the function of `tf` that Keras 2 wraps in a TFOpLambda.',
    '',
    'This page is generated from the table of layers: see [tests/keras](../tests/keras/README.md).',
  ];
  for (const family of new Set(table.map((entry) => entry.family)))
    lines.push('', `## ${family}`, '', ...rowsOf(table.filter((entry) => entry.family === family)));
  return `${lines.join('\n')}\n`;
}

if (process.argv[1] === fileURLToPath(import.meta.url)) fs.writeFileSync(docsPath, docsText());
