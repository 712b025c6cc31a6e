import { imageDimensionsFromData } from "image-dimensions";
import { messageOf, StepError } from "../core/errors.js";
import type { ModelAttachment } from "../core/model.js";

// Anthropic's limits, which are the lowest of the large providers'.
const MAX_SIDE = 8000;
const MANY_IMAGES = 20;
const MAX_SIDE_AMONG_MANY = 2000;
/** 5 MB in base64. */
const MAX_BYTES = 3_750_000;
const MAX_PIXELS_TO_SCALE = 100_000_000;

interface Pixels {
  width: number;
  height: number;
  /** RGBA. */
  data: Uint8Array;
}

/** Each new pixel is the mean of those that it covers, so that thin lines and small text do not vanish. */
function shrink(from: Pixels, scale: number): Pixels {
  const width = Math.max(1, Math.floor(from.width * scale));
  const height = Math.max(1, Math.floor(from.height * scale));
  const sums = new Float64Array(width * height * 4);
  const counts = new Uint32Array(width * height);
  for (let y = 0, read = 0; y < from.height; y++) {
    const row = Math.floor((y * height) / from.height) * width;
    for (let x = 0; x < from.width; x++) {
      const pixel = row + Math.floor((x * width) / from.width);
      (counts[pixel] as number)++;
      for (let channel = 0; channel < 4; channel++)
        (sums[pixel * 4 + channel] as number) += from.data[read++] as number;
    }
  }
  const data = new Uint8Array(sums.map((sum, index) => Math.round(sum / (counts[index >> 2] as number))));
  return { width, height, data };
}

async function scaled(image: ModelAttachment, scale: number): Promise<ModelAttachment> {
  const { mediaType, data } = image;
  const [{ default: pngjs }, { default: jpeg }] = await Promise.all([import("pngjs"), import("jpeg-js")]);
  const { PNG } = pngjs;
  const isPng = mediaType === "image/png";
  const whole = isPng ? PNG.sync.read(Buffer.from(data)) : jpeg.decode(data, { maxMemoryUsageInMB: 2048 });
  const pixels = shrink(whole, scale);
  const png = isPng && PNG.sync.write(Object.assign(new PNG(), pixels, { data: Buffer.from(pixels.data) }));
  if (png && png.length <= MAX_BYTES) return { ...image, data: png };
  return { ...image, mediaType: "image/jpeg", data: jpeg.encode(pixels, 80).data };
}

/**
 * An image that a provider will take: itself, or a smaller copy whose name tells the model that it was scaled. Throws
 * with the reason if it is too large and cannot be scaled.
 */
async function fitImage(image: ModelAttachment, maxSide: number): Promise<ModelAttachment> {
  const { name, mediaType, data } = image;
  if (mediaType === "application/pdf") return image;
  const { width = 0, height = 0 } = imageDimensionsFromData(data) ?? {};
  const side = Math.max(width, height);
  if (side <= maxSide && data.length <= MAX_BYTES) return image;
  const size = `${width} by ${height} pixels`;
  try {
    if (mediaType !== "image/png" && mediaType !== "image/jpeg") throw new Error("only PNG and JPEG can be scaled");
    if (width * height > MAX_PIXELS_TO_SCALE) throw new Error("it is too large to scale");
    const smaller = await scaled(image, Math.min(1, (data.length > MAX_BYTES ? MAX_SIDE_AMONG_MANY : maxSide) / side));
    if (smaller.data.length > MAX_BYTES) throw new Error("it is still too large when scaled");
    return { ...smaller, name: `${name} (scaled down from ${size})` };
  } catch (cause) {
    const limit = `${maxSide} pixels a side and ${MAX_BYTES} bytes`;
    const why = `it has ${size} and ${data.length} bytes, the limit is ${limit}, and ${messageOf(cause)}`;
    throw new StepError(`${name} cannot be shown: ${why}.`, { retryable: false, code: "input-too-large", cause });
  }
}

/** Fits the images of a first message. With tools, many more may follow, and those sent cannot be changed later. */
export async function fitAttachments(
  attachments: readonly ModelAttachment[],
  hasTools: boolean,
): Promise<ModelAttachment[]> {
  const maxSide = hasTools || attachments.length > MANY_IMAGES ? MAX_SIDE_AMONG_MANY : MAX_SIDE;
  const fitted: ModelAttachment[] = [];
  for (const attachment of attachments) fitted.push(await fitImage(attachment, maxSide));
  return fitted;
}
