import { StepError } from "../../../core/errors.js";
import type { Workspace } from "../../../core/roles.js";
import { clip, plural } from "../../../core/text.js";
import type { ListedFeature } from "../../../tasks/feature-list.js";
import { draftCommit } from "../../../workspace/commits/message.js";
import { progressEntry } from "../notes/files.js";
import { type Build, paused, type StepResult } from "../run.js";
import type { SprintEnd } from "../state/events.js";
import { closeWithCommit } from "./commit.js";
import { onFeatures, reviewHook } from "./review.js";
import { criterionOf, endSprint, headline, type OpenSprint, pauseFor } from "./sprint.js";

const INIT_FAILED = "init-failed";
const MAX_EVIDENCE_LENGTH = 2000;

/** A workspace whose one attempt is the last good commit, whatever the files are when the check starts. */
function lastGoodCommit({ repository, worktree }: Build, sprint: OpenSprint): Workspace {
  let isJudging = false;
  sprint.onEvent = ({ type }) => {
    isJudging ||= type === "review-started";
  };
  return {
    snapshot: async () => (isJudging ? worktree.snapshot() : repository.baseTree),
    restore: worktree.restore,
    // Nothing has run since git status was last read, so a sample need not read it again. The final check does.
    revert: async (tree) => (isJudging || sprint.entry.kind === "final" ? worktree.revert(tree) : []),
  };
}

/**
 * Judges passing features on the last good commit. The review is journalled as a sprint, so it retries, counts
 * spend and resumes as any other does.
 */
export async function checkFeatures(run: Build, sprint: OpenSprint, features: ListedFeature[] | undefined): StepResult {
  const end = (status: SprintEnd["status"], verified?: string[]) =>
    endSprint(run, { status, ...sprint.totals, verified });
  if (!features) return end("superseded");
  const review = reviewHook(run, (failure) => {
    throw new StepError(failure, { retryable: false, code: INIT_FAILED });
  });
  const options = {
    contract: sprint.state.contract ?? { objective: sprint.entry.title, criteria: features.map(criterionOf) },
    evaluator: run.settings.evaluator,
    onFilesChanged: run.settings.onFilesChanged,
    outputDir: run.settings.dir,
    workspace: lastGoodCommit(run, sprint),
  };
  const result = await sprint.run(options, { ...onFeatures(run, { review }), work: { output: "" } });
  if (!result) return end("superseded");
  if (result.error?.code === INIT_FAILED) {
    // Before a sprint, the generator can fix init.sh. After the final check no generator runs.
    return sprint.entry.kind === "sample" ? end("failed") : paused(INIT_FAILED, run.redact(run.app.failure ?? ""));
  }
  if (result.status === "paused") return pauseFor(result);

  // In the order of the criteria. One that could not be judged is neither, and so is asked about again.
  const items = result.review?.items ?? [];
  const verified = features.filter((_, index) => items[index]?.status === "pass").map(({ key }) => key);
  const flip = features.filter((_, index) => items[index]?.status === "fail");
  if (flip.length === 0) return end("passed", verified);

  const broken = flip.map((feature) => {
    const { evidence = "The check failed.", fix } = items[features.indexOf(feature)] ?? {};
    const finding = fix ? `${evidence}\n${fix}` : evidence;
    return { key: feature.key, id: feature.id, evidence: clip(finding, MAX_EVIDENCE_LENGTH) };
  });
  const named = `${flip.length === 1 ? "feature" : "features"} ${flip.map(({ id }) => id).join(", ")}`;
  const headlines = flip.map((feature) => `- ${headline(feature)}`).join("\n");
  return closeWithCommit(run, {
    end: { status: "failed", ...sprint.totals, verified, broken },
    flip,
    message: draftCommit({ type: "chore" }, `Record that ${named} broke`, headlines),
    progress: progressEntry(
      `A check found ${plural(flip.length, "passing feature")} broken`,
      broken.map(({ id, evidence }) => `Feature ${id}: ${evidence}`),
    ),
  });
}
