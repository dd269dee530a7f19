// Draws the nodes that a rewrite removed and added. Loaded on demand, with its layout library.
import { Graph, layout, type EdgeLabel, type GraphLabel, type NodeLabel } from '@dagrejs/dagre';
import { html, nothing, svg, type TemplateResult } from 'lit';
import type { LogEntry, LoggedNode } from 'pb2onnx';
import { plural } from '../format.js';
import { icon } from './icons.js';

/** Past this a drawing says nothing, and its layout takes long. */
const MOST_NODES = 40;
/** Past this, the nodes that the entry's sentence does not speak of are drawn small. */
const MOST_FULL_NODES = 7;
const LONGEST_LABEL = 26;
const CHARACTER_WIDTH = 6.7;

/** Keeps the end, where TensorFlow's names differ. */
const shortened = (text: string): string => (text.length > LONGEST_LABEL ? `…${text.slice(1 - LONGEST_LABEL)}` : text);

interface DrawnNode extends LoggedNode {
  isMinor: boolean;
}

function sizeOf({ op, name, isMinor }: DrawnNode): { width: number; height: number } {
  if (isMinor) return { width: shortened(op).length * 6 + 12, height: 16 };
  const characters = Math.max(shortened(op).length * 1.1, shortened(name).length * 0.92);
  return { width: Math.max(72, characters * CHARACTER_WIDTH + 20), height: name ? 40 : 28 };
}

type Layout = Graph<GraphLabel, NodeLabel, EdgeLabel>;

/** A node's id is its index. A tensor that crosses the drawing's border gets a dot, with the id `end <name>`. */
function laidOut(nodes: DrawnNode[]): Layout {
  const graph: Layout = new Graph();
  const gap = nodes.length > MOST_FULL_NODES ? 9 : 20;
  graph.setGraph({ ranksep: gap, nodesep: gap, edgesep: 6, marginx: 2, marginy: 2 });
  const producers = new Map(nodes.flatMap(({ outputs }, id) => outputs.map((name) => [name, String(id)] as const)));
  const consumed = new Set(nodes.flatMap(({ inputs }) => inputs));
  const dot = (name: string): string => {
    graph.setNode(`end ${name}`, { width: 7, height: 7 });
    return `end ${name}`;
  };
  nodes.forEach((node, id) => {
    const { inputs, outputs } = node;
    graph.setNode(String(id), sizeOf(node));
    for (const input of inputs) graph.setEdge(producers.get(input) ?? dot(input), String(id), {});
    for (const output of outputs) if (!consumed.has(output)) graph.setEdge(String(id), dot(output), {});
  });
  layout(graph);
  return graph;
}

/** Rounds each bend, from the middle of one segment to that of the next. */
function edge({ points = [] }: EdgeLabel): TemplateResult {
  const steps = points.map(({ x, y }, at) => {
    const next = points[at + 1];
    if (at === 0) return `M${x} ${y}`;
    return next ? `Q${x} ${y} ${(x + next.x) / 2} ${(y + next.y) / 2}` : `L${x} ${y}`;
  });
  return svg`<path class="edge" d=${steps.join('')} />`;
}

function box(side: string, id: string, { x = 0, y = 0, width, height }: NodeLabel, node?: DrawnNode): TemplateResult {
  if (!node) return svg`<circle class="dot" cx=${x} cy=${y} r="3.5"><title>${id.slice('end '.length)}</title></circle>`;
  const name = node.isMinor
    ? nothing
    : svg`<text class="node-name" x=${width / 2} y="32">${shortened(node.name)}</text>`;
  return svg`<g class="node ${side} ${node.isMinor ? 'minor' : ''}" transform="translate(${x - width / 2} ${y - height / 2})">
    <title>${node.name}</title>
    <rect width=${width} height=${height} rx=${node.isMinor ? 4 : 7} />
    <text x=${width / 2} y=${node.isMinor ? 11.5 : 18}>${shortened(node.op)}</text>${name}
  </g>`;
}

function drawing(side: 'before' | 'after', all: LoggedNode[], isMinor: (node: LoggedNode) => boolean): TemplateResult {
  const title = side === 'before' ? 'Before' : 'After';
  const isAllMinor = all.length <= MOST_FULL_NODES && all.every(isMinor);
  const nodes = all.slice(0, MOST_NODES).map((node) => ({ ...node, isMinor: !isAllMinor && isMinor(node) }));
  const caption = html`<figcaption>
    ${title}: ${plural(all.length, 'node')}${all.length > nodes.length ? `, ${nodes.length} drawn` : nothing}
  </figcaption>`;
  if (!nodes.length) return html`<figure>${caption}</figure>`;
  const graph = laidOut(nodes);
  const { width = 0, height = 0 } = graph.graph();
  return html`<figure>
    ${caption}
    <div class="canvas" tabindex="0" role="img" aria-label="${title}: ${nodes.map(({ op }) => op).join(', ')}">
      <svg class="graph" width=${width} height=${height} viewBox="0 0 ${width} ${height}">
        ${graph.edges().map((id) => edge(graph.edge(id)))}
        ${graph.nodes().map((id) => box(side, id, graph.node(id), nodes[Number(id)]))}
      </svg>
    </div>
  </figure>`;
}

export function beforeAndAfter({ removed, added, message }: LogEntry): TemplateResult {
  const isCrowded = Math.max(removed.length, added.length) > MOST_FULL_NODES;
  const isMinor = ({ op }: LoggedNode): boolean => isCrowded && !message.includes(op);
  const [before, after] = [drawing('before', removed, isMinor), drawing('after', added, isMinor)];
  return html`<div class="drawings">${before}${icon('arrow')}${after}</div>`;
}
