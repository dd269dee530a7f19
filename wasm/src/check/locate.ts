// Finds the first tensor that is converted to other values, by converting with each suspect as the output.
import type { Conversion, ConvertOptions } from '../types.js';
import { difference, holdsWideIntegers } from './compare.js';
import { isStep, toleranceFor } from './departures.js';
import { Failure, outcomeOf } from './failures.js';
import { ancestors, type Graph, type GraphNode, isFloat, withRegions } from './graph.js';
import type { Trial } from './inputs.js';
import type { Bench } from './trials.js';

/** Rounding grows from node to node and so crosses the tolerance by little; a fault arrives at once. */
const MOST_EXCESS_OF_ROUNDING = 4;

export interface Culprit {
  tensor: string;
  op: string;
  /** Why its difference need not be a fault. */
  excuse?: string;
}

interface Suspect {
  node: GraphNode;
  port: number;
}

interface Finding {
  excess: number;
  isWide: boolean;
}

export async function locate(
  bench: Bench,
  graph: Graph,
  convert: (options: ConvertOptions) => Promise<Conversion>,
  trial: Trial,
  output: number,
): Promise<Culprit | undefined> {
  const nodes = ancestors(graph, output);
  const tolerance = toleranceFor(nodes);
  const used = new Set([output, ...nodes.flatMap((node) => node.inputs)]);
  const suspects = nodes.flatMap((node) =>
    node.op === 'Const'
      ? []
      : node.outputs.flatMap((value, port) =>
          used.has(value) && !/variant|resource/.test(node.types[port]!) ? [{ node, port }] : [],
        ),
  );
  const valueOf = ({ node, port }: Suspect): number => node.outputs[port]!;
  const nameOf = ({ node, port }: Suspect): string => `${node.name}:${port}`;

  const measure = async (suspect: Suspect): Promise<Finding> => {
    const conversion = await convert({
      outputs: [nameOf(suspect)],
      renameOutputs: undefined,
      outputsAsNchw: undefined,
    });
    const { outputs } = await bench.runOnnx(conversion, trial, []);
    const [expected] = (await bench.runReference(trial, [graph.outputs.length + valueOf(suspect)])).outputs;
    const isRounded = isFloat(suspect.node.types[suspect.port]!);
    const actual = outputs[conversion.report.outputs[0]!.name]!;
    const isWide = !isRounded && holdsWideIntegers(actual);
    return { excess: difference(expected!, actual, { tolerance: isRounded ? tolerance : 0 }).excess, isWide };
  };

  // A suspect that differs clears all that it does not come from, and one that agrees all that it does.
  let culprit: (Suspect & Finding) | undefined;
  for (let left = suspects, next = left.at(-1); next; next = left[left.length >> 1]) {
    const tried = next;
    const found = await outcomeOf(measure(tried), bench.options.signal);
    const before = new Set(found instanceof Failure ? [] : ancestors(graph, valueOf(tried)));
    const differs = !(found instanceof Failure) && found.excess > 1;
    if (differs) culprit = { ...tried, ...found };
    left = left.filter(
      (other) =>
        other !== tried && (differs ? before.has(other.node) : !before.has(other.node) || other.node === tried.node),
    );
  }
  if (!culprit) return undefined;

  const found = { tensor: nameOf(culprit), op: culprit.node.op };
  if (isStep(culprit.node)) {
    return {
      ...found,
      excuse: `all agrees up to ${found.op} (${found.tensor}), where a difference in rounding can change the result`,
    };
  }
  if (withRegions([culprit.node]).some(({ types }) => types.includes('float64')) || culprit.isWide) {
    return {
      ...found,
      excuse: `${found.op} (${found.tensor}) is in float64 or holds large integers, and TensorFlow.js has only 32 bits`,
    };
  }
  if (culprit.excess < MOST_EXCESS_OF_ROUNDING) {
    return { ...found, excuse: `differences of rounding grow past the tolerance at ${found.op} (${found.tensor})` };
  }
  return found;
}
