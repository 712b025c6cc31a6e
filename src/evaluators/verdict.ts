import { randomUUID } from "node:crypto";
import { mkdir, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { NO_DIRECTORY } from "../core/paths.js";
import type { Evaluator, ReviewItem, Submission } from "../core/roles.js";

const MAX_PROBLEMS_SHOWN = 20;

/** A review item without its criterion. */
export type Verdict = Omit<ReviewItem, "criterionId">;

export function forEveryCriterion({ criteria }: Submission<unknown>, verdict: Verdict): ReviewItem[] {
  return criteria.map(({ id }) => ({ criterionId: id, ...verdict }));
}

/** An evaluator that makes one check, and gives its verdict on every criterion that it is asked about. */
export function singleCheck<Output>(
  identity: Pick<Evaluator<Output>, "fingerprint" | "version" | "needsDirectory">,
  judge: (submission: Submission<Output>) => Promise<Verdict>,
): Evaluator<Output> {
  return {
    ...identity,
    evaluate: async (submission) => {
      submission.signal.throwIfAborted();
      return forEveryCriterion(submission, await judge(submission));
    },
  };
}

/** The check could not be made, and asking again will not change that. */
export function cannotJudge(evidence: string): Verdict {
  return { status: "error", evidence, retry: { retryable: false } };
}

/** Saves text as an attachment, under a name that no concurrent evaluator can have taken. */
export async function attach({ evidenceDir }: Submission<unknown>, label: string, text: string): Promise<string> {
  const name = `${label}-${randomUUID().slice(0, 8)}.txt`;
  await mkdir(evidenceDir, { recursive: true });
  await writeFile(join(evidenceDir, name), text);
  return name;
}

/** A `fail` with one problem to a line. A long list is cut short, and attached whole. */
export async function failWith(submission: Submission<unknown>, problems: string[], fix: string): Promise<Verdict> {
  const more = problems.length - MAX_PROBLEMS_SHOWN;
  if (more <= 0) return { status: "fail", evidence: problems.join("\n"), fix };
  return {
    status: "fail",
    evidence: [...problems.slice(0, MAX_PROBLEMS_SHOWN), `And ${more} more.`].join("\n"),
    fix,
    ...(submission.evidenceDir !== NO_DIRECTORY && {
      attachments: [await attach(submission, "problems", problems.join("\n"))],
    }),
  };
}
