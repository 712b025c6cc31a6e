import type { SprintContract } from "../../core/contract.js";
import type { HandoffUpdate } from "../../core/handoff.js";
import { bestAttempt } from "../../core/journal/state.js";
import type { SprintResult } from "../../core/result.js";
import type { ContractFunction, Generator } from "../../core/roles.js";
import type { ListedFeature } from "../list/feature-list.js";
import { bearings, houseRules } from "../notes/bearings.js";
import { brief } from "../notes/pages.js";
import { TaskNotes } from "../notes/task-notes.js";
import { type Build, emit, paused } from "../run.js";
import type { ProjectEnding } from "../types.js";
import { projectCapBehind, spentCap, withinCaps } from "./caps.js";
import { type FeatureSprint, giveUp, keepWork, supersede } from "./feature-endings.js";
import { saveUnfinished } from "./pause.js";
import { openGuard } from "./protect.js";
import { criterionOf, headline, judgeOf, type OpenSprint, pauseFor, startApp } from "./sprint.js";

function contractOf({ settings, worktree }: Build, features: ListedFeature[]): SprintContract | ContractFunction {
  const draft = (): SprintContract => ({
    objective: headline(features[0] as ListedFeature),
    criteria: features.map(criterionOf),
    constraints: [...houseRules(worktree.listPath), ...settings.constraints],
  });
  const negotiation = settings.negotiate?.(draft());
  if (!negotiation) return draft();
  const agree: ContractFunction = async (context) => {
    const { objective, criteria, constraints = [] } = draft();
    const agreed = await negotiation(context);
    return {
      objective,
      criteria: [...criteria, ...agreed.criteria.filter(({ id }) => !criteria.some((own) => own.id === id))],
      constraints: [...new Set([...constraints, ...(agreed.constraints ?? [])])],
    };
  };
  return Object.assign(agree, { fingerprint: negotiation.fingerprint });
}

/** Bearings are added on the way to the generator, so they are in no journal, no identity and no review. */
function builderOf(run: Build, job: FeatureSprint): Generator<unknown> {
  const generator = run.guard?.generator(run.settings.generator) ?? run.settings.generator;
  return {
    fingerprint: generator.fingerprint,
    generate: async (task) => {
      await run.worktree.save("attempts");
      const failure = await startApp(run, task.signal);
      if (task.attempt === 1 && !task.resumed) job.foundInitBroken = failure !== undefined;
      const constraints = [...(task.contract.constraints ?? []), bearings(run, job.feature)];
      const guidance = task.guidance ?? job.sprint.entry.carried?.guidance;
      return generator.generate({
        ...task,
        contract: { ...task.contract, constraints },
        handoff: { ...task.handoff, constraints: [...constraints] },
        ...(guidance !== undefined && { guidance }),
      });
    },
  };
}

/** Brings back what the sprint had made, or what it takes over from one that was superseded. Resolves to the handoff. */
async function restoreUnfinished(run: Build, { entry, state }: OpenSprint): Promise<HandoffUpdate> {
  const { carried, parked } = entry;
  const merged = carried && state.sprintId === "" && (await run.repository.carryOver(carried.work, carried.base));
  const inherited = merged && (await run.worktree.inTheWayOf(merged)).length === 0 && merged;
  const tree = inherited || parked?.tree;
  if (tree) await run.worktree.restore(tree);
  if (parked) await run.store.record({ type: "sprint-resumed" });
  // Without the files, what the old handoff calls completed is not.
  return inherited ? carried.handoff : { decisions: carried?.handoff.decisions ?? run.state.decisions };
}

async function runToResult(
  run: Build,
  job: FeatureSprint,
  features: ListedFeature[],
): Promise<SprintResult<unknown> | undefined> {
  const { settings, worktree } = run;
  const { sprint } = job;
  run.guard ??= await openGuard(run, sprint.state.sprintId !== "");
  const handoff = await restoreUnfinished(run, sprint);
  const stored = sprint.state.contract?.criteria.find(({ id }) => id === job.feature.id);
  if (stored && stored.description !== criterionOf(job.feature).description) {
    const message = `Feature ${job.feature.id} began under an earlier reading of the list, so it keeps its stored contract. The final check uses the new reading.`;
    emit(settings, { type: "contract-kept", message });
  }
  const options = {
    contract: sprint.state.contract ?? contractOf(run, features),
    generator: builderOf(run, job),
    evaluator: judgeOf(run, (evidence, { criteria }) =>
      criteria.map(({ id }) =>
        id === job.feature.id
          ? {
              criterionId: id,
              status: "fail",
              evidence,
              fix: "Make init.sh restore the environment and start the app.",
            }
          : { criterionId: id, status: "skipped" },
      ),
    ),
    handoff,
    limits: withinCaps(run, settings.limits),
    outputDir: settings.dir,
    workspace: worktree,
    onFilesChanged: settings.onFilesChanged,
  };
  const result = await sprint.run(options);
  const ranOut = result?.status === "failed" && result.reason !== "rejected";
  const asks = ranOut && settings.onExhausted === "ask" && !projectCapBehind(run, settings.limits, result.reason);
  // Asked for only now, since a sprint that the project's cap stopped has no question for a person.
  return asks
    ? sprint.run({ ...options, contract: sprint.state.contract ?? options.contract, onExhausted: "ask" })
    : result;
}

function waitFor({ feature, sprint }: FeatureSprint): ProjectEnding {
  const question = sprint.state.last?.cannotDo;
  const why = question
    ? `cannot be built as stated, the generator says: ${brief(question, 1000)}`
    : "reached its limit.";
  const message = `Feature ${feature.id} ${why} Answer the sprint in ${sprint.workDir}, and run again.`;
  return paused("needs-human", message);
}

function stopFor(run: Build, job: FeatureSprint, result: SprintResult<unknown>): ProjectEnding | undefined {
  if (result.status !== "paused") return projectCapBehind(run, run.settings.limits, result.reason);
  return result.reason === "needs-human" ? waitFor(job) : pauseFor(result);
}

/** Runs the open sprint on a feature to its commit, or to an ending of this call. */
export async function buildFeature(
  run: Build,
  sprint: OpenSprint,
  features: ListedFeature[] | undefined,
): Promise<ProjectEnding | undefined> {
  const { entry } = sprint;
  const listed = run.list.features.find(({ key }) => key === entry.keys[0]);
  // A person may have taken it off the list since.
  const feature = listed ?? {
    key: "",
    id: entry.featureId ?? "",
    description: entry.title,
    steps: [],
    dependsOn: [],
    passes: false,
  };
  const notes = new TaskNotes(run, entry, feature, sprint.state);
  const job: FeatureSprint = { sprint, feature, notes, foundInitBroken: false };
  sprint.onEvent = (event) => notes.follow(event, sprint.state);

  const conclude = async (): Promise<ProjectEnding | undefined> => {
    const { ending } = sprint.state;
    const work = entry.parked?.tree;
    // A person's answer stands, whatever else they have committed since.
    if (ending?.reason === "rejected") return giveUp(run, job, "rejected", work);
    if (ending?.status === "accepted" && listed && !listed.passes && work) {
      const tree = await run.repository.carryOver(bestAttempt(sprint.state)?.snapshot ?? work, entry.base as string);
      if (tree) return keepWork(run, job, "accepted", tree);
    }
    if (!features) return supersede(run, job);
    const held = ending?.reason === "needs-human" ? waitFor(job) : spentCap(run);
    if (held) return held;

    const result = await runToResult(run, job, features);
    if (!result) return saveUnfinished(run).then(() => supersede(run, job));
    const stop = stopFor(run, job, result);
    if (stop) return stop;
    const best = bestAttempt(sprint.state)?.snapshot ?? (await run.worktree.snapshot());
    if (result.status === "failed") return giveUp(run, job, result.reason, best);
    return keepWork(run, job, result.status as "passed" | "accepted", best);
  };

  const ending = await conclude();
  if (ending && run.state.open) {
    await saveUnfinished(run);
    const where = entry.parked?.ref ? `; the work so far is on ${entry.parked.ref}` : "";
    notes.show(`${ending.status} (${ending.reason})${where}`);
  }
  return ending;
}
