import type { Criterion } from "../../../core/contract.js";
import { HarnessError } from "../../../core/errors.js";
import type { SprintEvent } from "../../../core/journal/events.js";
import { applyEvent, BLANK_STATE, type SprintState } from "../../../core/journal/state.js";
import type { JobSettings } from "../../../core/loop/run.js";
import type { SprintResult } from "../../../core/result.js";
import { takeUpAnswer } from "../../../sprint/answers.js";
import { type JobOptions, runInJob } from "../../../sprint/run-sprint.js";
import { describeSprint } from "../progress.js";
import { ABORTED, emit, paused, type Run } from "../run.js";
import type { SprintEnd, SprintStart } from "../state/events.js";
import { loadSprint, workDirOf } from "../state/journal.js";
import type { SprintEntry } from "../state/state.js";
import type { Feature, ProjectEnding } from "../types.js";

function counts({ list }: Run): { passing: number; total: number } {
  const features = list?.features ?? [];
  return { passing: features.filter(({ passes }) => passes).length, total: features.length };
}

export async function startSprint(run: Run, slug: string, start: Omit<SprintStart, "number" | "name">): Promise<void> {
  const number = run.state.sprints.length + 1;
  await run.store.commit({ type: "sprint-started", number, name: sprintName(number, slug), ...start });
}

export const sprintName = (number: number, slug: string): string => `${String(number).padStart(4, "0")}-${slug}`;

export async function endSprint(run: Run, end: SprintEnd): Promise<undefined> {
  const entry = run.state.open as SprintEntry;
  await run.store.commit({ type: "sprint-ended", end });
  emit(run.settings, { type: "sprint-ended", sprint: describeSprint(run.stateDir, entry), ...counts(run) });
}

/** The project's open sprint, with its own state kept up to date as it runs. */
export class OpenSprint {
  readonly entry: SprintEntry;
  readonly workDir: string;
  state: SprintState = BLANK_STATE;
  onEvent: ((event: SprintEvent) => void) | undefined;
  readonly #run: Run;

  private constructor(run: Run) {
    this.#run = run;
    this.entry = run.state.open as SprintEntry;
    this.workDir = workDirOf(run.stateDir, this.entry.name);
  }

  static async load(run: Run): Promise<OpenSprint> {
    const open = new OpenSprint(run);
    await takeUpAnswer(open.workDir);
    open.state = await loadSprint(run.stateDir, open.entry);
    run.repository.refLabel = open.entry.name;
    const sprint = describeSprint(run.stateDir, open.entry, { ...open.state, status: "running" });
    emit(run.settings, { type: "sprint-started", sprint, resumed: open.hasBegun, ...counts(run) });
    return open;
  }

  /** Whether it has a journal of its own yet. */
  get hasBegun(): boolean {
    return this.state.sprintId !== "";
  }

  get totals(): Pick<SprintEnd, "attempts" | "usage" | "activeMs"> {
    const { attempts, usage, activeMs } = this.state;
    return { attempts, usage, activeMs };
  }

  /** Undefined if the roles are not those that it began with, so that its verdicts no longer count. */
  async run(options: Omit<JobOptions, "workDir">, job?: JobSettings): Promise<SprintResult<unknown> | undefined> {
    const { settings } = this.#run;
    const { retry, signal, redact, takeOver } = settings;
    const { number, kind, featureId } = this.entry;
    const onEvent = (event: SprintEvent): void => {
      this.state = applyEvent(this.state, event);
      try {
        this.onEvent?.(event);
      } finally {
        emit(settings, { type: "sprint-event", number, kind, featureId, event });
      }
    };
    try {
      const shared = { workDir: this.workDir, retry, signal, redact, takeOver, onEvent, protect: false };
      return await runInJob({ ...shared, ...options }, { ...job, ownsFiles: true });
    } catch (error) {
      const outdated = ["INPUT_CHANGED", "CONTRACT_CHANGED", "SPRINT_PURGED"];
      if (error instanceof HarnessError && outdated.includes(error.code)) return undefined;
      throw error;
    }
  }
}

/** For a sprint whose step failed, or that was aborted. */
export function pauseFor({ reason, error }: SprintResult<unknown>): ProjectEnding {
  return error && (reason === "generator-error" || reason === "evaluator-error")
    ? paused(reason, error.message)
    : ABORTED;
}

export function headline({ title, description }: Feature): string {
  return title ? `${title}: ${description}` : description;
}

export function criterionOf(feature: Feature): Criterion {
  const lines = [headline(feature), ...feature.steps.map((step) => `- ${step}`)];
  return {
    id: feature.id,
    description: [...lines, ...(feature.partOf ? [`(Part of: ${feature.partOf})`] : [])].join("\n"),
  };
}
