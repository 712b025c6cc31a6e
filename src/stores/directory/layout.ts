import { readdirSync } from "node:fs";
import { join } from "node:path";
import { errnoOf, HarnessError } from "../../core/errors.js";
import type { SprintState } from "../../core/journal/state.js";

export const PRIVATE_DIRECTORY = 0o700;
export const PRIVATE_FILE = 0o600;

export const JOURNAL = "events.jsonl";
export const LOGS = "logs";
export const SET_ASIDE = "set-aside";
export const PROTECTED = "protected";
export const SNAPSHOTS = ".snapshots";
export const PROCESSES = ".processes";

/** What a sprint writes beside its journal and its lock. */
export const CONTENT =
  /^(task\.md|plan\.md|negotiation\.md|state\.json|review-\d+\.md|result\.json|output(-\d+)?|evidence|logs|set-aside|protected|\.snapshots|\.next-output-.*)$/;

export const twoDigits = (number: number): string => String(number).padStart(2, "0");

/** Relative to the work directory, with forward slashes, so that it also serves as a link. */
export const evidencePath = (attempt: number): string => `evidence/${twoDigits(attempt)}`;

/** Each takeover moves to a new directory, where the displaced owner's generator does not write. */
export function ownOutputDir(workDir: string, takeovers: number): string {
  return join(workDir, takeovers === 0 ? "output" : `output-${takeovers + 1}`);
}

export function outputDirOf(workDir: string, state: SprintState): string {
  return state.outputDir ?? ownOutputDir(workDir, state.takeovers);
}

export function namesIn(directory: string): string[] {
  try {
    return readdirSync(directory);
  } catch (error) {
    if (errnoOf(error) === "ENOENT") return [];
    throw error;
  }
}

/** For a directory with no journal: anything under our names is someone else's, or what is left of a sprint. */
export function assertNoContent(workDir: string): void {
  const found = readdirSync(workDir, { withFileTypes: true })
    // A file system may not tell TASK.md from task.md.
    .filter(({ name }) => CONTENT.test(name.toLowerCase()))
    .filter((entry) => !entry.isDirectory() || namesIn(join(workDir, entry.name)).length > 0)
    .map((entry) => (entry.isDirectory() ? `${entry.name}/` : entry.name));
  if (found.length === 0) return;
  throw new HarnessError(
    "STATE_DAMAGED",
    `${workDir} holds ${found.slice(0, 5).join(", ")} but no journal: either it is not a harness-kit work directory, ` +
      `or its ${JOURNAL} was lost. Nothing was changed; use an empty or new workDir, or put the journal back.`,
  );
}
