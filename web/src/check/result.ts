// A check's verdict, and the evidence for each output.
import { html, nothing, svg, type TemplateResult } from 'lit';
import type { CheckResult, CheckRun, OutputCheck, Verdict } from 'pb2onnx/check';
import { icon, type IconName } from '../views/icons.js';

const VERDICTS: Record<Verdict, [string, IconName]> = {
  agrees: ['Agrees', 'check'],
  differs: ['Differs', 'close'],
  unchecked: ['Could not be checked', 'warning'],
};

const figure = (value: number): string => (value === 0 ? '0' : value.toExponential(1));

function plot({ name, points }: OutputCheck): TemplateResult | typeof nothing {
  if (!points.length) return nothing;
  const [low, high] = [Math.min(...points.flat()), Math.max(...points.flat())];
  const place = (value: number): number => 6 + (high > low ? (88 * (value - low)) / (high - low) : 44);
  return html`<figure class="plot">
    <svg viewBox="0 0 100 100" role="img" aria-label="${name}: ONNX Runtime's values against the original's">
      <path d="M0 100L100 0" />
      ${points.map(([expected, actual]) => svg`<circle cx=${place(expected)} cy=${100 - place(actual)} r="1.6" />`)}
    </svg>
    <figcaption>ONNX ↑ original →</figcaption>
  </figure>`;
}

function outputView(output: OutputCheck): TemplateResult {
  const { name, verdict, reason, detail, moved, absolute, relative = 0 } = output;
  return html`<li class=${verdict}>
    ${plot(output)}
    <div>
      <p class="mono">${name}</p>
      <p><strong>${VERDICTS[verdict][0]}</strong>${reason ? `: ${reason}.` : ''}</p>
      ${moved === undefined ? nothing : html`<p>The smaller weights move it by up to ${Number((100 * moved).toPrecision(2))}%.</p>`}
      ${
        detail
          ? html`<details class="muted">
              <summary>The runtime's own words</summary>
              ${detail}
            </details>`
          : nothing
      }
      ${absolute === undefined ? nothing : html`<p class="muted">Largest difference ${figure(absolute)}, relative ${figure(relative)}</p>`}
    </div>
  </li>`;
}

const runText = ({ shapes, milliseconds }: CheckRun): string =>
  `${milliseconds.toFixed(1)} ms for ${
    Object.values(shapes)
      .map((shape) => shape.join('×') || 'a scalar')
      .join(', ') || 'no inputs'
  }`;

export const resultView = ({ verdict, summary, outputs, runs }: CheckResult): TemplateResult =>
  html`<p class="verdict ${verdict}">
      ${icon(VERDICTS[verdict][1])}<span><strong>${VERDICTS[verdict][0]}.</strong> ${summary}</span>
    </p>
    <ul>
      ${outputs.map(outputView)}
    </ul>
    ${runs.length ? html`<p class="muted">ONNX Runtime Web took ${runs.map(runText).join(', and ')}.</p>` : nothing}`;
