// What no converter can beat: `node copy.mjs OUTPUT FILE...` reads and writes the same bytes, in pieces of 4 MB.
import fs from 'node:fs';

const [output = '', ...files] = process.argv.slice(2);
const piece = Buffer.allocUnsafe(4 << 20);
const target = fs.openSync(output, 'w');
for (const file of files) {
  const source = fs.openSync(file, 'r');
  for (let size; (size = fs.readSync(source, piece)) > 0;) fs.writeFileSync(target, piece.subarray(0, size));
  fs.closeSync(source);
}
fs.closeSync(target);
