// Installs the service worker, and tells of a new version without interrupting anyone's work.

export async function workOffline(readyNote: HTMLElement, updateNote: HTMLElement): Promise<void> {
  const { serviceWorker } = navigator;
  const registration = await serviceWorker.register('service-worker.js');
  const watch = (): void => {
    const { installing, active } = registration;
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
