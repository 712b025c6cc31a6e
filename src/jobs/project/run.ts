import { notify } from "../../core/journal/journal.js";
import type { Redact } from "../../core/secrets.js";
import type { FeatureList } from "../../tasks/feature-list.js";
import type { Repository } from "../../workspace/commits/repository.js";
import type { Worktree } from "../../workspace/commits/worktree.js";
import type { Guard } from "../../workspace/protect/roles.js";
import type { App } from "./app.js";
import type { Settings } from "./options.js";
import type { ProjectJournal } from "./state/journal.js";
import type { ProjectState } from "./state/state.js";
import type { ProjectEnding, ProjectEvent } from "./types.js";

/** What the steps of one call to `runProject` share. */
export interface Run {
  settings: Settings;
  stateDir: string;
  store: ProjectJournal;
  state: ProjectState;
  repository: Repository;
  worktree: Worktree;
  app: App;
  redact: Redact;
  /** That of the last good commit, once it has been read. The file is never read again during the call. */
  list?: FeatureList;
  /** Opened for the call's first sprint on a feature. */
  guard?: Guard;
  /** The commit-msg hook has refused a plain message. */
  usesConventionalCommits?: boolean;
}

/** A run whose list has been read. */
export type Build = Run & { list: FeatureList };

/** Resolves to an ending if the call cannot go on after this step. */
export type StepResult = Promise<ProjectEnding | undefined>;

type Untimed<Event> = Event extends unknown ? Omit<Event, "time"> : never;

export function emit({ onEvent }: Settings, event: Untimed<ProjectEvent>): void {
  notify(onEvent, { time: new Date().toISOString(), ...event });
}

export function paused(reason: Extract<ProjectEnding, { status: "paused" }>["reason"], message: string): ProjectEnding {
  return { status: "paused", reason, message };
}

export const ABORTED = paused("aborted", "The project was stopped. Run it again to go on.");
