// The models that the converter holds, converted one at a time. It knows nothing of how they are shown.
import { ConversionError, type Conversion, type NamedFile } from 'pb2onnx';
import { ignore, Job } from './job.js';
import { joined, modelOf, modelsAmong, type Model } from './models.js';
import type { Settings } from './settings.js';

export class Shelf {
  jobs: Job[] = [];
  /** None on the first screen. */
  shown?: Job;
  #lastTurn: Promise<unknown> = Promise.resolve();
  #lastDrop: Promise<unknown> = Promise.resolve();

  constructor(
    /** What a new model starts with. It throws if the host page's options are faulty. */
    private readonly defaults: () => Settings,
    private readonly onChange: (job?: Job) => void,
  ) {}

  show(job: Job | undefined): void {
    this.shown = job;
    this.onChange();
  }

  add(model: Model): Job {
    const job = new Job(model, this.onChange);
    this.jobs.push(job);
    this.show(job);
    return job;
  }

  remove(job: Job): void {
    const at = this.jobs.indexOf(job);
    if (at < 0) return;
    this.jobs.splice(at, 1);
    job.dispose();
    this.show(this.shown === job ? (this.jobs[at] ?? this.jobs.at(-1)) : this.shown);
  }

  /** `own` gives settings to lay over the defaults. */
  async start(job: Job, own: () => Settings = () => ({})): Promise<Conversion> {
    let settings: Settings;
    try {
      settings = { ...this.defaults(), ...own() };
    } catch (error) {
      job.refuse(error);
      throw error;
    }
    return this.run(job, settings);
  }

  run(job: Job, settings: Settings): Promise<Conversion> {
    return job.run(settings, (work) => {
      const conversion = this.#lastTurn.then(work);
      this.#lastTurn = conversion.then(ignore, ignore);
      return conversion;
    });
  }

  /** Adds the models among dropped files. Drops keep their order, however long a folder takes to list. */
  take(files: NamedFile[] | Promise<NamedFile[]>): Promise<unknown> {
    return (this.#lastDrop = Promise.all([files, this.#lastDrop])
      .then(([all]) => this.#sort(all))
      .catch((error: unknown) => this.add({ path: 'The dropped files', stem: 'model', source: [] }).refuse(error)));
  }

  async #sort(files: NamedFile[]): Promise<void> {
    if (!files.length) return;
    const models = await modelsAmong(files).catch((error: unknown) => {
      if (!(error instanceof ConversionError)) throw error;
      return [modelOf(files)]; // converting meets the same problem, and can be tried again
    });
    if (models.length === 1 && (await this.#complete(models[0]!))) return;
    const jobs = models.map((model) => this.add(model));
    this.show(jobs[0] ?? this.shown);
    for (const job of jobs) this.start(job).catch(ignore);
  }

  /** A graph and its weights may come in either order, and wrong weights may be followed by the right ones. */
  async #complete(part: Model): Promise<boolean> {
    if (!part.isPart) return false;
    const isOpen = (job: Job): boolean => job.outcome?.kind !== 'converted' || job === this.shown;
    const likeliestFirst = this.jobs.toReversed().sort((a, b) => Number(b === this.shown) - Number(a === this.shown));
    for (const job of likeliestFirst.filter(isOpen)) {
      const model = await joined(job.model, part);
      if (!model || !this.jobs.includes(job)) continue;
      // A finished result stays, and the graph with its other weights is a further model.
      const heir = job.outcome?.kind === 'converted' ? this.add(model) : job;
      heir.model = model;
      this.show(heir);
      this.run(heir, job.wanted).catch(ignore);
      return true;
    }
    return false;
  }
}
