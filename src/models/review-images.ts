import type { Model, ModelAttachment } from "../core/model.js";
import type { Task } from "../core/roles.js";
import { realPathInside } from "../files/paths.js";
import { fitAttachments } from "./images.js";
import { canSee, isAttachment, readMaterial } from "./material.js";

const MAX_IMAGES = 4;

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
      if (image && isAttachment(image) && canSee(model, image)) images.push(...(await fitAttachments([image], true)));
    } catch {
      continue;
    }
    if (images.length === MAX_IMAGES) break;
  }
  return images;
}
