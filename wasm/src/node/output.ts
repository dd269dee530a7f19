// The files that a conversion writes in Node. Each is a draft under a temporary name until all are whole, so a failure
// leaves the existing ones as they were.
import fs from 'node:fs';
import path from 'node:path';

import { refusal } from '../errors.js';
import { uniqueSuffix, writeAll } from './disk.js';
import { cannotWrite } from './errors.js';

const ANYONE_WRITES = 0o222;

export interface Draft {
  /** As the user knows it. */
  path: string;
  /** With links followed, so that they keep pointing at the file. */
  target: string;
  temporary: string;
}

function writing<Result>(name: string, work: () => Result): Result {
  try {
    return work();
  } catch (error) {
    throw cannotWrite(name, error);
  }
}

/** The same for two paths of one file, and undefined where there is none. Windows' numbers need all 64 bits. */
export function identityOf(file: string | number): string | undefined {
  try {
    const stats = typeof file === 'number' ? fs.fstatSync(file, { bigint: true }) : fs.statSync(file, { bigint: true });
    return stats.isFile() ? `${stats.dev}:${stats.ino}` : undefined;
  } catch {
    return undefined;
  }
}

function targetOf(name: string): { target: string; mode?: number } {
  const existing = fs.statSync(name, { throwIfNoEntry: false });
  if (existing) {
    if (!existing.isFile()) throw new Error(existing.isDirectory() ? 'it is a folder' : 'it is no regular file');
    // Renaming would ask only the folder.
    if ((existing.mode & ANYONE_WRITES) === 0) throw new Error('it is read-only');
    fs.accessSync(name, fs.constants.W_OK);
    return { target: fs.realpathSync(name), mode: existing.mode };
  }
  const folder = path.dirname(name);
  // On Windows even a recursive mkdir fails for a drive's root.
  if (!fs.existsSync(folder)) fs.mkdirSync(folder, { recursive: true });
  const target = path.join(fs.realpathSync(folder), path.basename(name));
  const isLink = fs.lstatSync(target, { throwIfNoEntry: false }) !== undefined;
  return isLink ? targetOf(path.resolve(path.dirname(target), fs.readlinkSync(target))) : { target };
}

export class DraftFile {
  private readonly draft: Draft;
  private descriptor: number | undefined;

  /** `announce` hears of the temporary file before it exists, and its caller removes it. */
  constructor(name: string, announce: (temporary: string) => void) {
    const { target, mode } = writing(name, () => targetOf(name));
    this.draft = { path: name, target, temporary: path.join(path.dirname(target), `.pb2onnx-${uniqueSuffix()}.part`) };
    announce(this.draft.temporary);
    this.descriptor = writing(name, () => fs.openSync(this.draft.temporary, 'wx', mode));
  }

  write(bytes: Uint8Array): void {
    writing(this.draft.path, () => writeAll(this.descriptor!, bytes));
  }

  finish(): Draft {
    const { descriptor } = this;
    this.descriptor = undefined;
    if (descriptor !== undefined) writing(this.draft.path, () => fs.closeSync(descriptor));
    return this.draft;
  }

  abandon(): void {
    try {
      this.finish();
    } catch {
      // The failure that led here is the one to tell.
    }
  }
}

export function refuseToOverwrite(inputs: string[], outputs: string[]): void {
  const existing = outputs.filter((name) => identityOf(name) !== undefined);
  if (existing.length === 0) return;
  const taken = new Set(inputs.map(identityOf));
  const input = existing.find((name) => taken.has(identityOf(name)));
  if (input) throw refusal('output-is-input', `${input} is a file of the model itself.`, 'Name another output.');
}

export function refuseNamesakes(drafts: Draft[]): void {
  const twice = drafts.find(({ target }, i) => drafts.findIndex((other) => other.target === target) < i);
  if (twice)
    throw refusal('invalid-option', `Two of the files to write are both ${twice.path}.`, 'Give each its own name.');
}

/** The first is the model, which comes last: whoever sees it finds its other files. */
export function commit(drafts: Draft[]): void {
  for (const { path: name, temporary, target } of drafts.toReversed())
    writing(name, () => fs.renameSync(temporary, target));
}
