// Installs the service worker, and moves to a new version without interrupting anyone's work.
import type { UpdateRequest } from './service-worker.js';

export async function workOffline(readyNote: HTMLElement, updateNote: HTMLElement): Promise<void> {
  const { serviceWorker } = navigator;
  const registration = await serviceWorker.register('service-worker.js');
  const ask = (request: UpdateRequest): void => registration.waiting?.postMessage(request);
  let hasWork = document.querySelector('pb2onnx-converter')?.src != null;
  let isReloadWanted = false;
  let isControlled = serviceWorker.controller !== null;

  const offerUpdate = (): void => {
    if (registration.waiting && isControlled) updateNote.hidden = false;
  };
  const watch = (): void => registration.installing?.addEventListener('statechange', offerUpdate);
  watch();
  registration.addEventListener('updatefound', watch);
  document.addEventListener('pb2onnx-progress', () => (hasWork = true));
  updateNote.querySelector('button')?.addEventListener('click', () => {
    isReloadWanted = true;
    if (registration.waiting) ask('now');
    else location.reload();
  });
  serviceWorker.addEventListener('controllerchange', () => {
    if (isControlled && (isReloadWanted || !hasWork)) location.reload();
    else if (isControlled) updateNote.hidden = false;
    isControlled = true;
  });

  // A reload alone never ends the old version, so a fresh page does.
  if (!hasWork) ask('if-alone');
  offerUpdate();
  await serviceWorker.ready;
  readyNote.hidden = false;
}
