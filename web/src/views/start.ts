// The first screen: the drop area, between what the host page slots in.
import { html, svg, type TemplateResult } from 'lit';
import { icon } from './icons.js';
import type { Actions } from './view.js';

const node = (side: string, x: number, y: number, label: string): TemplateResult =>
  svg`<g class="node ${side}" transform="translate(${x} ${y})">
    <rect width="132" height="28" rx="7" /><text x="66" y="18">${label}</text>
  </g>`;

/** The rewrite that the product is known for. */
const PICTURE = html`<svg class="graph picture" viewBox="0 0 352 132" aria-hidden="true">
  <path class="edge" d="M67 0v132M285 30v72" />
  <path class="edge" d="M158 66h36M188 60l6 6-6 6" />
  ${node('before', 1, 10, 'SpaceToBatchND')}${node('before', 1, 52, 'Conv2D')}
  ${node('before', 1, 94, 'BatchToSpaceND')}${node('after', 219, 52, 'Conv, dilated')}
</svg>`;

export const startView = ({ pick }: Actions): TemplateResult => html`
  <slot name="intro"></slot>
  <div class="drop" part="drop">
    ${PICTURE}
    <p class="drop-title">Drop a TensorFlow model here</p>
    <p class="muted">A frozen .pb, SavedModel or checkpoint, or a Lite, Keras or TensorFlow.js model</p>
    <p class="muted">As files, a folder, a .zip or a .tar.gz</p>
    <div class="row">
      <button class="button primary large" @click=${() => pick('files')}>${icon('file')}Choose files</button>
      <button class="button large" @click=${() => pick('folder')}>${icon('folder')}Choose a folder</button>
    </div>
  </div>
  <slot></slot>
`;
