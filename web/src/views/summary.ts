// A converted model at a glance: its size before and after, its ends, and its warnings.
import { html, nothing, type TemplateResult } from 'lit';
import type { Report, TensorInfo } from 'pb2onnx';
import { formatBytes, formatCount, formatShape, plural } from '../format.js';
import { icon } from './icons.js';

const SHOWN_WARNINGS = 3;

function change(title: string, before: number, after: number, format: (value: number) => string): TemplateResult {
  return html`<div class="figure">
    <h3>${title}</h3>
    <p>
      <span class="muted">${format(before)}</span>${icon('arrow')}<span class="unseen">became</span>
      <strong>${format(after)}</strong>
    </p>
  </div>`;
}

function ends(title: string, tensors: TensorInfo[]): TemplateResult {
  const row = ({ name, type, shape, tensor }: TensorInfo): TemplateResult =>
    html`<li>
      <span class="mono end-name" title="In TensorFlow: ${tensor}">${name}</span>
      <span class="mono muted"><span class="tag">${type}</span> ${formatShape(shape)}</span>
    </li>`;
  return html`<div class="ends">
    <h3>${title}</h3>
    <ul aria-label=${title} tabindex=${tensors.length > 3 ? 0 : nothing}>
      ${tensors.length ? tensors.map(row) : html`<li class="muted">None</li>`}
    </ul>
  </div>`;
}

function warnings({ warnings: all }: Report): TemplateResult | typeof nothing {
  if (!all.length) return nothing;
  const more = all.length - SHOWN_WARNINGS;
  return html`<ul class="warnings" aria-label="Warnings">
    ${all.slice(0, SHOWN_WARNINGS).map(({ message }) => html`<li>${icon('warning')}<span>${message}</span></li>`)}
    ${more > 0 ? html`<li>${icon('add')}<span>${plural(more, 'more warning')} in the log</span></li>` : nothing}
  </ul>`;
}

export const summaryView = (report: Report): TemplateResult => html`
  ${warnings(report)}
  <div class="summary">
    ${change('Nodes', report.before.nodes, report.after.nodes, formatCount)}
    ${change('Size', report.before.bytes, report.after.bytes, formatBytes)} ${ends('Inputs', report.inputs)}
    ${ends('Outputs', report.outputs)}
  </div>
`;
