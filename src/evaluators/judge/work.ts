import { relative, resolve } from "node:path";
import { messageOf, StepError } from "../../core/errors.js";
import type { Model } from "../../core/model.js";
import type { ReviewItem, Submission } from "../../core/roles.js";
import { asText } from "../../models/fence.js";
import { isAttachment, MAX_MATERIAL_BYTES, type Material, readMaterial, whyUnseen } from "../../models/material.js";
import { ignoredIn } from "../../workspace/git/locate.js";
import { isSmall, showChanges } from "./changed-work.js";
import { type FindVisible, type Visibility, type VisibleFile, visibleFiles, withheldNote } from "./visible-files.js";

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

const SHOW_LESS = "Name fewer files, or leave some out with hide.";

function cannotJudge(reason: string, fix: string, code?: "input-too-large"): StepError {
  return new StepError(`The judge cannot be shown all of the work: ${reason}. ${fix}`, { retryable: false, code });
}

export function assertPromptFits(length: number, maxPromptLength: number): void {
  if (length <= maxPromptLength) return;
  throw cannotJudge(
    `the prompt has ${length} characters, and maxPromptLength is ${maxPromptLength}`,
    "Raise it, or show fewer files or sources.",
    "input-too-large",
  );
}

const sizeOf = (file: Material): number => (isAttachment(file) ? file.data.length : file.text.length);

function assertMaterialFits(size: number): void {
  if (size > MAX_MATERIAL_BYTES)
    throw cannotJudge(`its files are over ${MAX_MATERIAL_BYTES} bytes`, SHOW_LESS, "input-too-large");
}

async function readAll(found: readonly VisibleFile[], model: Model): Promise<Material[]> {
  const files: Material[] = [];
  let size = 0;
  for (const { name, realPath } of new Map(found.map((file) => [file.name, file])).values()) {
    const file = await readMaterial(name, realPath).catch((thrown) =>
      Promise.reject(cannotJudge(messageOf(thrown), SHOW_LESS)),
    );
    size += sizeOf(file);
    assertMaterialFits(size);
    files.push(file);
  }
  const unseen = whyUnseen(model, files);
  if (unseen) throw cannotJudge(unseen, "Use a model that takes it, or leave it out with hide.");
  return files;
}

const isTop = (path: string): boolean => relative(".", path) === "";

/** Files that git ignores are shown only if the named path holds nothing else. */
async function findNamed({ find, allowIgnored }: Visibility, path: string): Promise<VisibleFile[]> {
  const found = (await find(path, "node_modules")) ?? [];
  if (found.length > 0 || isTop(path)) return found;
  allowIgnored(path);
  return (await find(path, "node_modules")) ?? [];
}

/** Also where the harness gave no `repository`, as under a caller's own workspace. */
async function ignoredFor({ repository, outputDir }: Submission<unknown>): Promise<string[]> {
  return repository ? repository.ignored() : ignoredIn(resolve(outputDir));
}

/**
 * The work to show a judge, or a fail for each criterion if a file is missing. Throws if it cannot be shown whole.
 * In a large repository, what the work changed stands for the whole.
 */
export async function gatherWork(
  submission: Submission<unknown>,
  { files, hide, readFiles = false }: WorkSettings,
  model: Model,
): Promise<Work | { fails: ReviewItem[] }> {
  const { outputDir, criteria, repository } = submission;
  const output = asText(submission.output);
  if (!readFiles && files.length === 0) return { output, files: [] };
  const visibility = await visibleFiles(outputDir, hide, await ignoredFor(submission));

  const wantsAll = files.some(isTop);
  const isWhole = wantsAll && (!repository || isSmall(outputDir, visibility));
  const changes =
    repository && (wantsAll || readFiles)
      ? await showChanges({ repository, visibility, model, hasTools: readFiles, isWhole })
      : [];
  // With no change to show and no tools, there is nothing to judge by but the whole.
  const named = isWhole || (changes.length === 0 && !readFiles) ? files : files.filter((path) => !isTop(path));
  const found = await Promise.all(named.map((path) => findNamed(visibility, path)));
  const missing = named.filter((_, index) => found[index]?.length === 0).join(", ");
  if (missing) {
    const evidence = `There is nothing to review at ${missing}: missing, empty, hidden, or a link out of the work.`;
    return {
      fails: criteria.map(({ id }) => ({ criterionId: id, status: "fail", evidence, fix: `Create ${missing}.` })),
    };
  }
  const all = [...changes, ...withheldNote(visibility), ...(await readAll(found.flat(), model))];
  assertMaterialFits(all.reduce((size, file) => size + sizeOf(file), 0));
  return { output, files: [...new Map(all.map((file) => [file.name, file])).values()], findVisible: visibility.find };
}
