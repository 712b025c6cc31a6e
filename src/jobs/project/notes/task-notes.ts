import type { SprintEvent } from "../../../core/journal/events.js";
import type { SprintState } from "../../../core/journal/state.js";
import { plural, shortLine } from "../../../core/text.js";
import { block, bullets, code, inline, page, section } from "../../../stores/directory/views/markdown.js";
import { CURRENT_TASK, HISTORY } from "../../../workspace/project-notes.js";
import type { Run } from "../run.js";
import type { OpenSprint } from "../steps/sprint.js";
import type { Feature } from "../types.js";
import { writeNote } from "./files.js";

export const historyPath = (name: string): string => `${HISTORY}/${new Date().toISOString().slice(0, 10)}-${name}.md`;

const ticked = (lines: string[], isDone: boolean): string[] =>
  lines.map((line) => `[${isDone ? "x" : " "}] ${inline(line)}`);

function findings({ last, earlierReview }: SprintState): string[] {
  return ((last?.review ?? earlierReview)?.items ?? [])
    .filter(({ status }) => status !== "pass")
    .map(
      ({ criterionId, status, evidence }) =>
        `${code(criterionId)} (${status}): ${inline(shortLine(evidence ?? "no evidence"))}`,
    );
}

/** Writes one sprint's files under tasks/. */
export class TaskNotes {
  readonly #run: Run;
  readonly #sprint: OpenSprint;
  readonly #feature: Feature;
  #checkpointAt: string | undefined;
  /** Only a verdict ticks the feature's steps. */
  #passed = false;

  constructor(run: Run, sprint: OpenSprint, feature: Feature) {
    this.#run = run;
    this.#sprint = sprint;
    this.#feature = feature;
    if (sprint.state.handoff.completed.length > 0) this.#checkpointAt = `Before ${sprint.state.updatedAt}`;
  }

  /** Runs before the sprint goes on, so the files are true by the time a checkpoint or a reset resolves. */
  follow(event: SprintEvent): void {
    if (event.type === "checkpoint") this.#checkpointAt = event.time;
    if (event.type === "generation-started" || event.type === "checkpoint") this.show(`attempt ${event.attempt}`);
    if (event.type === "review-started") this.show(`attempt ${event.attempt} is under review`);
    if (event.type === "context-reset") {
      const { entry, state } = this.#sprint;
      const text = this.#page(`Context reset ${state.resets}`, event.reason);
      const changed = section("Changed", bullets(event.changed.map(code)));
      this.#write(historyPath(`${entry.name}-reset-${state.resets}`), changed ? `${text}\n${changed}\n` : text);
    }
  }

  show(status: string): string[] {
    return this.#write(CURRENT_TASK, this.#page("Current task", status));
  }

  /** Returns the paths that it wrote. */
  end(status: string, passed: boolean): string[] {
    this.#passed = passed;
    return [...this.show(status), ...this.#write(historyPath(this.#sprint.entry.name), this.#page("Sprint", status))];
  }

  #page(heading: string, status: string): string {
    const { entry, state } = this.#sprint;
    const { id, description, steps } = this.#feature;
    const { completed, remaining, decisions, artifacts, nextStep } = state.handoff;
    return page(
      `# ${heading}`,
      bullets([
        `Feature: ${code(id)}`,
        `Status: ${inline(status)}`,
        `Started: ${entry.startedAt}`,
        `Finished so far: ${plural(state.attempts, "attempt")}`,
      ]),
      section("Goal", block(description)),
      section("Steps", bullets(ticked(steps.length > 0 ? steps : [description], this.#passed))),
      section(
        "Last checkpoint",
        this.#checkpointAt ?? "None yet.",
        bullets([...ticked(completed, true), ...ticked(this.#passed || !this.#checkpointAt ? [] : remaining, false)]),
        nextStep ? block(nextStep, "Next step") : "",
      ),
      section("Decisions", bullets(decisions.map(({ decision, reason }) => `${inline(decision)} (${inline(reason)})`))),
      section("Artifacts", bullets(artifacts.map(({ path }) => code(path)))),
      section("Last review", bullets(findings(state))),
    );
  }

  #write(path: string, text: string): string[] {
    return writeNote(this.#run.settings.dir, path, this.#run.redact(text)) ? [path] : [];
  }
}
