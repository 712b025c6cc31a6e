import { messageOf, StepError } from "../../core/errors.js";
import type { Model } from "../../core/model.js";
import type { ReviewItem, Submission } from "../../core/roles.js";
import { asText } from "../../models/fence.js";
import { isAttachment, MAX_MATERIAL_BYTES, type Material, readMaterial, whyUnseen } from "../../models/material.js";
import { type FindVisible, type VisibleFile, visibleFiles } from "./visible-files.js";

/** What a judge is shown of one submission. */
export interface Work {
  output: string;
  files: Material[];
  /** For a judge that may read more files with tools. */
  findVisible?: FindVisible;
}

export interface WorkSettings {
  files: readonly string[];
  hide: readonly string[];
  readFiles?: boolean;
}

function cannotJudge(reason: string, code?: "input-too-large"): StepError {
  return new StepError(`The judge cannot be shown all of the work: ${reason}.`, { retryable: false, code });
}

export function assertPromptFits(length: number, maxPromptLength: number): void {
  if (length <= maxPromptLength) return;
  throw cannotJudge(
    `the prompt has ${length} characters, and maxPromptLength is ${maxPromptLength}`,
    "input-too-large",
  );
}

async function readAll(found: readonly VisibleFile[], model: Model): Promise<Material[]> {
  const files: Material[] = [];
  let size = 0;
  for (const { name, realPath } of new Map(found.map((file) => [file.name, file])).values()) {
    const file = await readMaterial(name, realPath).catch((thrown) => Promise.reject(cannotJudge(messageOf(thrown))));
    size += isAttachment(file) ? file.data.length : file.text.length;
    if (size > MAX_MATERIAL_BYTES) {
      throw cannotJudge(`its files are over ${MAX_MATERIAL_BYTES} bytes`, "input-too-large");
    }
    files.push(file);
  }
  const unseen = whyUnseen(model, files);
  if (unseen) throw cannotJudge(unseen);
  return files;
}

/** The work to show a judge, or a fail for each criterion if a file is missing. Throws if it cannot be shown whole. */
export async function gatherWork(
  { output, outputDir, criteria }: Submission<unknown>,
  { files, hide, readFiles }: WorkSettings,
  model: Model,
): Promise<Work | { fails: ReviewItem[] }> {
  const findVisible = readFiles || files.length > 0 ? await visibleFiles(outputDir, hide) : undefined;
  const found = await Promise.all(files.map(async (path) => (await findVisible?.(path, "node_modules")) ?? []));
  const missing = files.filter((_, index) => found[index]?.length === 0).join(", ");
  if (missing) {
    const evidence = `There is nothing to review at ${missing}: missing, empty, hidden, or a link out of the work.`;
    return {
      fails: criteria.map(({ id }) => ({ criterionId: id, status: "fail", evidence, fix: `Create ${missing}.` })),
    };
  }
  return { output: asText(output), files: await readAll(found.flat(), model), findVisible };
}
