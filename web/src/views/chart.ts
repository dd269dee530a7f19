// How often each op occurs, before and after, on one scale.
import { html, nothing, type TemplateResult } from 'lit';
import { guard } from 'lit/directives/guard.js';
import type { GraphSummary, Report } from 'pb2onnx';
import { formatCount, plural } from '../format.js';

const SHOWN_OPS = 7;

function bars(side: 'before' | 'after', title: string, { ops }: GraphSummary, longest: number): TemplateResult {
  const rows = Object.entries(ops)
    .sort(([, a], [, b]) => b - a)
    .map(
      ([op, count]) =>
        html`<li>
          <span class="mono" title=${op}>${op}</span>
          <svg aria-hidden="true"><rect width="${Math.max(1, (100 * count) / longest)}%" height="100%" rx="2" /></svg>
          <span class="count">${formatCount(count)}</span>
        </li>`,
    );
  const shown = rows.length > SHOWN_OPS + 1 ? SHOWN_OPS : rows.length;
  const rest = html`<details>
    <summary>${plural(rows.length - shown, 'more op')}</summary>
    <ul>
      ${rows.slice(shown)}
    </ul>
  </details>`;
  return html`<div class="bars ${side}">
    <h3>${title}</h3>
    <ul aria-label="Ops in ${title}">
      ${rows.slice(0, shown)}
    </ul>
    ${rows.length > shown ? rest : nothing}
  </div>`;
}

export const opChart = (report: Report): unknown =>
  guard([report], () => {
    const longest = Math.max(...Object.values(report.before.ops), ...Object.values(report.after.ops));
    return html`<section class="card chart" part="card" aria-label="Op counts">
      <header class="card-head"><h2>Op counts</h2></header>
      ${bars('before', 'TensorFlow', report.before, longest)}${bars('after', 'ONNX', report.after, longest)}
    </section>`;
  });
