// Gets files from the user: by a drop, or by a picker.
import { ConversionError, type NamedFile } from 'pb2onnx';
import { namedFile } from './models.js';

async function filesUnder(entry: FileSystemEntry): Promise<NamedFile[]> {
  if (entry.isFile) {
    const data = await new Promise<File>((resolve, reject) => (entry as FileSystemFileEntry).file(resolve, reject));
    return [{ path: entry.fullPath.slice(1), data }];
  }
  const reader = (entry as FileSystemDirectoryEntry).createReader();
  const children: FileSystemEntry[] = [];
  for (;;) {
    const batch = await new Promise<FileSystemEntry[]>((resolve, reject) => reader.readEntries(resolve, reject));
    if (!batch.length) return (await Promise.all(children.map(filesUnder))).flat();
    children.push(...batch);
  }
}

/** Must be called during the drop event: the browser empties `transfer` after it. */
export async function droppedFiles(transfer: DataTransfer): Promise<NamedFile[]> {
  const lists = [...transfer.items].map(async (item) => {
    const entry = item.webkitGetAsEntry();
    const file = item.getAsFile();
    if (entry?.isDirectory) return filesUnder(entry);
    return file ? [namedFile(file)] : [];
  });
  const found = await Promise.all(lists).catch((error: unknown) => {
    if (!(error instanceof DOMException)) throw error;
    const message = `The folder cannot be read: ${error.message}`;
    throw new ConversionError([{ code: 'cannot-read', message, hint: 'Choose it with the button, or zip it.' }]);
  });
  return found.flat();
}

export const carriesFiles = (event: DragEvent): boolean => event.dataTransfer?.types.includes('Files') ?? false;

/** Empties the input, so that picking the same file again is a change. */
export function pickedFiles(input: HTMLInputElement): NamedFile[] {
  const files = [...(input.files ?? [])].map(namedFile);
  input.value = '';
  return files;
}
