// Symbolic links inside an archive. They lead only to its own entries, never to a disk.

const LONGEST_CHAIN = 8;

const folderOf = (path: string): string => path.slice(0, path.lastIndexOf('/') + 1);

function resolved(link: string, target: string): string | undefined {
  if (target.startsWith('/')) return undefined;
  const steps: string[] = [];
  for (const step of (folderOf(link) + target).split('/')) {
    if (step === '..' && steps.length > 0 && steps.at(-1) !== '..') steps.pop();
    else if (step !== '.' && step !== '') steps.push(step);
  }
  return steps.join('/');
}

function byFolder(paths: Iterable<string>): Map<string, string[]> {
  const folders = new Map<string, string[]>();
  for (const path of paths) {
    for (let end = path.indexOf('/'); end > 0; end = path.indexOf('/', end + 1)) {
      const folder = path.slice(0, end);
      if (!folders.has(folder)) folders.set(folder, []);
      folders.get(folder)!.push(path);
    }
  }
  return folders;
}

/**
 * Adds the files that the links stand for, so that no model is there twice: a file that a link gives another name, as
 * in a cache of blobs, keeps only that name, and a link to a folder beside it, such as `latest`, is passed over.
 */
export function followLinks<Data>(files: Map<string, Data>, links: Map<string, string>, onAdded: () => void): void {
  const renamed = new Set<string>();
  for (let round = 0, size = -1; links.size > 0 && round < LONGEST_CHAIN && files.size > size; round++) {
    size = files.size;
    const folders = byFolder(files.keys());
    for (const [link, text] of links) {
      const target = resolved(link, text) ?? '';
      if (files.has(target)) {
        files.set(link, files.get(target)!);
        if (link.slice(folderOf(link).length) !== target.slice(folderOf(target).length)) renamed.add(target);
      } else if (folderOf(link) !== folderOf(target) && !link.startsWith(`${target}/`)) {
        for (const path of folders.get(target) ?? []) {
          const alias = link + path.slice(target.length);
          if (!files.has(alias)) onAdded();
          files.set(alias, files.get(path)!);
        }
      }
    }
  }
  for (const path of renamed) files.delete(path);
}
