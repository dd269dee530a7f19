// Which files a path stands for. native/files.cpp follows the same rule.
import fs from 'node:fs';
import path from 'node:path';

import { refusal } from '../errors.js';
import { isLitter } from '../files.js';

export interface FoundFile {
  /** For the core: relative, with forward slashes. */
  name: string;
  /** For the file system. */
  location: string;
  stats: fs.Stats;
}

function entriesOf(folder: string, prefix: string): FoundFile[] {
  return fs
    .readdirSync(folder)
    .sort()
    .flatMap((name) => {
      const location = path.join(folder, name);
      const stats = fs.statSync(location, { throwIfNoEntry: false });
      return stats ? [{ name: prefix + name, location, stats }] : [];
    });
}

// Links are followed, as model caches are made of them, but never back into a folder above.
function filesBelow(folder: string, prefix: string, above: string[] = []): FoundFile[] {
  const real = fs.realpathSync(folder);
  if (above.includes(real) || isLitter(prefix)) return [];
  return entriesOf(folder, prefix).flatMap((entry) => {
    if (entry.stats.isDirectory()) return filesBelow(entry.location, `${entry.name}/`, [...above, real]);
    return entry.stats.isFile() && !isLitter(entry.name) ? [entry] : [];
  });
}

function companionsOf(file: string): FoundFile[] {
  const folder = path.dirname(file);
  if (path.parse(file).name === 'saved_model') {
    const parts = ['variables', 'assets'].filter((name) =>
      fs.statSync(path.join(folder, name), { throwIfNoEntry: false })?.isDirectory(),
    );
    return parts.flatMap((name) => filesBelow(path.join(folder, name), `${name}/`));
  }
  if (path.extname(file) !== '.meta') return [];
  const isPart = ({ name, stats }: FoundFile): boolean =>
    /^checkpoint$|\.index$|\.data-[^.]*$/.test(name) && stats.isFile();
  return entriesOf(folder, '').filter((entry) => isPart(entry) && !isLitter(entry.name));
}

/**
 * A folder gives every file below it. A file gives itself and what belongs to it: `variables/` and `assets/` beside a
 * `saved_model.pb`, or a checkpoint's index and data beside a `.meta` file. A checkpoint's prefix stands for that file.
 */
export function filesAt(given: string): FoundFile[] {
  const location = !fs.existsSync(given) && fs.existsSync(`${given}.meta`) ? `${given}.meta` : given;
  const stats = fs.statSync(location, { throwIfNoEntry: false });
  if (!stats) throw refusal('not-found', `There is no file or folder ${given}.`);
  if (stats.isDirectory()) return filesBelow(location, '');
  return [{ name: path.basename(location), location, stats }, ...companionsOf(location)];
}
