// How a task is put to a model or a program. Recordings and published figures depend on the exact wording.

import { join } from "node:path";
import { type Criterion, isRequired, type SprintContract } from "../core/contract.js";
import { HarnessError } from "../core/errors.js";
import type { HandoffState } from "../core/handoff.js";
import type { Model, ModelAttachment } from "../core/model.js";
import type { Review, ReviewItem, Task } from "../core/roles.js";
import { asText, bullets, FENCE_RULE, fence, paragraphs, section } from "../models/fence.js";
import { fitAttachments } from "../models/images.js";
import { canSee, isAttachment, readMaterial } from "../models/material.js";
import { realPathInside } from "../system/files/paths.js";

/** A heading and its body. */
export type PromptSection = [title: string, body: string];

export const optionalMark = (criterion: Criterion): string => (isRequired(criterion) ? "" : " (optional)");

/** A criterion's description, with the score that it must reach. */
export function requirementOf({ description, minScore }: Criterion): string {
  return minScore === undefined ? description : `${description} (must score ${minScore} or more out of 1)`;
}

function renderCriterion(criterion: Criterion): string {
  return `${criterion.id}${optionalMark(criterion)}: ${requirementOf(criterion)}`;
}

/** The part of a task that is the same in every attempt. */
export function renderContract({ objective, criteria, constraints = [] }: SprintContract): string {
  return paragraphs(
    section("Objective", objective),
    section("Criteria that a separate reviewer will check", bullets(criteria.map(renderCriterion))),
    section("Constraints", bullets(constraints)),
  );
}

export function handoffSections(handoff: HandoffState): PromptSection[] {
  return [
    ["Decisions made", bullets(handoff.decisions.map(({ decision, reason }) => `${decision} (because: ${reason})`))],
    ["Completed", bullets(handoff.completed)],
    ["Artifacts", bullets(handoff.artifacts.map(({ path, note }) => (note ? `${path}: ${note}` : path)))],
    ["Remaining", bullets(handoff.remaining)],
    ["Next step", handoff.nextStep ?? ""],
  ];
}

const STATUS_WORDS = { pass: "passed", fail: "FAILED", error: "could not be judged", skipped: "was not reached" };

/** One verdict and, unless it is a pass, its evidence and fix. `description` is the criterion's, if it is wanted. */
export function renderItem({ criterionId, status, score, evidence, fix }: ReviewItem, description?: string): string {
  const verdict = `${criterionId} ${STATUS_WORDS[status]}${score === undefined ? "" : `, with a score of ${score}`}`;
  if (status === "pass") return verdict;
  const heading = description === undefined ? verdict : `${verdict}: ${description}`;
  return [heading, evidence && `Found: ${evidence}`, fix && `Fix: ${fix}`].filter(Boolean).join("\n");
}

export const UNCHANGED = "You changed nothing: this same work was rejected before.";
export const SENT_BACK = "It passed its checks, but a person sent it back. Write a better version.";

/** What did not pass comes first. It is fenced because evidence repeats the output and whatever tools printed. */
function renderReview({ items, passed, unchangedFrom }: Review): string {
  if (passed) return SENT_BACK;
  const ordered = items.toSorted((a, b) => Number(a.status === "pass") - Number(b.status === "pass"));
  return paragraphs(
    unchangedFrom !== undefined && UNCHANGED,
    "Mend what did not pass, and keep what did.",
    fence("review", bullets(ordered.map((item) => renderItem(item)))),
  );
}

/** The part of a task that changes: the handoff, the last attempt alone, and a person's guidance. */
export function progressSections({ handoff, previous, guidance }: Task<unknown>): PromptSection[] {
  const output = previous ? asText(previous.output) : "";
  return [
    ...handoffSections(handoff),
    ["The previous output", output && fence("output", output)],
    ["The review of the previous attempt", previous ? renderReview(previous.review) : ""],
    ["Guidance from the person in charge", guidance ?? ""],
  ];
}

export function renderSections(sections: readonly PromptSection[]): string {
  return paragraphs(...sections.map(([title, body]) => section(title, body)));
}

const MAX_IMAGES = 4;

/** The first few screenshots of what did not pass. They are a help, so one that cannot be shown is left out. */
export async function reviewImages({ previous, evidenceDir }: Task<unknown>, model: Model): Promise<ModelAttachment[]> {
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

/** A program's own sources, and the sprint's under any other name. */
function textSources(task: Task<unknown>, own: Record<string, string>): Record<string, string> {
  const shared = Object.entries(task.sources ?? {}).filter(([name]) => !Object.hasOwn(own, name));
  const [unseen] = shared.find(([, source]) => source instanceof Uint8Array) ?? [];
  if (unseen !== undefined) {
    const message = `sources.${unseen} is an image or a PDF, and a program takes only text; readDocument can get it.`;
    throw new HarnessError("INVALID_OPTIONS", message);
  }
  return { ...own, ...Object.fromEntries(shared.map(([name, source]) => [name, asText(source)])) };
}

/** A whole task as an agent program reads it on standard input. Its size does not grow with the number of attempts. */
export function asPrompt(task: Task<unknown>, sources: Record<string, string>, checkpointFile: string): string {
  const { previous, evidenceDir, resumed } = task;
  const attachments = new Set(previous?.review.items.flatMap((item) => item.attachments ?? []));
  const material = Object.entries(textSources(task, sources)).map(([name, text]) => fence("source", text, name));
  return `${paragraphs(
    `Do the task below. Put any files that you make in the current directory. ${FENCE_RULE}`,
    section("Sources", paragraphs(...material)),
    renderContract(task.contract),
    renderSections(progressSections(task)),
    evidenceDir &&
      section("Files that came with the review", bullets([...attachments].map((name) => join(evidenceDir, name)))),
    resumed && "This attempt was interrupted. Look at the files that are there, and go on from what is completed.",
    section(
      "Saving progress",
      `After each finished step, update the JSON file ${checkpointFile}: completed and remaining (lists of strings), ` +
        "nextStep (a string), decisions (a list of { decision, reason }) and artifacts (a list of { path, note }). " +
        "If you are interrupted, that file and your own files are all that is kept.",
    ),
  )}\n`;
}

/** A whole task as a script reads it on standard input. */
export function asJson(task: Task<unknown>, sources: Record<string, string>, checkpointFile: string): string {
  const { contract, attempt, handoff, previous, guidance, outputDir, stepId, resumed, evidenceDir } = task;
  const fields = { contract, attempt, handoff, previous, guidance, outputDir, stepId, resumed, evidenceDir };
  return `${JSON.stringify({ ...fields, sources: textSources(task, sources), checkpointFile })}\n`;
}
