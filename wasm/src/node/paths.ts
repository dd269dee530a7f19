// The files that a path stands for: all below a folder, or a file with those that the core says belong to it.
import fs from 'node:fs';
import path from 'node:path';

import { type ConversionError, refusal } from '../errors.js';
import { type Bytes, isLitter, type ModelFile } from '../files.js';
import { type Ask, gather } from '../gather.js';
import type { OpenFiles } from './disk.js';
import { cannotRead } from './errors.js';

const ABSENT = ['ENOENT', 'ENOTDIR', 'ELOOP', 'ENAMETOOLONG'];

export class Paths {
  /** What was passed over since it cannot be read. It matters only if something turns out to be missing. */
  readonly unread: ConversionError[] = [];

  constructor(private readonly opened: OpenFiles) {}

  async filesAt(given: string, ask: Ask<Bytes>): Promise<ModelFile[]> {
    const stats = this.attempt(given, () => fs.statSync(given));
    if (stats?.isDirectory()) return this.filesBelow(given, '', []);
    const [folder, name] = [path.dirname(given), path.basename(given)];
    const place = {
      open: (relative: string) => this.entry(path.join(folder, relative)).data,
      list: (relative: string) => this.namesIn(path.join(folder, relative)).filter((entry) => !isLitter(entry)),
    };
    const files = await gather(name, stats && this.opened.file(given, stats.size), place, ask);
    if (files.length === 0) throw this.unread[0] ?? refusal('not-found', `There is no file or folder ${given}.`);
    return files;
  }

  // Links are followed, as model caches are made of them, but never back into a folder above.
  private filesBelow(folder: string, prefix: string, above: string[]): ModelFile[] {
    const real = this.attempt(folder, () => fs.realpathSync(folder));
    if (real === undefined || above.includes(real) || isLitter(prefix)) return [];
    return this.namesIn(folder).flatMap((name) => {
      const location = path.join(folder, name);
      const { isFolder, data } = this.entry(location);
      if (isFolder) return this.filesBelow(location, `${prefix}${name}/`, [...above, real]);
      return data && !isLitter(name) ? [{ path: prefix + name, data }] : [];
    });
  }

  private namesIn(folder: string): string[] {
    return this.attempt(folder, () => fs.readdirSync(folder).sort()) ?? [];
  }

  private entry(location: string): { isFolder?: boolean; data?: Bytes } {
    const found = this.attempt(location, () => {
      const stats = fs.statSync(location);
      if (!stats.isFile()) return { isFolder: stats.isDirectory() };
      fs.accessSync(location, fs.constants.R_OK);
      return { data: this.opened.file(location, stats.size) };
    });
    return found ?? {};
  }

  private attempt<Result>(location: string, work: () => Result): Result | undefined {
    try {
      return work();
    } catch (error) {
      if (!ABSENT.includes((error as NodeJS.ErrnoException).code ?? '')) this.unread.push(cannotRead(location, error));
      return undefined;
    }
  }
}
