// The benchmark's results as Markdown.

/**
 * @typedef {object} Result
 * @property {string} model
 * @property {number} modelBytes
 * @property {string} contender
 * @property {number} [seconds]
 * @property {number} [timesCopy]
 * @property {number} [peakBytes]
 * @property {number} [nodes]
 * @property {number} [runSeconds] on ONNX Runtime
 * @property {string} [error]
 */

const HEADINGS = ['Model', 'MB', 'Program', 'Seconds', '× copy', 'Peak MB', 'Nodes', 'ONNX Runtime ms'];

/**
 * @param {number | undefined} value
 * @param {number} digits
 */
const figure = (value, digits, unit = 1) => (value === undefined ? '' : (value / unit).toFixed(digits));

/** @param {string[]} cells */
const row = (cells) => `| ${cells.join(' | ')} |`;

/** @param {Result} result */
function resultRow(result) {
  return row([
    result.model,
    figure(result.modelBytes, 0, 1e6),
    result.contender,
    result.seconds === undefined ? 'failed' : figure(result.seconds, 2),
    figure(result.timesCopy, 2),
    figure(result.peakBytes, 0, 1e6),
    figure(result.nodes, 0),
    figure(result.runSeconds, 1, 1e-3),
  ]);
}

/** @param {Result[]} results */
function meanLines(results) {
  return [...new Set(results.map(({ contender }) => contender))].flatMap((name) => {
    const logs = results.flatMap(({ contender, timesCopy }) =>
      contender === name && timesCopy ? Math.log(timesCopy) : [],
    );
    if (name === 'copy' || logs.length < 2) return [];
    const mean = Math.exp(logs.reduce((a, b) => a + b) / logs.length);
    return `${name}: ${mean.toFixed(2)} times the copy's time, as a geometric mean over ${logs.length} models.`;
  });
}

/** @param {Result[]} results */
export function tableOf(results) {
  return [row(HEADINGS), row(HEADINGS.map(() => '---')), ...results.map(resultRow), '', ...meanLines(results)].join(
    '\n',
  );
}
