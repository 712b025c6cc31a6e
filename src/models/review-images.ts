import type { Model, ModelAttachment } from "../core/model.js";
import { realPathInside } from "../core/paths.js";
import type { Task } from "../core/roles.js";
import { canSee, isAttachment, readMaterial } from "./material.js";

const MAX_IMAGES = 4;
const MAX_IMAGE_BYTES = 3.5 * 1024 * 1024;
const MAX_IMAGE_SIDE = 8000;

/** A full-page screenshot can be taller than the API allows, and would fail every later attempt. */
function isTooLarge({ mediaType, data }: ModelAttachment): boolean {
  if (data.length > MAX_IMAGE_BYTES) return true;
  if (mediaType !== "image/png") return false;
  const header = Buffer.from(data.subarray(0, 24));
  return Math.max(header.readUInt32BE(16), header.readUInt32BE(20)) > MAX_IMAGE_SIDE;
}

/** The first few screenshots of what did not pass. They are a help, so one that cannot be shown is left out. */
export async function reviewImages(
  { previous, evidenceDir }: Pick<Task<unknown>, "previous" | "evidenceDir">,
  model: Pick<Model, "accepts">,
): Promise<ModelAttachment[]> {
  if (!previous || evidenceDir === undefined) return [];
  const names = previous.review.items.flatMap(({ status, attachments = [] }) => (status === "pass" ? [] : attachments));
  const images: ModelAttachment[] = [];
  for (const name of new Set(names.filter((name) => /\.(png|jpe?g|gif|webp)$/i.test(name)))) {
    try {
      const path = await realPathInside(evidenceDir, name);
      const image = path && (await readMaterial(name, path));
      if (image && isAttachment(image) && canSee(model, image) && !isTooLarge(image)) images.push(image);
    } catch {
      continue;
    }
    if (images.length === MAX_IMAGES) break;
  }
  return images;
}
