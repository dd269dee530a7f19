// The flags for what a report or a refusal suggests, ready to be copied into a shell.
import type { Cut, OptionsPatch, Problem, Suggestion } from '../types.js';

function shellWord(word: string): string {
  return /^[\w/:.,@%+=-]+$/.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`;
}

function flagsFor({ inputs = [], outputs = [], set = {}, opset }: OptionsPatch & Partial<Cut>): string {
  const values = [
    ['inputs', inputs.join()],
    ['outputs', outputs.join()],
    ...Object.entries(set).map(([name, value]) => ['set', `${name}=${value}`]),
    ['opset', String(opset ?? '')],
  ];
  return values.flatMap(([flag, value]) => (value ? [`--${flag} ${shellWord(value)}`] : [])).join(' ');
}

export function describeSuggestions({ suggestions = [] }: { suggestions?: Suggestion[] }): string[] {
  return suggestions.map(({ message, options }) => `  ${message}: ${flagsFor(options)}`);
}

export function describeCut([first]: Problem[]): string[] {
  return first?.cut ? [`To convert the rest of the graph: ${flagsFor(first.cut)}`] : [];
}
