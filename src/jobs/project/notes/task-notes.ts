import type { SprintEvent } from "../../../core/journal/events.js";
import { BLANK_STATE, type SprintState } from "../../../core/journal/state.js";
import { bullets, code, section } from "../../../stores/directory/views/markdown.js";
import { CURRENT_TASK, HISTORY } from "../../../workspace/project-notes.js";
import type { Run } from "../run.js";
import type { SprintEntry } from "../state/state.js";
import type { Feature } from "../types.js";
import { writeNote } from "./files.js";
import { type TaskView, taskPage } from "./pages.js";

export const historyPath = (name: string): string => `${HISTORY}/${new Date().toISOString().slice(0, 10)}-${name}.md`;

/** Writes one sprint's files under tasks/. */
export class TaskNotes {
  readonly #run: Run;
  readonly #name: string;
  readonly #view: TaskView;

  constructor(run: Run, { name, startedAt }: SprintEntry, feature: Feature, sprint: SprintState = BLANK_STATE) {
    this.#run = run;
    this.#name = name;
    this.#view = { feature, startedAt, status: "begun", passed: false, sprint };
    if (sprint.handoff.completed.length > 0) this.#view.checkpointAt = `Before ${sprint.updatedAt}`;
  }

  /** Runs before the sprint goes on, so the files are true by the time a checkpoint or a reset resolves. */
  follow(event: SprintEvent, sprint: SprintState): void {
    this.#view.sprint = sprint;
    if (event.type === "checkpoint") this.#view.checkpointAt = event.time;
    if (event.type === "generation-started" || event.type === "checkpoint") this.show(`attempt ${event.attempt}`);
    if (event.type === "review-started") this.show(`attempt ${event.attempt} is under review`);
    if (event.type === "context-reset") {
      const page = taskPage(`Context reset ${sprint.resets}`, { ...this.#view, status: event.reason });
      const changed = section("Changed", bullets(event.changed.map(code)));
      this.#write(historyPath(`${this.#name}-reset-${sprint.resets}`), changed ? `${page}\n${changed}\n` : page);
    }
  }

  show(status: string): string[] {
    this.#view.status = status;
    return this.#write(CURRENT_TASK, taskPage("Current task", this.#view));
  }

  /** Returns the paths that it wrote. */
  end(status: string, passed: boolean): string[] {
    this.#view.passed = passed;
    return [...this.show(status), ...this.#write(historyPath(this.#name), taskPage("Sprint", this.#view))];
  }

  #write(path: string, text: string): string[] {
    return writeNote(this.#run.settings.dir, path, this.#run.redact(text)) ? [path] : [];
  }
}
