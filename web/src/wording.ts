// The package's sentences name the command line's flags. Here each is the control that does the same.

const CONTROLS: Record<string, string | undefined> = {
  'continue-on-error': 'Keep unsupported ops as custom ops',
  'custom-ops': 'Keep unsupported ops as custom ops',
  'concrete-function': 'Signature',
  dequantize: 'Compute in floats',
  'input-type': 'Type',
  inputs: 'Inputs',
  'inputs-as-nchw': 'NCHW',
  'large-model': 'Weights in a separate file',
  metadata: 'Metadata',
  model: 'the buttons',
  opset: 'Opset',
  outputs: 'Outputs',
  'outputs-as-nchw': 'NCHW',
  'rename-inputs': 'New name',
  'rename-outputs': 'New name',
  set: 'Freeze at',
  'signature-def': 'Signature',
  size: 'Fix sizes',
  'state-inputs': 'State as required inputs',
  tag: 'the buttons',
  target: 'Runs on',
  weights: 'Weights',
};

/** A flag, with a value that is quoted or an assignment, or with its twin in the API. */
const FLAG = /(?<=^|[\s(])--([a-z][\w-]*)(?: '([^']*)'| ([^\s=]+)=([^\s,]*[^\s,.])| or the option `\w+`| required\b)?/g;

function control(whole: string, flag: string, quoted?: string, name?: string, value?: string): string {
  const label = CONTROLS[flag.replaceAll('_', '-')];
  if (!label) return whole;
  if (label === CONTROLS.model) return label;
  const [, shape] = /\[(.*)\]$/.exec(quoted ?? '') ?? [];
  if (shape !== undefined) return `“Shape” ${shape.replaceAll('-1', '?').replaceAll(',', ', ')}`;
  if (name && name !== 'NAME') return `“${label}” ${value} for ${name}`;
  return quoted ? `“${label}” ${quoted}` : `“${label}”`;
}

export const inPageTerms = (sentence: string): string => sentence.replace(FLAG, control);
