// Models of our own that are one click away.
import { html, render } from 'lit';
import type { NamedFile } from 'pb2onnx';
import segmenter from 'sample:atrous_segmenter.pb';
import reader from 'sample:digit_reader.keras';
import gestures from 'sample:gesture_classifier.tflite';
import classifier from 'sample:python_classifier.pb';
import spotterGraph from 'sample:keyword_spotter/saved_model.pb';
import spotterData from 'sample:keyword_spotter/variables/variables.data-00000-of-00001';
import spotterIndex from 'sample:keyword_spotter/variables/variables.index';
import upscalerShard from 'sample:upscaler/group1-shard1of1.bin';
import upscalerGraph from 'sample:upscaler/model.json';
import type { ConverterElement } from '../element.js';

interface Sample {
  title: string;
  about: string;
  /** Each file's path and address. */
  files: Record<string, string>;
}

const SAMPLES: Sample[] = [
  {
    title: 'Image segmenter',
    about: 'A frozen graph with dilated convolutions',
    files: { 'atrous_segmenter.pb': segmenter },
  },
  {
    title: 'Keyword spotter',
    about: 'A SavedModel with variables and two signatures',
    files: {
      'keyword_spotter/saved_model.pb': spotterGraph,
      'keyword_spotter/variables/variables.index': spotterIndex,
      'keyword_spotter/variables/variables.data-00000-of-00001': spotterData,
    },
  },
  {
    title: 'Photo classifier',
    about: 'Starts with an op that ONNX lacks: cut it off in one click',
    files: { 'python_classifier.pb': classifier },
  },
  { title: 'Gesture classifier', about: 'A TensorFlow Lite file', files: { 'gesture_classifier.tflite': gestures } },
  { title: 'Digit reader', about: 'A Keras file', files: { 'digit_reader.keras': reader } },
  {
    title: 'Upscaler',
    about: 'A TensorFlow.js graph model',
    files: { 'upscaler/model.json': upscalerGraph, 'upscaler/group1-shard1of1.bin': upscalerShard },
  },
];

async function load([path, address]: [string, string]): Promise<NamedFile> {
  const response = await fetch(new URL(address, import.meta.url));
  if (!response.ok) throw new Error(`HTTP ${response.status}`);
  return { path, data: await response.blob() };
}

export function offerSamples(container: HTMLElement, converter: ConverterElement): void {
  const draw = (failed?: Sample): void => {
    const button = (sample: Sample): unknown =>
      html`<button @click=${() => open(sample)}>
        <strong>${sample.title}</strong>
        <span>${sample === failed ? 'It could not be loaded. Try again.' : sample.about}</span>
      </button>`;
    render(SAMPLES.map(button), container);
  };
  async function open(sample: Sample): Promise<void> {
    const files = await Promise.all(Object.entries(sample.files).map(load)).catch(() => undefined);
    draw(files ? undefined : sample);
    if (files) await converter.add(files);
  }
  draw();
}
