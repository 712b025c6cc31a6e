import { firstFew } from "../../core/lists.js";
import type { Model } from "../../core/model.js";
import type { RepositoryView } from "../../core/roles.js";
import { hideSecrets } from "../../core/secrets.js";
import { canSee, isAttachment, type Material, readMaterial } from "../../models/material.js";
import { listTree } from "../../system/files/tree.js";
import type { Visibility } from "./visible-files.js";

/** A repository of up to this size is shown whole, and so is this much of the files that changed. */
const SMALL_BYTES = 100_000;
/** Past this, a judge that has tools reads the rest of the change itself. */
const MAX_SHOWN_WITH_TOOLS = 400_000;
const MAX_LISTED = 300;

export function isSmall(outputDir: string, { isHidden }: Visibility): boolean {
  let bytes = 0;
  for (const { path, stats } of listTree(outputDir)) {
    if (stats.isFile() && !isHidden(path)) bytes += stats.size;
    if (bytes > SMALL_BYTES) return false;
  }
  return true;
}

export interface Showing {
  repository: RepositoryView;
  visibility: Visibility;
  model: Model;
  hasTools: boolean;
  /** Every file is shown whole already, so only the diffs are wanted. */
  isWhole: boolean;
}

/** What the work changed in a repository, for a judge. Empty if it changed nothing that a judge may see. */
export async function showChanges({ repository, visibility, model, hasTools, isWhole }: Showing): Promise<Material[]> {
  const changes = (await repository.changes()).filter(({ path }) => !visibility.isHidden(path));
  const shown = new Map<string, Material>();
  let size = 0;
  const show = (material: Material | undefined, limit: number): boolean => {
    const length = !material ? Infinity : isAttachment(material) ? 0 : material.text.length;
    if (!material || size + length > limit) return false;
    size += length;
    return !!shown.set(material.name, material);
  };
  const read = async (path: string): Promise<Material | undefined> => {
    const [file] = (await visibility.find(path)) ?? [];
    const material = file?.name === path ? await readMaterial(path, file.realPath).catch(() => undefined) : undefined;
    return material && canSee(model, material) && !(hasTools && isAttachment(material)) ? material : undefined;
  };

  const limit = hasTools ? MAX_SHOWN_WITH_TOOLS : Infinity;
  const lines: string[] = [];
  for (const { path, status, patch } of changes) {
    const asDiff = status !== "added" && patch !== "";
    const isShown = asDiff
      ? show({ name: `diff of ${path}`, text: hideSecrets(patch) }, limit)
      : isWhole || show(await read(path), limit);
    lines.push(`${status}: ${path}${isShown || status === "deleted" ? "" : " (not shown)"}`);
  }
  if (!isWhole) {
    const whole = size + SMALL_BYTES;
    for (const { path, status } of changes) {
      if (status === "changed" && !shown.has(path) && size < whole) show(await read(path), Math.min(limit, whole));
    }
    // A judge that cannot look for itself needs these to tell that earlier features still work.
    const earlier = hasTools ? [] : ((await repository.earlierWork?.()) ?? []);
    const changed = new Set(changes.map(({ path }) => path));
    for (const path of earlier) if (!changed.has(path)) show(await read(path), limit);
  }
  if (shown.size + lines.length === 0) return [];

  const rest = hasTools ? "Read any other file with your tools." : "The repository's other files are not shown.";
  const summary = [firstFew(lines, MAX_LISTED).join("\n") || "Nothing changed in this step.", isWhole ? [] : rest]
    .flat()
    .join("\n\n");
  return [{ name: "list of changes to the repository", text: summary }, ...shown.values()];
}
