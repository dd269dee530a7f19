// What the check needs of a TensorFlow Lite file, by the fields' places in Lite's schema. Nothing here comes from the
// converter's reader.
import { ByteBuffer } from 'flatbuffers';

const MODEL = { codes: 1, subgraphs: 2, signatures: 7 };
const CODE = { old: 0, custom: 1, builtin: 3 };
const SIGNATURE = { key: 2, subgraph: 4 };
const SUBGRAPH = { tensors: 0, inputs: 1, outputs: 2, operators: 3 };
const TENSOR = { shape: 0, type: 1, name: 3, quantization: 4, signature: 7 };
const QUANTIZATION = { scale: 2 };
const OPERATOR = { code: 0, inputs: 1, outputs: 2 };
const TYPES = `float32 float16 int32 uint8 int64 string bool int16 complex64 int8 float64 complex128 uint64 resource
  variant uint32 uint16 int4`.split(/\s+/);

export interface LiteTensor {
  name: string;
  type: string;
  shape: number[];
  /** With -1 for an unknown size. Empty for a scalar, and for an unknown rank. */
  declared: number[];
  /** Of its levels; 0 where it has none. */
  scale: number;
}

export interface LiteOperator {
  /** A builtin's number, or a custom op's name. */
  code: number | string;
  inputs: number[];
  outputs: number[];
}

export class LiteFile {
  readonly tensors: LiteTensor[];
  readonly operators: LiteOperator[];
  readonly inputs: number[];
  readonly outputs: number[];
  private readonly buffer: ByteBuffer;
  private readonly root: number;
  private readonly subgraph: number;

  constructor(bytes: Uint8Array, signature?: string) {
    const buffer = (this.buffer = new ByteBuffer(bytes));
    this.root = buffer.__indirect(0);
    const chosen = this.tables(this.root, MODEL.signatures).find((at) => this.text(at, SIGNATURE.key) === signature);
    this.subgraph = this.tables(this.root, MODEL.subgraphs)[chosen ? this.integer(chosen, SIGNATURE.subgraph) : 0]!;
    this.inputs = this.integers(this.subgraph, SUBGRAPH.inputs);
    this.outputs = this.integers(this.subgraph, SUBGRAPH.outputs);
    this.tensors = this.tables(this.subgraph, SUBGRAPH.tensors).map((at) => this.tensor(at));
    const codes = this.tables(this.root, MODEL.codes).map(
      (at) => this.text(at, CODE.custom) || Math.max(this.byte(at, CODE.old), this.integer(at, CODE.builtin)),
    );
    this.operators = this.tables(this.subgraph, SUBGRAPH.operators).map((at) => ({
      code: codes[this.integer(at, OPERATOR.code)]!,
      inputs: this.integers(at, OPERATOR.inputs).filter((index) => index >= 0),
      outputs: this.integers(at, OPERATOR.outputs),
    }));
  }

  /**
   * A copy that has this subgraph first, no signatures, and these outputs and shapes. LiteRT.js cannot resize an input,
   * and makes room for an output by the shape in the file.
   */
  restated(outputs: number[], shapes: Map<number, number[]>): Uint8Array {
    const original = this.buffer.bytes();
    const tensors = this.tables(this.subgraph, SUBGRAPH.tensors);
    const lists = new Map([
      [this.field(this.subgraph, SUBGRAPH.outputs), outputs],
      [this.field(this.root, MODEL.signatures), []],
    ]);
    for (const [index, shape] of shapes) {
      for (const field of [TENSOR.shape, TENSOR.signature]) lists.set(this.field(tensors[index]!, field), shape);
    }
    lists.delete(0);
    let end = 4 * Math.ceil(original.length / 4);
    const copy = new ByteBuffer(
      new Uint8Array([...lists.values()].reduce((sum, list) => sum + 4 + 4 * list.length, end)),
    );
    copy.bytes().set(original);
    const [first = 0] = this.places(this.root, MODEL.subgraphs);
    copy.writeInt32(first, this.subgraph - first);
    for (const [field, list] of lists) {
      copy.writeInt32(field, end - field);
      for (const number of [list.length, ...list]) copy.writeInt32((end += 4) - 4, number);
    }
    return copy.bytes();
  }

  private tensor(at: number): LiteTensor {
    const shape = this.integers(at, TENSOR.shape);
    const signature = this.integers(at, TENSOR.signature);
    const type = TYPES[this.byte(at, TENSOR.type)] ?? 'unknown';
    const quantization = this.field(at, TENSOR.quantization);
    const [scale] = quantization ? this.places(this.buffer.__indirect(quantization), QUANTIZATION.scale) : [];
    return {
      name: this.text(at, TENSOR.name),
      type,
      shape,
      declared: signature.length ? signature : shape,
      scale: scale && type.includes('int') ? this.buffer.readFloat32(scale) : 0,
    };
  }

  /** Where it lies; 0 where the table lacks it. */
  private field(table: number, field: number): number {
    const offset = this.buffer.__offset(table, 4 + 2 * field);
    return offset && table + offset;
  }

  /** Of a list's elements, of four bytes each. */
  private places(table: number, field: number): number[] {
    const at = this.field(table, field);
    return Array.from({ length: at && this.buffer.__vector_len(at) }, (_, i) => this.buffer.__vector(at) + 4 * i);
  }

  private tables(table: number, field: number): number[] {
    return this.places(table, field).map((at) => this.buffer.__indirect(at));
  }

  private integers(table: number, field: number): number[] {
    return this.places(table, field).map((at) => this.buffer.readInt32(at));
  }

  private integer(table: number, field: number): number {
    const at = this.field(table, field);
    return at && this.buffer.readInt32(at);
  }

  private byte(table: number, field: number): number {
    const at = this.field(table, field);
    return at && this.buffer.readUint8(at);
  }

  private text(table: number, field: number): string {
    const at = this.field(table, field);
    return at ? (this.buffer.__string(at) as string) : '';
  }
}
