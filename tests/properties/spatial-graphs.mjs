// Random image networks as text GraphDefs, spelled the way TensorFlow spells them.

/** A small seeded generator of numbers in [0, 1). */
export function seeded(seed) {
  let state = (seed * 2654435761 + 1) % 2147483647;
  return () => (state = (state * 48271) % 2147483647) / 2147483647;
}

const FLOAT = { type: 'DT_FLOAT' };
const INT = { type: 'DT_INT32' };

function attributeText(value) {
  if (Array.isArray(value)) return `list { ${value.map((i) => `i: ${i}`).join(' ')} }`;
  if (typeof value === 'string') return `s: "${value}"`;
  if (typeof value === 'boolean') return `b: ${value}`;
  if (typeof value === 'number') return `i: ${value}`;
  return Object.entries(value).map(([kind, text]) => `${kind}: ${text}`)[0];
}

const shapeText = (shape) => `{ ${shape.map((size) => `dim { size: ${size} }`).join(' ')} }`;

class Network {
  lines = [];

  constructor(random) {
    this.random = random;
  }

  between(low, high) {
    return low + Math.floor(this.random() * (high - low + 1));
  }

  pick(items) {
    return items[this.between(0, items.length - 1)];
  }

  pair(low, high) {
    return [this.between(low, high), this.between(low, high)];
  }

  raw(op, inputs, attributes, name = `n${this.lines.length}`) {
    const attrs = Object.entries(attributes).map(([key, v]) => `attr { key: "${key}" value { ${attributeText(v)} } }`);
    const fields = [`name: "${name}"`, `op: "${op}"`, ...inputs.map((input) => `input: "${input}"`), ...attrs];
    this.lines.push(`node { ${fields.join(' ')} }`);
    return name;
  }

  op(op, inputs, attributes = {}) {
    return this.raw(op, inputs, { T: FLOAT, ...attributes });
  }

  constant(dtype, shape, values) {
    const numbers = values.map((value) => `${dtype === INT ? 'int_val' : 'float_val'}: ${value}`).join(' ');
    const tensor = `{ dtype: ${dtype.type} tensor_shape ${shapeText(shape)} ${numbers} }`;
    return this.raw('Const', [], { dtype, value: { tensor } });
  }

  ints(values, shape = [values.length]) {
    return this.constant(INT, shape, values);
  }

  floats(shape, low = -0.6, high = 0.6) {
    const length = shape.reduce((a, b) => a * b, 1);
    const values = Array.from({ length }, () => (low + (high - low) * this.random()).toFixed(3));
    return this.constant(FLOAT, shape, values);
  }

  sizesOf(x) {
    const shape = this.op('Shape', [x]);
    return this.raw('Slice', [shape, this.ints([1]), this.ints([2])], { T: INT, Index: INT });
  }
}

const CHANNELS = 2;
const steps = (pair) => [1, ...pair, 1];

function conv(net, x, kernel, strides, padding) {
  const [op, outputs] = net.pick([
    ['Conv2D', CHANNELS],
    ['DepthwiseConv2dNative', 1],
  ]);
  return net.op(op, [x, net.floats([...kernel, CHANNELS, outputs])], { strides: steps(strides), padding });
}

function pool(net, x, kernel, strides, padding) {
  return net.op(net.pick(['MaxPool', 'AvgPool']), [x], { ksize: steps(kernel), strides: steps(strides), padding });
}

const slide = (net, ...rest) => net.pick([conv, conv, pool])(net, ...rest);

function pad(net, x, [top, left], [bottom, right]) {
  const paddings = net.ints([0, 0, top, bottom, left, right, 0, 0], [4, 2]);
  const fill = net.pick([0, 0, 0.5]);
  return net.op('PadV2', [x, paddings, net.constant(FLOAT, [], [fill])]);
}

function batchNorm(net, x) {
  const parameters = [-1, -1, -1, 0.5].map((low) => net.floats([CHANNELS], low, 1.5));
  return net.op('FusedBatchNormV3', [x, ...parameters], { U: FLOAT, is_training: false, epsilon: { f: 0.001 } });
}

const POINTWISE = [
  batchNorm,
  (net, x) => net.op('BiasAdd', [x, net.floats([CHANNELS])]),
  (net, x) => net.op(net.pick(['Mul', 'AddV2', 'Maximum']), [x, net.floats(net.pick([[], [CHANNELS]]))]),
  (net, x) => net.op(net.pick(['Relu', 'Relu6', 'Tanh', 'Softmax']), [x]),
  (net, x) => net.op('Mul', [x, net.op('Sigmoid', [x])]),
];

const pointwise = (net, x) => net.pick(POINTWISE)(net, x);

// As tf.required_space_to_batch_paddings computes them, with further crops on top.
function margins(net, x, block, front, back, crop) {
  const int = (op, ...inputs) => net.raw(op, inputs, { T: INT });
  const pack = (...inputs) => net.raw('Pack', inputs, { T: INT, N: 2, axis: 1 });
  const padded = int('AddV2', net.sizesOf(x), net.ints(front.map((size, i) => size + back[i])));
  const extra = int('FloorMod', int('Sub', net.ints(block), int('FloorMod', padded, net.ints(block))), net.ints(block));
  return [pack(net.ints(front), int('AddV2', extra, net.ints(back))), pack(net.ints(crop), extra)];
}

// The true pattern, and what only looks like it: padding or a stride inside, crops at the front.
function dilated(net, x) {
  const block = net.pair(1, 3);
  const kernel = net.pair(1, 3);
  const reach = kernel.map((size, i) => (size - 1) * block[i] + net.between(0, 2));
  const front = reach.map((total) => net.between(0, total));
  const crop = net.pick([[0, 0], [0, 0], front.map((size) => Math.min(size, 1))]);
  const back = reach.map((total, i) => total - front[i] + crop[i]);
  const [paddings, crops] = margins(net, x, block, front, back, crop);
  const batched = net.op('SpaceToBatchND', [x, net.ints(block), paddings]);

  let y = net.random() < 0.2 ? pointwise(net, batched) : batched;
  y = slide(net, y, kernel, [1, 1], net.pick(['VALID', 'VALID', 'SAME']));
  for (let count = net.between(0, 2); count > 0; count--) y = pointwise(net, y);
  if (net.random() < 0.1) y = pad(net, y, net.pair(0, 1), net.pair(0, 1));
  if (net.random() < 0.15) y = slide(net, y, net.pair(1, 2), [1, 1], 'SAME');
  return net.op('BatchToSpaceND', [y, net.ints(block), crops]);
}

function resize(net, x) {
  const doubled = net.raw('Mul', [net.sizesOf(x), net.ints(net.pair(1, 2))], { T: INT });
  const grid = net.pick([{}, { align_corners: true }, { half_pixel_centers: true }]);
  const size = net.pick([doubled, net.ints(net.pair(3, 9))]);
  return net.op(net.pick(['ResizeBilinear', 'ResizeNearestNeighbor']), [x, size], grid);
}

function transposedConv(net, x) {
  const shape = net.op('Shape', [x]);
  const strides = net.pair(1, 3);
  const small = conv(net, x, [1, 1], strides, 'SAME');
  const filter = net.floats([...net.pair(1, 4), CHANNELS, CHANNELS]);
  return net.op('Conv2DBackpropInput', [shape, filter, small], { strides: steps(strides), padding: 'SAME' });
}

function repeatRows(net, x) {
  const shape = net.raw('Mul', [net.op('Shape', [x]), net.ints([1, 2, 1, 1])], { T: INT });
  const tiled = net.op('Tile', [net.op('ExpandDims', [x, net.ints([2], [])]), net.ints([1, 1, 2, 1, 1])]);
  return net.op('Reshape', [tiled, shape]);
}

function excite(net, x) {
  const mean = net.op('Mean', [x, net.ints([1, 2])], { keep_dims: true });
  return net.op('Mul', [x, net.op('Sigmoid', [conv(net, mean, [1, 1], [1, 1], 'VALID')])]);
}

// None of these can leave an image empty.
const LAYERS = [
  dilated,
  dilated,
  dilated,
  pointwise,
  pointwise,
  resize,
  transposedConv,
  repeatRows,
  excite,
  (net, x) => slide(net, x, net.pair(1, 4), net.pair(1, 3), 'SAME'),
  (net, x) => slide(net, pad(net, x, net.pair(1, 2), net.pair(1, 2)), net.pair(1, 3), net.pair(1, 2), 'VALID'),
  (net, x) => net.op('AddV2', [x, pointwise(net, conv(net, x, net.pair(1, 3), [1, 1], 'SAME'))]),
];

/** A network from `x:0` to `y:0`, and shapes that it takes. Those with odd seeds declare no sizes. */
export function randomNetwork(seed) {
  const net = new Network(seeded(seed));
  const hasUnknownSizes = seed % 2 === 1;
  const shapes = Array.from({ length: hasUnknownSizes ? 3 : 1 }, () => [
    net.between(1, 2),
    ...net.pair(4, 13),
    CHANNELS,
  ]);
  const declared = hasUnknownSizes ? [-1, -1, -1, CHANNELS] : shapes[0];
  let x = net.raw('Placeholder', [], { dtype: FLOAT, shape: { shape: shapeText(declared) } }, 'x');
  for (let count = net.between(2, 5); count > 0; count--) x = net.pick(LAYERS)(net, x);
  net.raw('Identity', [x], { T: FLOAT }, 'y');
  return { text: `${net.lines.join('\n')}\nversions { producer: 1994 }\n`, shapes };
}

/** A 1-D network with over 2^22 weights and wide padding. A short list of values is filled up with its last. */
export function largeSoundNetwork() {
  const net = new Network(seeded(1));
  const shape = [1, 3, 256];
  const weights = (sizes) => {
    const leading = Array.from({ length: 20_000 }, () => (0.1 * net.random() - 0.05).toFixed(3));
    return net.constant(FLOAT, sizes, [...leading, 0.001]);
  };
  let x = net.raw('Placeholder', [], { dtype: FLOAT, shape: { shape: shapeText(shape) } }, 'x');
  for (const width of [65, 3]) {
    const image = net.op('ExpandDims', [x, net.ints([1], [])]);
    const layer = net.op('Conv2D', [image, weights([1, width, 256, 256])], { strides: steps([1, 1]), padding: 'SAME' });
    x = net.op('Relu', [net.op('Squeeze', [layer], { squeeze_dims: [1] })]);
  }
  net.raw('Identity', [x], { T: FLOAT }, 'y');
  return { text: `${net.lines.join('\n')}\nversions { producer: 1994 }\n`, shapes: [shape] };
}
