// Gathers a model from the path of its main file. The core says what belongs to it, and a place has the files.
import type { ModelFile } from './files.js';

/** One round's answer: core/api/found.h. */
interface Wanted {
  required: string[];
  optional: string[];
  folders: string[];
  files: string[];
}

/** Runs the core's `wanted`, and resolves to its JSON. */
export type Ask<Data> = (files: ModelFile<Data>[], options: string) => Promise<string>;

/** A folder on a disk or on a server. */
export interface Place<Data> {
  /** Undefined where there is no such file. */
  open(path: string, isRequired: boolean): Promise<Data | undefined> | Data | undefined;
  /** The names in a folder, where they can be known. */
  list?(folder: string): string[];
}

// An index may count thousands of shards, of which none is there.
const MOST_MISSING = 16;

/** `main` is the file at `given`, unless that is a folder's address or a checkpoint's prefix. */
export async function gather<Data>(
  given: string,
  main: Data | undefined,
  place: Place<Data>,
  ask: Ask<Data>,
): Promise<ModelFile<Data>[]> {
  const files = new Map<string, Data>(main === undefined ? [] : [[given, main]]);
  const tried = new Set([given]);
  let missing = 0;

  const add = async (paths: string[], need: 'required' | 'optional' | 'listed'): Promise<boolean> => {
    const count = files.size;
    for (const path of paths) {
      if (tried.has(path) || (need === 'required' && missing === MOST_MISSING)) continue;
      tried.add(path);
      const data = await place.open(path, need === 'required');
      if (data !== undefined) files.set(path, data);
      else if (need === 'required') missing++;
      if (data !== undefined && need === 'optional') break;
    }
    return files.size > count;
  };
  const listed = (folder: string): string[] => place.list?.(folder).map((name) => folder + name) ?? [];

  for (;;) {
    const present = Array.from(files, ([path, data]) => ({ path, data }));
    const wanted = JSON.parse(await ask(present, JSON.stringify({ model: given }))) as Wanted;
    const hasGrown =
      (await add(wanted.required, 'required')) ||
      (await add(wanted.optional, 'optional')) ||
      (await add(wanted.folders.flatMap(listed), 'listed'));
    const own = new Set(wanted.files);
    if (!hasGrown) return present.filter(({ path }) => own.has(path));
  }
}
