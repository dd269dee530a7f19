/** What a thread can be asked to run: a method of `Engine`. */
export type Action = 'convert' | 'inspect' | 'reference' | 'wanted' | 'findModels';

/** The others only sort files, and take an archive as it is. */
export function readsModel(action: Action): boolean {
  return action !== 'wanted' && action !== 'findModels';
}
