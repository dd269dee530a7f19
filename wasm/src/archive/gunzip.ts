// Browsers' own DecompressionStream cannot be read while the core runs, and each takes other gzip files for damaged.
import {
  Z_BUF_ERROR,
  Z_NO_FLUSH,
  Z_OK,
  Z_STREAM_END,
  zlibInflate,
  zlibInflateInit2,
  zlibInflateReset,
  ZStream,
} from 'pako';

const GZIP_WINDOW_BITS = 16 + 15;
const GZIP_FIRST_BYTE = 0x1f;

// Making a stream's tables takes longer than inflating a small file, and a zip may hold thousands.
let spare: ZStream | undefined;

/** Verifies each member's checksum. Whatever follows the last member, such as a tape's zeros, is passed over. */
export function* gunzip(packed: Iterable<Uint8Array>, pieceSize = 256 * 1024): Generator<Uint8Array<ArrayBuffer>> {
  const stream = spare ?? new ZStream();
  if (spare) zlibInflateReset(stream);
  else zlibInflateInit2(stream, GZIP_WINDOW_BITS);
  spare = undefined;
  try {
    yield* inflated(stream, packed, pieceSize);
  } finally {
    spare = Object.assign(stream, { avail_in: 0, avail_out: 0 });
  }
}

function* inflated(
  stream: ZStream,
  packed: Iterable<Uint8Array>,
  pieceSize: number,
): Generator<Uint8Array<ArrayBuffer>> {
  let status;
  pieces: for (const input of packed) {
    Object.assign(stream, { input, next_in: 0, avail_in: input.length });
    while (stream.avail_in > 0) {
      if (status === Z_STREAM_END) {
        if (input[stream.next_in] !== GZIP_FIRST_BYTE) break pieces;
        zlibInflateReset(stream);
      }
      if (stream.avail_out === 0)
        Object.assign(stream, { output: new Uint8Array(pieceSize), next_out: 0, avail_out: pieceSize });
      status = zlibInflate(stream, Z_NO_FLUSH);
      if (status !== Z_OK && status !== Z_STREAM_END && status !== Z_BUF_ERROR) throw new Error(stream.msg);
      if (stream.avail_out === 0) yield stream.output;
    }
  }
  if (status !== Z_STREAM_END) throw new Error('unexpected end of file');
  if (stream.avail_out > 0) yield stream.output.subarray(0, stream.next_out);
}
