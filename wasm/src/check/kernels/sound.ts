// The features that speech models begin with.
import { insist } from '../failures.js';
import { type Kernel, make, number } from './kernel.js';

/** Of frames under a periodic Hann window, padded to a power of two. */
const spectrogram: Kernel = ([audio], { attributes }) => {
  const [width, stride] = [attributes.window_size as number, attributes.stride as number];
  const [length, channels] = audio.shape as [number, number];
  const period = 2 ** Math.ceil(Math.log2(width));
  const [frames, bins] = [Math.max(0, Math.floor((length - width) / stride) + 1), period / 2 + 1];
  const turns = (wave: (angle: number) => number): Float64Array =>
    Float64Array.from({ length: period }, (_, i) => wave((2 * Math.PI * i) / period));
  const [cosines, sines, samples] = [turns(Math.cos), turns(Math.sin), audio.dataSync()];
  const results = new Float32Array(channels * frames * bins);
  for (let row = 0; row < channels * frames; row++) {
    const first = (row % frames) * stride * channels + Math.floor(row / frames);
    const frame = Float64Array.from(
      { length: width },
      (_, i) => samples[first + i * channels]! * Math.sin((Math.PI * i) / width) ** 2,
    );
    for (let bin = 0; bin < bins; bin++) {
      let [real, imaginary] = [0, 0];
      for (let i = 0; i < width; i++) {
        real += frame[i]! * cosines[(bin * i) & (period - 1)]!;
        imaginary += frame[i]! * sines[(bin * i) & (period - 1)]!;
      }
      results[row * bins + bin] = (real ** 2 + imaginary ** 2) ** (attributes.magnitude_squared ? 1 : 0.5);
    }
  }
  return make(results, [channels, frames, bins], 'float32');
};

const mel = (hertz: number): number => 1127 * Math.log1p(hertz / 700);

/** Triangles that are evenly spaced in mels, the logarithm of what each takes, and a cosine transform of those. */
const mfcc: Kernel = ([powersInput, rate], { attributes }) => {
  const [low, high] = [attributes.lower_frequency_limit as number, attributes.upper_frequency_limit as number];
  const [bands, count] = [attributes.filterbank_channel_count as number, attributes.dct_coefficient_count as number];
  const [channels, frames, bins] = powersInput.shape as [number, number, number];
  const hertzPerBin = number(rate) / 2 / (bins - 1);
  const [firstBin, lastBin] = [Math.floor(1.5 + low / hertzPerBin), Math.floor(high / hertzPerBin)];
  insist(lastBin < bins, "Mfcc's upper limit is above what the sample rate holds");
  const powers = powersInput.dataSync();
  const results = new Float32Array(channels * frames * count);
  for (let row = 0; row < channels * frames; row++) {
    // With a spare at each end, for the slopes that belong to no triangle.
    const sums = new Float64Array(bands + 3);
    for (let bin = firstBin; bin <= lastBin; bin++) {
      const place = ((bands + 1) * (mel(bin * hertzPerBin) - mel(low))) / (mel(high) - mel(low));
      const magnitude = Math.sqrt(powers[row * bins + bin]!);
      sums[Math.floor(place)]! += magnitude * (1 - (place % 1));
      sums[Math.floor(place) + 1]! += magnitude * (place % 1);
    }
    const logarithms = sums.slice(1, bands + 1).map((sum) => Math.log(Math.max(sum, 1e-12)));
    for (let k = 0; k < count; k++) {
      const total = logarithms.reduce((sum, value, i) => sum + value * Math.cos((Math.PI * k * (i + 0.5)) / bands), 0);
      results[row * count + k] = total * Math.sqrt(2 / bands);
    }
  }
  return make(results, [channels, frames, count], 'float32');
};

export const soundKernels: Record<string, Kernel> = { AudioSpectrogram: spectrogram, Mfcc: mfcc };
