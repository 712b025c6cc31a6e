import { existsSync, mkdirSync, mkdtempSync, renameSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import { hashOfCode, versionOf } from "../../core/fingerprint.js";
import { storedEnding } from "../../core/loop/loop.js";
import { readJson, writeJson } from "../../jobs/batch/root.js";
import { settingsFrom } from "../../sprint/options.js";
import { readState } from "../../sprint/read-sprint.js";
import { assertCanResume } from "../../sprint/run-sprint.js";
import { hasJournal, ownOutputDir } from "../../stores/directory/layout.js";
import type { PlannedRun } from "./plan.js";

const RECORD = "comparison.json";

async function hasEnded({ sprint }: PlannedRun): Promise<boolean> {
  if (!hasJournal(sprint.workDir)) return false;
  const settings = settingsFrom(sprint);
  const state = await readState(settings.place);
  assertCanResume(settings, state);
  return storedEnding(state, settings) !== undefined;
}

function versionOfRun({ sprint: { generator, evaluator, workDir } }: PlannedRun): string {
  const where = { outputDir: ownOutputDir(workDir, 0) };
  return hashOfCode(generator.version ?? generator.generate, versionOf([evaluator], where));
}

/**
 * Moves to earlier/ what this call may not reuse: everything if it has nothing to finish, or else the runs whose roles
 * have changed. Resolves to a function that records the comparison as complete.
 */
export async function setAsideEarlierRuns(root: string, runs: PlannedRun[]): Promise<() => Promise<void>> {
  const path = join(root, RECORD);
  const stored = (readJson(path) ?? {}) as { isOpen?: boolean; graders?: string; versions?: Record<string, string> };
  const before = stored.versions ?? {};
  const graders = hashOfCode([
    ...new Set(runs.map(({ grader }) => `${grader.fingerprint} ${versionOf([grader], { outputDir: root })}`)),
  ]);
  const now = Object.fromEntries(runs.map((run) => [relative(root, run.sprint.workDir), versionOfRun(run)]));
  let isFinished = !stored.isOpen && (stored.graders ?? graders) === graders;
  for (const run of runs) isFinished &&= await hasEnded(run);

  const stale = Object.keys(now).filter((name) => isFinished || (before[name] ?? now[name]) !== now[name]);
  const moving = [...(isFinished ? ["grades"] : []), ...stale].filter((name) => existsSync(join(root, name)));
  if (moving.length > 0) {
    mkdirSync(join(root, "earlier"), { recursive: true });
    const aside = mkdtempSync(join(root, "earlier", `${new Date().toISOString().slice(0, 10)}-`));
    for (const name of moving) {
      mkdirSync(dirname(join(aside, name)), { recursive: true });
      renameSync(join(root, name), join(aside, name));
    }
  }
  const versions = { ...before, ...now };
  await writeJson(path, { isOpen: true, graders, versions });
  return () => writeJson(path, { isOpen: false, graders, versions });
}
