// `node bench/check.mjs MODEL...`: the check's reference beside ONNX Runtime Web, in the last of the runs.
import { convert } from 'pb2onnx';
import { check } from 'pb2onnx/check';

console.log('| Model | Verdict | ONNX Runtime Web | Reference | Ratio |\n| --- | --- | --- | --- | --- |');
for (const model of process.argv.slice(2)) {
  const { verdict, runs } = await check(model, await convert(model, { log: false }));
  const { milliseconds = NaN, referenceMilliseconds = NaN } = runs.at(-1) ?? {};
  const times = [milliseconds, referenceMilliseconds].map((time) => `${Math.round(time)} ms`);
  console.log(`| ${[model, verdict, ...times, (referenceMilliseconds / milliseconds).toFixed(1)].join(' | ')} |`);
}
