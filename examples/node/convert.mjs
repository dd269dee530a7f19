// Converts a model, and prints what was done to it:  node convert.mjs MODEL OUTPUT.onnx
import { ConversionError, convert, reportToText } from 'pb2onnx';

const [model, output] = process.argv.slice(2);
if (!output) {
  console.error('Usage: node convert.mjs MODEL OUTPUT.onnx');
  process.exit(2);
}

try {
  const { report } = await convert(model, { output, opset: 17 });
  console.log(reportToText(report));
} catch (error) {
  if (!(error instanceof ConversionError)) throw error;
  for (const { code, message } of error.problems) console.error(`${code}: ${message}`);
  process.exitCode = 1;
}
