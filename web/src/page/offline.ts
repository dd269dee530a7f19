// Installs the service worker, and tells of a new version without interrupting anyone's work.
import { saveBlob } from '../views/controls.js';

export async function workOffline(readyNote: HTMLElement, updateNote: HTMLElement): Promise<void> {
  const { serviceWorker } = navigator;
  // The worker answers a page's greeting only if it has a newer version.
  serviceWorker.startMessages();
  serviceWorker.addEventListener('message', () => (updateNote.hidden = false));
  const registration = await serviceWorker.register('service-worker.js');
  const watch = (): void => {
    const { installing, waiting, active } = registration;
    if (active && waiting) updateNote.hidden = false;
    installing?.addEventListener('statechange', () => {
      if (active && installing.state === 'installed') updateNote.hidden = false;
    });
  };
  watch();
  registration.addEventListener('updatefound', watch);
  updateNote.querySelector('button')?.addEventListener('click', () => location.reload());

  (await serviceWorker.ready).active?.postMessage(import.meta.url);
  readyNote.hidden = false;
}

/** A plain download would pass the service worker by, and fail in silence. */
export function offerSingleFile(link: HTMLAnchorElement, failureNote: HTMLElement): void {
  const save = async (): Promise<void> => {
    const response = await fetch(link.href);
    if (!response.ok) throw new Error(`HTTP ${response.status}`);
    saveBlob('pb2onnx.html', await response.blob());
  };
  link.addEventListener('click', (event) => {
    event.preventDefault();
    failureNote.hidden = true;
    save().catch(() => (failureNote.hidden = false));
  });
}
