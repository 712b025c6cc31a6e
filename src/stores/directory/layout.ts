import { existsSync, readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { HarnessError, messageOf } from "../../core/errors.js";
import { sha256 } from "../../core/fingerprint.js";
import type { SprintEvent } from "../../core/journal/events.js";
import type { SprintState } from "../../core/journal/state.js";
import type { KeptFiles, SprintPaths } from "../../core/result.js";
import { namesIn } from "../../system/files/tree.js";
import { CONTENT, JOURNAL } from "../../system/files/work-dir.js";
import { readJournal } from "./journal-file.js";

/** Each takeover moves to a new directory, where the displaced owner's generator does not write. */
export function ownOutputDir(workDir: string, takeovers: number): string {
  return join(workDir, takeovers === 0 ? "output" : `output-${takeovers + 1}`);
}

export function outputDirOf(workDir: string, state: SprintState): string {
  return state.outputDir ?? ownOutputDir(workDir, state.takeovers);
}

/** A readable start, and a hash that keeps ids apart on file systems that fold case or normalise names. */
export function directoryNameFor(id: string): string {
  const words = id
    .slice(0, 200)
    .toLowerCase()
    .match(/[a-z0-9]+/g) ?? ["item"];
  // UTF-16, since UTF-8 turns every lone surrogate into the same character.
  return `${words.join("-").slice(0, 40)}-${sha256(Buffer.from(id, "utf16le")).slice(0, 32)}`;
}

export function pathsOf(workDir: string, state: SprintState): SprintPaths {
  const kept = state.kept.map(
    ({ reason, snapshot, path, files }): KeptFiles =>
      path === undefined
        ? { reason, snapshot }
        : { reason, path: join(workDir, path), ...(files && { files: [...files] }) },
  );
  return {
    workDir,
    outputDir: outputDirOf(workDir, state),
    ...(state.baseline !== undefined && { baseline: state.baseline }),
    ...(kept.length > 0 && { kept }),
  };
}

export function unwritable(workDir: string, cause: unknown): HarnessError {
  if (cause instanceof HarnessError) return cause;
  return new HarnessError(
    "WORKDIR_UNWRITABLE",
    `Cannot write to ${workDir}: ${messageOf(cause)}. Every finished step is safe; fix that and call again.`,
    { cause },
  );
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

export const hasJournal = (workDir: string): boolean => existsSync(join(workDir, JOURNAL));

/** Whether a project runs this sprint. Its journal is beside the directory of its sprints. */
export const isProjectSprint = (workDir: string): boolean =>
  /[\\/]harness-kit[\\/]sprints[\\/][^\\/]+$/.test(workDir) && hasJournal(join(workDir, "../.."));

/** The verified events above `after`. It takes no lock. Throws `STATE_DAMAGED` for views with no journal. */
export async function* eventsIn(workDir: string, after = 0): AsyncGenerator<SprintEvent> {
  for (let look = 0; ; look++) {
    let isEmpty = true;
    for await (const { event } of readJournal(join(workDir, JOURNAL))) {
      isEmpty = false;
      if (event.seq > after) yield event;
    }
    if (!isEmpty || !existsSync(workDir) || !statSync(workDir).isDirectory()) return;
    try {
      assertNoContent(workDir);
      return;
    } catch (error) {
      // A sprint may have started, and written its views, since the first look.
      if (look > 0) throw error;
    }
  }
}
