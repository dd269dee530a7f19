// The command that does what the page did.
import { givenInputs, type Settings } from './settings.js';

const quoted = (word: string): string => (/^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`);
const notAFlag = (path: string): string => (path.startsWith('-') ? `./${path}` : path);

const pairs = (record: Readonly<Record<string, string | number | null>> = {}): string[] =>
  Object.entries(record).map(([name, value]) => (value === null ? name : `${name}:${value}`));

export const valueText = (value: unknown): string => (typeof value === 'string' ? value : JSON.stringify(value));

export function commandLine(path: string, output: string, settings: Settings): string {
  const inputs = givenInputs(settings)?.map(([name, shape]) =>
    shape ? `${name}[${shape.map((size) => size ?? -1).join()}]` : name,
  );
  const flags: [string, string | number | boolean | readonly string[] | undefined][] = [
    ['--model', settings.model],
    ['--tag', settings.tags],
    ['--signature_def', settings.signature],
    ['--opset', settings.opset],
    ['--inputs', inputs],
    ['--outputs', settings.outputs],
    ...Object.entries(settings.set ?? {}).map(([name, value]): [string, string] => [
      '--set',
      `${name}=${valueText(value)}`,
    ]),
    ['--use_default', settings.useDefault],
    ['--ignore_default', settings.ignoreDefault],
    ['--use-graph-names', settings.useGraphNames],
    ['--rename-inputs', settings.renameInputs],
    ['--rename-outputs', settings.renameOutputs],
    ['--inputs-as-nchw', settings.inputsAsNchw],
    ['--outputs-as-nchw', settings.outputsAsNchw],
    ['--custom-ops', pairs(settings.customOps)],
    ['--extra_opset', pairs(settings.extraOpsets)],
    ['--continue_on_error', settings.continueOnError],
    ['--large_model', settings.largeModel],
    ['--state-inputs', settings.stateInputs],
    ['--skip-rewrites', settings.skipRewrites],
    ['--output', notAFlag(output)],
  ];
  const words = flags.flatMap(([flag, value]) => {
    if (value === true) return [flag];
    return value && String(value) ? [`${flag} ${quoted(String(value))}`] : [];
  });
  const parts = [`npx pb2onnx ${quoted(notAFlag(path))}`, ...words];
  return parts.join(parts.join(' ').length > 100 ? ' \\\n  ' : ' ');
}
