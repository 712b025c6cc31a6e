import { mkdirSync, renameSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { check } from "../../../core/compose/check.js";
import { fingerprintOf } from "../../../core/fingerprint.js";
import { copyData } from "../../../core/json.js";
import { plural } from "../../../core/text.js";
import { isThere } from "../../../system/files/tree.js";
import { PROGRESS } from "../../../workspace/project-notes.js";
import { INIT_SCRIPT } from "../app.js";
import { progressEntry } from "../notes/files.js";
import { parsePlanBatch } from "../planning/batch.js";
import { describeExisting } from "../planning/existing.js";
import { ABORTED, emit, paused, type Run, type StepResult } from "../run.js";
import type { ProjectState } from "../state/state.js";
import type { PlanBatch, Planner } from "../types.js";
import { projectCapThatStopped, reachedProjectCap, withinCaps } from "./caps.js";
import { endSprint, OpenSprint, startSprint } from "./sprint.js";

type Plan = NonNullable<ProjectState["plan"]>;

const MAX_PLANNED = 5000;
const NO_SETUP = "#!/bin/sh\n# Restores the environment and starts the app. There is nothing to do yet.\n";
const CRITERION = { id: "batch", description: "It is a batch of new features in the format asked for." };

async function planBatch(run: Run, { features: planned }: Plan): StepResult {
  const { brief, planner } = run.settings as { brief: string; planner: Planner };
  const title = `Plan the features from number ${planned.length + 1}`;
  if (!run.state.open) await startSprint(run, "plan", { kind: "plan", title, keys: [] });
  const sprint = await OpenSprint.load(run);
  // Only the files that git would commit are described, so that no secret goes to a model.
  const paths = await run.repository.committablePaths();
  const existing = paths.length > 0 && { existing: run.redact(describeExisting(run.settings.dir, paths)) };
  const result = await sprint.run({
    contract: sprint.state.contract ?? { objective: title, criteria: [CRITERION] },
    generator: {
      generate: async (task) => ({
        output: await planner.plan({ brief, planned: copyData(planned), task, ...existing }),
      }),
    },
    evaluator: check((reply: unknown) => {
      const parsed = parsePlanBatch(reply, planned);
      return typeof parsed === "string" ? parsed : true;
    }),
    limits: withinCaps(run, {}),
  });
  if (!result) return endSprint(run, { status: "superseded", ...sprint.totals });
  if (result.status === "paused") return result.error ? paused("planner-error", result.error.message) : ABORTED;
  if (result.status === "failed") {
    const cap = projectCapThatStopped(run, {}, result.reason);
    if (cap) return cap;
    await endSprint(run, { status: "failed", reason: result.reason, ...sprint.totals });
    const problem = sprint.state.last?.review?.items[0]?.evidence;
    return paused(
      "planner-error",
      `The planner gave no usable batch in ${plural(result.attempts, "attempt")}. Run again, or use another planner or a smaller batchSize. ` +
        `The planner was last told: ${problem}`,
    );
  }
  // It passed the check above.
  const batch = parsePlanBatch(result.output, planned) as PlanBatch;
  await endSprint(run, { status: "passed", ...sprint.totals, batch });
  emit(run.settings, { type: "features-planned", count: planned.length, done: batch.done });
  return undefined;
}

/** The list comes last, and whole, since a list that exists is never planned again. */
function writePlan({ settings, worktree, redact }: Run, { features, initScript = NO_SETUP }: Plan): void {
  const at = (path: string): string => join(settings.dir, path);
  if (!isThere(at(INIT_SCRIPT))) writeFileSync(at(INIT_SCRIPT), initScript.replaceAll("\r\n", "\n"), { mode: 0o755 });
  const entry = progressEntry(`Planned ${plural(features.length, "feature")}`, [`Brief: ${settings.brief}`]);
  if (!isThere(at(PROGRESS))) writeFileSync(at(PROGRESS), redact(entry.trimStart()));
  const path = at(worktree.listPath);
  const list = features.map((feature) => ({ ...feature, passes: false }));
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(`${path}.partial`, `${JSON.stringify(list, null, 2)}\n`, { flush: true });
  renameSync(`${path}.partial`, path);
}

/** Ends a sprint that was open when the list was written, removed, or was to be planned from another brief. */
export async function dropOpenSprint(run: Run): Promise<void> {
  const sprint = await OpenSprint.load(run);
  await endSprint(run, { status: "superseded", ...sprint.totals, ref: sprint.entry.savedWork?.ref });
}

/** Expands the brief, one journalled batch at a time, and writes the project's first files. */
export async function plan(run: Run): StepResult {
  const { state, store, settings } = run;
  if (!settings.planOnly) run.app.assertRunnable(true);
  const brief = fingerprintOf(settings.brief);
  if (state.open && (state.open.kind !== "plan" || state.plan?.brief !== brief)) await dropOpenSprint(run);
  if (state.plan?.brief !== brief) await store.commit({ type: "planning-started", brief });
  const current = state.plan as Plan;
  while (!current.done) {
    if (current.features.length > MAX_PLANNED) {
      return paused("planner-error", `The plan has over ${MAX_PLANNED} features and no end; narrow the brief.`);
    }
    const ending = settings.signal?.aborted ? ABORTED : (reachedProjectCap(run) ?? (await planBatch(run, current)));
    if (ending) return ending;
  }
  writePlan(run, current);
  return undefined;
}
