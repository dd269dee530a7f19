// Draws the nodes that a rewrite removed and added. Loaded on demand, with its layout library.
import { Graph, layout, type EdgeLabel, type GraphLabel, type NodeLabel } from '@dagrejs/dagre';
import { html, nothing, svg, type TemplateResult } from 'lit';
import type { LogEntry, LoggedNode } from 'pb2onnx';
import { plural } from '../format.js';
import { icon } from './icons.js';

/** Past this a drawing says nothing, and its layout takes long. */
const MOST_NODES = 40;
const LONGEST_LABEL = 26;
const CHARACTER_WIDTH = 6.7;

/** Keeps the end, where TensorFlow's names differ. */
const shortened = (text: string): string => (text.length > LONGEST_LABEL ? `…${text.slice(1 - LONGEST_LABEL)}` : text);

type Layout = Graph<GraphLabel, NodeLabel, EdgeLabel>;

/** A node's id is its index. A tensor that crosses the drawing's border gets a dot, with the id `end <name>`. */
function laidOut(nodes: LoggedNode[]): Layout {
  const graph: Layout = new Graph();
  graph.setGraph({ ranksep: 20, nodesep: 14, edgesep: 8, marginx: 2, marginy: 2 });
  const producers = new Map(nodes.flatMap(({ outputs }, id) => outputs.map((name) => [name, String(id)] as const)));
  const consumed = new Set(nodes.flatMap(({ inputs }) => inputs));
  const dot = (name: string): string => {
    graph.setNode(`end ${name}`, { width: 7, height: 7 });
    return `end ${name}`;
  };
  nodes.forEach(({ op, name, inputs, outputs }, id) => {
    const characters = Math.max(shortened(op).length * 1.1, shortened(name).length * 0.92);
    graph.setNode(String(id), { width: Math.max(72, characters * CHARACTER_WIDTH + 20), height: name ? 40 : 28 });
    for (const input of inputs) graph.setEdge(producers.get(input) ?? dot(input), String(id), {});
    for (const output of outputs) if (!consumed.has(output)) graph.setEdge(String(id), dot(output), {});
  });
  layout(graph);
  return graph;
}

function edge({ points = [] }: EdgeLabel): TemplateResult {
  const [first, ...rest] = points.map(({ x, y }) => `${x} ${y}`);
  const path = rest.length === 2 ? `M${first}Q${rest.join(' ')}` : `M${first}L${rest.join(' ')}`;
  return svg`<path class="edge" d=${path} />`;
}

function box(side: string, id: string, { x = 0, y = 0, width, height }: NodeLabel, node?: LoggedNode): TemplateResult {
  if (!node) return svg`<circle class="dot" cx=${x} cy=${y} r="3.5"><title>${id.slice('end '.length)}</title></circle>`;
  return svg`<g class="node ${side}" transform="translate(${x - width / 2} ${y - height / 2})">
    <title>${node.name}</title>
    <rect width=${width} height=${height} rx="7" />
    <text x=${width / 2} y="18">${shortened(node.op)}</text>
    <text class="node-name" x=${width / 2} y="32">${shortened(node.name)}</text>
  </g>`;
}

function drawing(side: 'before' | 'after', all: LoggedNode[]): TemplateResult {
  const title = side === 'before' ? 'Before' : 'After';
  const nodes = all.slice(0, MOST_NODES);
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

export const beforeAndAfter = ({ removed, added }: LogEntry): TemplateResult =>
  html`<div class="drawings">${drawing('before', removed)}${icon('arrow')}${drawing('after', added)}</div>`;
