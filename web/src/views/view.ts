// What the views have in common.
import { LitElement } from 'lit';
import type { Job } from '../job.js';
import type { Model } from '../models.js';
import type { Settings } from '../settings.js';

/** What a view may ask of the converter. */
export interface Actions {
  pick: (kind: 'files' | 'folder') => void;
  /** Without a job, the first screen. */
  show: (job?: Job) => void;
  add: (model: Model) => void;
  remove: (job: Job) => void;
  rerun: (job: Job, settings: Settings) => void;
  /** Converts `src`, or asks for a file where there is none. */
  start: () => void;
}

/** A part of the converter that keeps state of its own. It has no shadow root, so the converter's styles reach it. */
export class Part extends LitElement {
  protected override createRenderRoot(): HTMLElement {
    return this;
  }
}
