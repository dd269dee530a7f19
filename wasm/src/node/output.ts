// The files that a conversion writes in Node.
import fs from 'node:fs';
import path from 'node:path';

import { uniqueSuffix, writeAll } from './disk.js';
import { cannotWrite } from './errors.js';

/** A file that takes its name only on `commit`, so that a failure leaves an existing one whole. */
export class PendingFile {
  private descriptor: number | undefined;
  private readonly target: string;
  private readonly temporary: string | undefined;

  constructor(private readonly name: string) {
    try {
      const existing = fs.statSync(name, { throwIfNoEntry: false });
      if (!existing) fs.mkdirSync(path.dirname(name), { recursive: true });
      // A link keeps pointing at the file. A device, such as /dev/null, is written to and not replaced.
      this.target = existing?.isFile() ? fs.realpathSync(name) : name;
      if (!existing || existing.isFile())
        this.temporary = path.join(path.dirname(this.target), `.pb2onnx-${uniqueSuffix()}.part`);
      this.descriptor = this.temporary ? fs.openSync(this.temporary, 'wx', existing?.mode) : fs.openSync(name, 'w');
    } catch (error) {
      throw cannotWrite(name, error);
    }
  }

  write(bytes: Uint8Array): void {
    this.attempt(() => writeAll(this.descriptor!, bytes));
  }

  close(): void {
    const descriptor = this.descriptor;
    this.descriptor = undefined;
    if (descriptor !== undefined) this.attempt(() => fs.closeSync(descriptor));
  }

  commit(): void {
    this.close();
    this.attempt(() => this.temporary && fs.renameSync(this.temporary, this.target));
  }

  /** Does nothing after `commit`. */
  discard(): void {
    try {
      this.close();
    } finally {
      if (this.temporary && fs.existsSync(this.temporary)) fs.unlinkSync(this.temporary);
    }
  }

  private attempt(action: () => void): void {
    try {
      action();
    } catch (error) {
      throw cannotWrite(this.name, error);
    }
  }
}
