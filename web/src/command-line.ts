// The command that does what the page did.
import { givenInputs, type Settings } from './settings.js';
import { quoted } from './shell.js';
import { PACKAGE_ADDRESS } from './site.js';

const notAFlag = (path: string): string => (path.startsWith('-') ? `./${path}` : path);

const pairs = (record?: Readonly<Record<string, string | number | null>>): string[] =>
  Object.entries(record ?? {}).map(([name, value]) => (value === null ? name : `${name}:${value}`));

export const valueText = (value: unknown): string => (typeof value === 'string' ? value : JSON.stringify(value));

const assignments = (flag: string, record?: Readonly<Record<string, unknown>>): [string, string][] =>
  Object.entries(record ?? {}).map(([name, value]) => [flag, `${name}=${valueText(value)}`]);

/** No registry has the package, so `npx pb2onnx` would fail, or run a stranger's. */
const PROGRAM = `npx --yes ${quoted(PACKAGE_ADDRESS)}`;

export function commandLine(path: string, output: string, settings: Settings, program = PROGRAM): string {
  const inputs = givenInputs(settings)?.map(([name, shape]) =>
    shape ? `${name}[${shape.map((size) => size ?? -1).join()}]` : name,
  );
  const flags: [string, string | number | boolean | readonly string[] | undefined][] = [
    ['--model', settings.model],
    ['--tag', settings.tags],
    ['--signature_def', settings.signature],
    ['--target', settings.target],
    ['--opset', settings.opset],
    ['--inputs', inputs],
    ['--outputs', settings.outputs],
    ...assignments('--set', settings.set),
    ...assignments('--size', settings.sizes),
    ...assignments('--input-type', settings.inputTypes),
    ...assignments('--metadata', settings.metadata),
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
    ['--weights', settings.weights],
    ['--dequantize', settings.dequantize],
    ['--large_model', settings.largeModel],
    ['--state-inputs', settings.stateInputs],
    ['--skip-rewrites', settings.skipRewrites],
    ['--output', notAFlag(output)],
  ];
  const words = flags.flatMap(([flag, value]) => {
    if (value === true) return [flag];
    return value && String(value) ? [`${flag} ${quoted(String(value))}`] : [];
  });
  const parts = [`${program} ${quoted(notAFlag(path))}`, ...words];
  return parts.join(parts.join(' ').length > 100 ? ' \\\n  ' : ' ');
}
