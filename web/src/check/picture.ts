// A picture as the values of an image input.
import type { Size, TensorInfo } from 'pb2onnx';
import type { Values } from 'pb2onnx/check';
import { invalidOption } from '../settings.js';

export const PIXEL_RANGES = [
  [0, 1],
  [-1, 1],
  [0, 255],
] as const;

/** The reference would take minutes on a photograph. */
const LONGEST_SIDE = 512;

const isColour = (size: unknown): boolean => size === 1 || size === 3 || size === 4;

/** Its shape, with the channels that the graph needs where the shape leaves them open; none if it is no image. */
function imageShape({ shape, type, exampleShape }: TensorInfo): Size[] | undefined {
  if (type === 'string' || (shape?.length !== 3 && shape?.length !== 4)) return undefined;
  if (isColour(shape.at(-1)) || (isColour(shape.at(-3)) && shape.length === 4)) return shape;
  const needed = exampleShape?.at(-1);
  return typeof shape.at(-1) === 'string' ? shape.with(-1, isColour(needed) ? needed! : 3) : undefined;
}

export const isImage = (input: TensorInfo): boolean => Boolean(imageShape(input));

export async function pictureValues(file: Blob, input: TensorInfo, range: number): Promise<Values> {
  const declared = imageShape(input);
  if (!declared) throw invalidOption(`${input.name} does not have the shape of an image.`);
  const picture = await createImageBitmap(file).catch(() => {
    throw invalidOption(`The browser cannot read the picture for ${input.name}.`);
  });
  const isPlanar = !isColour(declared.at(-1));
  const shrink = Math.min(1, LONGEST_SIDE / Math.max(picture.width, picture.height));
  const [rows, columns] = [picture.height, picture.width].map((side) => Math.ceil(side * shrink));
  const own = [1, ...(isPlanar ? [3, rows!, columns!] : [rows!, columns!, 3])].slice(-declared.length);
  const shape = declared.map((size, axis) => (typeof size === 'number' ? size : own[axis]!));
  const [height, width, channels] = (isPlanar ? [shape[2], shape[3], shape[1]] : shape.slice(-3)) as [
    number,
    number,
    number,
  ];

  const canvas = new OffscreenCanvas(width, height).getContext('2d')!;
  canvas.drawImage(picture, 0, 0, width, height);
  const pixels = canvas.getImageData(0, 0, width, height).data;
  const [low, high] = input.type.includes('float') ? PIXEL_RANGES[range]! : [0, 255];
  const area = width * height;
  const data = Float32Array.from({ length: shape.reduce((a, b) => a * b) }, (_, index) => {
    const [pixel, channel] = isPlanar ? [index, Math.floor(index / area)] : [Math.floor(index / channels), index];
    return low + ((high - low) * pixels[4 * (pixel % area) + (channel % channels)]!) / 255;
  });
  return { shape, data };
}
