import { html, type TemplateResult } from 'lit';

const OUTLINES = {
  add: 'M12 5v14M5 12h14',
  arrow: 'M4 12h16M14 6l6 6-6 6',
  back: 'M20 12H4M10 6l-6 6 6 6',
  check: 'M5 12.5l4.5 4.5L19 7.5',
  chevron: 'M9 6l6 6-6 6',
  close: 'M6 6l12 12M18 6L6 18',
  code: 'M8 7l-5 5 5 5M16 7l5 5-5 5M13.5 5l-3 14',
  copy: 'M9 9h11v11H9zM5 15H4V4h11v1',
  cut: 'M8.5 7.5L20 18M8.5 16.5L20 6M9 6a3 3 0 1 0-6 0 3 3 0 0 0 6 0M9 18a3 3 0 1 0-6 0 3 3 0 0 0 6 0',
  download: 'M12 4v11M7 10.5l5 5 5-5M5 20h14',
  file: 'M6 3h8l5 5v13H6zM14 3v5h5',
  folder: 'M3 5h6l2 3h10v11H3z',
  options: 'M4 7h9M17 7h3M4 17h3M11 17h9M17 7a2 2 0 1 0-4 0 2 2 0 0 0 4 0M11 17a2 2 0 1 0-4 0 2 2 0 0 0 4 0',
  retry: 'M20 12a8 8 0 1 1-2.6-5.9M18 2.5V7h-4.5',
  search: 'M17 10.5a6.5 6.5 0 1 0-13 0 6.5 6.5 0 0 0 13 0M15.5 15.5L20 20',
  spinner: 'M12 4a8 8 0 1 1-8 8',
  stop: 'M12 6v8M12 18v.01',
  wait: 'M20 12a8 8 0 1 0-16 0 8 8 0 0 0 16 0M12 8v4l3 2',
  warning: 'M12 4l9.5 16h-19zM12 10.5v4M12 17.3v.01',
};

export type IconName = keyof typeof OUTLINES;

export const icon = (name: IconName): TemplateResult =>
  html`<svg class="icon icon-${name}" viewBox="0 0 24 24" aria-hidden="true"><path d=${OUTLINES[name]} /></svg>`;
