import { blend, type Colour, contrastRatio, luminance } from "./colour.js";
import type { Box, Sample } from "./survey.js";

/** RGBA, row by row. */
export interface Picture {
  width: number;
  height: number;
  data: Buffer;
}

export type Point = [x: number, y: number];

/** One screenful, painted three ways. */
export type Pictures = Record<"normal" | "hidden" | "solid", Picture>;

export interface Reading {
  ratio: number;
  text: Colour;
  background: Colour;
}

const colourAt = ({ data, width }: Picture, x: number, y: number) => data.readUInt32BE((y * width + x) * 4) >>> 8;

function laidOn(background: Colour, [red = 0, green = 0, blue = 0, alpha = 0]: number[]): Colour {
  return blend((red << 16) | (green << 8) | blue, background, alpha / 255);
}

/**
 * The highest contrast between a letter's colour and the pixels around its glyph, as the W3C rule defines it.
 * Undefined if the letter changes no pixel: it is covered, or has the colour of its background.
 */
function readLetter({ normal, hidden, solid }: Pictures, box: Box, declared: number[][]): Reading | undefined {
  const [left, top] = [Math.max(0, Math.round(box[0])), Math.max(0, Math.round(box[1]))];
  const [right, bottom] = [Math.min(normal.width, Math.round(box[2])), Math.min(normal.height, Math.round(box[3]))];
  const isGlyph = (x: number, y: number) => colourAt(normal, x, y) !== colourAt(hidden, x, y);

  const inks: Colour[] = [];
  let [x0, y0, x1, y1] = [right, bottom, left, top];
  for (let y = top; y < bottom; y++) {
    for (let x = left; x < right; x++) {
      if (!isGlyph(x, y)) continue;
      inks.push(colourAt(solid, x, y));
      [x0, y0, x1, y1] = [Math.min(x0, x), Math.min(y0, y), Math.max(x1, x), Math.max(y1, y)];
    }
  }
  // The median is taken, because a neighbour's glyph or box can reach into this one.
  const fill = inks.sort((a, b) => (a === b ? 0 : luminance(a) - luminance(b)))[inks.length >> 1];
  if (fill === undefined) return undefined;

  const [around, under] = [new Set<Colour>(), new Set<Colour>()];
  for (let y = Math.max(top, y0 - 1); y < Math.min(bottom, y1 + 2); y++) {
    for (let x = Math.max(left, x0 - 1); x < Math.min(right, x1 + 2); x++) {
      (isGlyph(x, y) ? under : around).add(colourAt(hidden, x, y));
    }
  }
  const readings = [...(around.size > 0 ? around : under)].flatMap((background) => {
    const texts = [fill, ...declared.map((rgba) => laidOn(background, rgba))];
    return texts.map((text) => ({ ratio: contrastRatio(text, background), text, background }));
  });
  const best = readings.reduce((a, b) => (b.ratio > a.ratio ? b : a));
  return best.text === best.background ? undefined : best;
}

/** The W3C rule leaves out text in exactly its background's colour, but white on white is the worst contrast of all. */
function readSameColourText(hidden: Picture, { boxes, meantToShowIn }: Sample, [x, y]: Point): Reading | undefined {
  if (!boxes[0] || meantToShowIn?.[3] !== 255) return undefined;
  const [left, top, right, bottom] = boxes[0];
  const [column, row] = [Math.floor(x + (left + right) / 2), Math.floor(y + (top + bottom) / 2)];
  if (column < 0 || row < 0 || column >= hidden.width || row >= hidden.height) return undefined;
  const background = colourAt(hidden, column, row);
  return laidOn(background, meantToShowIn) === background ? { ratio: 1, text: background, background } : undefined;
}

/** The sample's worst letter. `origin` is where the frame's viewport begins in the pictures. */
export function readSample(pictures: Pictures, sample: Sample, [x, y]: Point): Reading | undefined {
  let worst: Reading | undefined;
  for (const [left, top, right, bottom] of sample.boxes) {
    const reading = readLetter(pictures, [left + x, top + y, right + x, bottom + y], sample.declared);
    if (reading && (!worst || reading.ratio < worst.ratio)) worst = reading;
  }
  return worst ?? readSameColourText(pictures.hidden, sample, [x, y]);
}
