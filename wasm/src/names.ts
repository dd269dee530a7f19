// What to call the result of a model.

// These say only what kind of model their folder holds.
const USUAL_NAMES = /^(saved_model( \(\d+\))?\.pb(txt)?|tfhub_module\.pb|model\.json|config\.json)$/i;
const EXTENSIONS = /(\.(pb|pbtxt|meta|tflite|lite|task|json|h5|hdf5|keras|zip|tar|gz|tgz))+$/i;

/** A file name without its extension, from the steps of a model's path. */
export function modelName(steps: string[]): string {
  const telling = steps.filter((step) => step !== '' && !USUAL_NAMES.test(step));
  return (telling.at(-1) ?? '').replace(EXTENSIONS, '') || 'model';
}

/** The same for a path that came from elsewhere, in which a number is a version and not a name. */
export function safeModelName(path: string): string {
  const name = modelName(path.split(/[/\\]/).filter((step) => !/^\d+$/.test(step)));
  return name.replace(/[\p{C}<>:"|?*]/gu, '_').replace(/^\.+/, '') || 'model';
}
