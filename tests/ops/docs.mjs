// The text of docs/ops.md. `node tests/ops/docs.mjs` writes it.
import fs from 'node:fs';
import { fileURLToPath } from 'node:url';

import { convert } from 'pb2onnx';

import { liteOps } from '../lite/cases.mjs';
import { attempt, NEWEST_OPSET } from './check.mjs';
import { casesOf, families, readTable } from './fixtures.mjs';

const OLDEST_OPSET = 8;

export const docsPath = fileURLToPath(new URL('../../docs/ops.md', import.meta.url));

const cases = families.flatMap(casesOf).filter((testCase) => !testCase.refusal);

/** The cases that are about this op; failing those, all whose graphs hold it. */
export function casesFor(op) {
  const own = cases.filter((testCase) => testCase.subject === op);
  return own.length > 0 ? own : cases.filter((testCase) => testCase.ops.includes(op));
}

async function lowestOpset(op) {
  for (let opset = OLDEST_OPSET; opset <= NEWEST_OPSET; opset++) {
    for (const testCase of casesFor(op)) {
      const refusal = await attempt(convert, testCase, testCase.variants[0], opset).catch((cause) => {
        throw new Error(`${testCase.name} at opset ${opset}: ${cause.message}`, { cause });
      });
      if (refusal === null) return opset;
    }
  }
  return 'untested';
}

export async function docsText() {
  const table = readTable();
  const lines = [
    '# Ops',
    '',
    `pb2onnx converts these ${table.length} TensorFlow ops to standard ONNX, and refuses any other by name.`,
    '',
    '**From opset** is the lowest at which one of the op’s test cases, at fixed sizes, converts and gives TensorFlow’s',
    'results on ONNX Runtime Web. Unknown sizes, run-time axes and some types or attributes need a later one; the',
    'refusal then names the opsets that work. An input that makes TensorFlow fail, such as an index out of range, need',
    'not make the ONNX model fail.',
    '',
    'This page is generated from the translator table: see [tests/ops](../tests/ops/README.md).',
  ];
  for (const family of new Set(table.map((entry) => entry.family))) {
    lines.push('', `## ${family}`, '', '| Op | From opset | Limits |', '| --- | --- | --- |');
    for (const { op, limits } of table.filter((entry) => entry.family === family)) {
      lines.push(`| ${op.replace(/^_/, '\\_')} | ${await lowestOpset(op)} | ${limits.replaceAll('|', '\\|')} |`);
    }
  }
  lines.push(
    '',
    '## TensorFlow Lite',
    '',
    `These ${liteOps.length} ops of [Lite files](tensorflow-lite.md) convert, with the limits of the ops above that they become.`,
    'So does a Flex op whose name is above.',
    '',
    ...liteOps.join(', ').match(/\S.{0,118}(?= |$)/g),
  );
  return `${lines.join('\n')}\n`;
}

if (process.argv[1] === fileURLToPath(import.meta.url)) fs.writeFileSync(docsPath, await docsText());
