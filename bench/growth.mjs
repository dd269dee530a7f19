// Inputs whose cost is apt to grow faster than they do, each at a usual size and a larger one. They are TensorFlow.js
// graph models, which take only JSON and raw weights to write.
import fs from 'node:fs';
import path from 'node:path';

import { BlobWriter, TextReader, Uint8ArrayReader, ZipWriter } from '@zip.js/zip.js';

/** @typedef {Record<string, Uint8Array>} Files */

const FLOAT = { type: 'DT_FLOAT' };
const INT = { type: 'DT_INT32' };

/** @param {number[]} sizes */
const shapeOf = (sizes) => ({ dim: sizes.map((size) => ({ size })) });

class Graph {
  /** @type {object[]} */ nodes = [];
  /** @type {object[]} */ functions = [];
  /** @type {{ name: string, shape: number[], dtype: string, data: Float32Array | Int32Array }[]} */ weights = [];

  /** @param {string} op @param {string[]} input @param {object} attr */
  add(op, input, attr = { T: FLOAT }) {
    const name = `${op}_${this.nodes.length}`;
    this.nodes.push({ name, op, input, attr });
    return name;
  }

  /** @param {number[]} sizes */
  input(sizes, dtype = FLOAT) {
    return this.add('Placeholder', [], { dtype, shape: { shape: shapeOf(sizes) } });
  }

  /** @param {number[]} shape @param {Float32Array | Int32Array} data */
  constant(shape, data) {
    const [type, dtype] = data instanceof Int32Array ? [INT, 'int32'] : [FLOAT, 'float32'];
    const tensor = { dtype: type.type, tensorShape: shapeOf(shape) };
    const name = this.add('Const', [], { dtype: type, value: { tensor } });
    this.weights.push({ name, shape, dtype, data });
    return name;
  }

  /** @param {number[]} shape */
  floats(...shape) {
    const data = new Float32Array(shape.reduce((a, b) => a * b));
    for (let i = 0; i < data.length; i++) data[i] = 1 + ((i + this.nodes.length) % 1009) / 1009;
    return this.constant(shape, data);
  }

  /** @param {string} x @param {number[]} order */
  transpose(x, ...order) {
    return this.add('Transpose', [x, this.constant([order.length], Int32Array.from(order))]);
  }

  /** @returns {Files} */
  files() {
    const model = {
      format: 'graph-model',
      modelTopology: { node: this.nodes, library: { function: this.functions }, versions: { producer: 1994 } },
      weightsManifest: [
        { paths: ['weights.bin'], weights: this.weights.map(({ name, shape, dtype }) => ({ name, shape, dtype })) },
      ],
    };
    const weights = Buffer.concat(this.weights.map(({ data }) => new Uint8Array(data.buffer)));
    return { 'model.json': Buffer.from(JSON.stringify(model)), 'weights.bin': weights };
  }
}

/** @param {number} rows */
function scaleBetweenTransposes(rows) {
  const graph = new Graph();
  const scaled = graph.add('Mul', [graph.transpose(graph.floats(rows, 4096), 1, 0), graph.floats(rows)]);
  graph.add('MatMul', [graph.input([-1, rows]), graph.transpose(scaled, 1, 0)]);
  return graph.files();
}

/** @param {number} channels */
function transposedFilterAndNorm(channels) {
  const graph = new Graph();
  const filter = graph.transpose(graph.floats(channels, channels, 3, 3), 2, 3, 1, 0);
  const window = { T: FLOAT, strides: { list: { i: [1, 1, 1, 1] } }, padding: { s: btoa('SAME') } };
  const conv = graph.add('Conv2D', [graph.input([-1, 8, 8, channels]), filter], window);
  const statistics = Array.from({ length: 4 }, () => graph.floats(channels));
  graph.add('Relu', [graph.add('FusedBatchNorm', [conv, ...statistics], { T: FLOAT, is_training: { b: false } })]);
  return graph.files();
}

/** Each loop runs until its tensor has `limit` elements, and the innermost doubles it. @param {number} depth */
function nestedLoops(depth) {
  const graph = new Graph();
  const variables = [FLOAT, INT, INT].map(({ type }, i) => ({ name: ['x', 'limit', 'axis'][i] ?? '', type }));
  /** @param {number} level */
  const loop = (level) => ({
    T: { list: { type: variables.map(({ type }) => type) } },
    cond: { func: { name: 'test' } },
    body: { func: { name: `body${level}` } },
  });
  graph.functions.push({
    signature: { name: 'test', inputArg: variables, outputArg: [{ name: 'goes_on', type: 'DT_BOOL' }] },
    nodeDef: [
      { name: 'size', op: 'Size', input: ['x'], attr: { T: FLOAT } },
      { name: 'less', op: 'Less', input: ['size:output:0', 'limit'], attr: { T: INT } },
    ],
    ret: { goes_on: 'less:z:0' },
  });
  for (let level = 1; level <= depth; level++) {
    const step =
      level < depth
        ? { op: 'While', input: ['x', 'limit', 'axis'], attr: loop(level + 1) }
        : { op: 'ConcatV2', input: ['x', 'x', 'axis'], attr: { T: FLOAT, N: { i: 2 } } };
    const outputArg = variables.map(({ name, type }) => ({ name: `next_${name}`, type }));
    graph.functions.push({
      signature: { name: `body${level}`, inputArg: variables, outputArg },
      nodeDef: [{ name: 'step', ...step }],
      ret: { next_x: 'step:output:0', next_limit: 'limit', next_axis: 'axis' },
    });
  }
  const first = [graph.input([2, 4]), graph.input([], INT), graph.constant([], Int32Array.of(0))];
  graph.add('Identity', [graph.add('While', first, loop(1))]);
  return graph.files();
}

/** @param {number} count */
async function zipWithSmallFiles(count) {
  const zip = new ZipWriter(new BlobWriter(), { useWebWorkers: false });
  for (const [name, data] of Object.entries(scaleBetweenTransposes(4))) await zip.add(name, new Uint8ArrayReader(data));
  for (let i = 0; i < count; i++) await zip.add(`notes/${i}.txt`, new TextReader(`Note ${i}\n`));
  return new Uint8Array(await (await zip.close()).arrayBuffer());
}

/** Writes the inputs into `folder`, and gives their paths. @param {string} folder */
export async function writeGrowthInputs(folder) {
  /** @type {[(size: number) => Files, number[]][]} */
  const kinds = [
    [scaleBetweenTransposes, [1024, 10_240]],
    [transposedFilterAndNorm, [512, 1619]],
    [nestedLoops, [4, 20]],
  ];
  const paths = [];
  for (const [make, sizes] of kinds) {
    for (const size of sizes) {
      const model = path.join(folder, `${make.name}-${size}`);
      fs.mkdirSync(model, { recursive: true });
      for (const [name, data] of Object.entries(make(size))) fs.writeFileSync(path.join(model, name), data);
      paths.push(model);
    }
  }
  for (const count of [1900, 19_000]) {
    const archive = path.join(folder, `smallFiles-${count}.zip`);
    fs.writeFileSync(archive, await zipWithSmallFiles(count));
    paths.push(archive);
  }
  return paths;
}
