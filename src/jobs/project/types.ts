import type { SprintContract } from "../../core/contract.js";
import type { FailReason, SprintEvent } from "../../core/journal/events.js";
import type { Limits, RetryPolicy } from "../../core/limits.js";
import type { ContractFunction, Evaluator, Generator, Task } from "../../core/roles.js";
import type { UsageTotal } from "../../core/usage.js";
import type { Feature } from "../../tasks/features.js";
import type { CommitDraft } from "../../workspace/commits/message.js";
import type { Protect } from "../../workspace/protect/options.js";

export type { Feature };

/** A feature as a planner proposes it. */
export interface PlannedFeature {
  category: string;
  description: string;
  steps: string[];
}

/** The next part of a plan. */
export interface PlanBatch {
  features: PlannedFeature[];
  /** True when the plan is complete with this batch. */
  done: boolean;
  /** The text of init.sh. The last one given is used. */
  initScript?: string;
}

/** What a planner is given for one batch. */
export interface PlanRequest {
  brief: string;
  /** The features of the earlier batches. */
  planned: PlannedFeature[];
  /** The names of the project's files, and the text of as many as fit in 40 KB. Missing if it has none. */
  existing?: string;
  /** The batch's own task: `signal`, `recordUsage`, an empty `outputDir`, and in `previous` why a reply was refused. */
  task: Task<unknown>;
}

/** Expands a brief into features, one saved batch at a time. A throw is retried, and then pauses the project. */
export interface Planner {
  /** Resolves to a batch, or to its JSON text. The harness checks either. */
  plan: (request: PlanRequest) => Promise<PlanBatch | string>;
}

/** Caps on the whole project, over all its calls. Any can be raised to go on. Default: none. */
export interface ProjectLimits {
  maxCostUsd?: number;
  maxTokens?: number;
  maxDurationMs?: number;
  /** Sprints on features, repairs of regressions included. Checks and planning do not count. */
  maxSprints?: number;
}

/** How to tell that init.sh has done its work, when it stays up or leaves a server behind. */
export interface InitOptions {
  /** It is ready once this answers. Default: none, and it is ready when it returns or falls quiet. */
  url?: string;
  /** Without `url`: a script that runs on, and prints nothing for this long, is taken for a server. Default: 2000. */
  quietMs?: number;
  /** Added to a clean environment, which holds no credentials. Default: none. */
  env?: Record<string, string>;
  /** A script that is not ready by then has failed. Default: 600000. */
  timeoutMs?: number;
}

export type { CommitDraft };

/** How the harness commits. */
export interface CommitOptions {
  /**
   * Writes the message. A `Harness-Sprint` trailer is added to it. A throw pauses the project as `commit-failed`.
   * Default: the subject and the body, as a Conventional Commit if the commit-msg hook refuses them as they are.
   */
  message?: (draft: CommitDraft) => string;
  /** Hooks and signing get the harness's environment, less its secrets. These secrets are passed too. Default: none. */
  passEnv?: string[];
}

/** The options of `runProject`. */
export interface ProjectOptions<Output = string> {
  /** The top of the project's repository. It is made one if need be, unless another repository tracks it. */
  dir: string;
  generator: Generator<Output>;
  /** Judges the files. In a check no generator has run, and `output` is the empty string. */
  evaluator: Evaluator<NoInfer<Output> | string>;
  /** What to build. Needed, with `planner`, only where there is no feature list. */
  brief?: string;
  planner?: Planner;
  /** Pause as `planned` once there is a feature list, before any building. Default: false. */
  planOnly?: boolean;
  /**
   * JSON, or a Markdown plan of checkboxes, relative to `dir`. Default: the first there is of feature_list.json,
   * prd.json and scripts/ralph/prd.json; with no `brief`, also Task Master's tasks.json, tasks.md and fix_plan.md.
   */
  featureList?: string;
  /** For each feature's sprint. */
  limits?: Limits;
  projectLimits?: ProjectLimits;
  retry?: RetryPolicy;
  /** What a feature at its limit does: give way to the others, or wait for `answerSprint`. Default: "fail". */
  onExhausted?: "fail" | "ask";
  /** Makes the function that adds to a feature's contract. The draft's own criteria always stay. Default: none. */
  negotiate?: (draft: SprintContract) => ContractFunction;
  /** Rules for the generator, in every sprint. Default: none. */
  constraints?: string[];
  /** How many passing features are checked before each sprint, and again in its reviews. Default: 5. */
  regressionSample?: number;
  /** How many features go to the evaluator at once in the final check. Default: 20. */
  checkSize?: number;
  /** How often a feature that stopped passing is repaired before it counts as failed. Default: 3. */
  maxMends?: number;
  /** `false` never runs init.sh. */
  init?: InitOptions | false;
  /** Names of ignored files and directories that reviews may see. Default: node_modules, .venv, venv, vendor, target. */
  keepIgnored?: string[];
  /** As for `runSprint`, in the sprints that build a feature. Default: "fail". */
  onFilesChanged?: "report" | "fail";
  /** As for `runSprint`, for the tests and settings that were there when the project began. Default: false. */
  protect?: Protect;
  commit?: CommitOptions;
  /** Pauses the project as `aborted`. */
  signal?: AbortSignal;
  /** Gets each event as it happens. It is not awaited, and a throw is ignored. */
  onEvent?: (event: ProjectEvent) => unknown;
  /** As for `runSprint`. It also rewrites what goes to the progress file and the task files. */
  redact?: (text: string) => string;
  /** As for `runSprint`. Default: false. */
  takeOver?: boolean;
}

/** How a call to `runProject` ended. `message` says why, and what to do, for a person. */
export type ProjectEnding = { message: string } & (
  | { status: "passed"; reason?: undefined }
  | {
      status: "failed";
      /** `unverified`: all that is left is work that a person accepted, and that no verdict has passed. */
      reason: "features-failed" | "unverified" | "max-cost" | "max-tokens" | "max-duration" | "max-sprints";
    }
  | {
      status: "paused";
      reason:
        | "planned"
        | "needs-human"
        | "aborted"
        | "generator-error"
        | "evaluator-error"
        | "planner-error"
        | "init-failed"
        | "commit-failed";
    }
);

/** A feature, and how it stands. `blocked`: it depends on one that failed. `accepted`: by a person, so `passes` is false. */
export interface ProjectFeature extends Feature {
  status: "passed" | "pending" | "building" | "waiting" | "failed" | "blocked" | "accepted" | "skipped";
}

/** One `runSprint` work directory of a project. `readSprint(workDir)` has the rest. */
export interface ProjectSprint {
  /** From 1, over all kinds. */
  number: number;
  /** `sample` checks a sample before a sprint, and `final` a part of the whole list. Neither calls the generator. */
  kind: "plan" | "feature" | "repair" | "sample" | "final";
  /** For `feature` and `repair`. */
  featureId?: string;
  /** The feature's description, or what the sprint is for. */
  title: string;
  workDir: string;
  /** `superseded`: the repository or the roles changed while it was paused, so a new sprint took over. */
  status: "passed" | "failed" | "accepted" | "superseded" | "running" | "paused" | "waiting" | "interrupted";
  /** Why it failed. */
  reason?: FailReason;
  attempts: number;
  usage: UsageTotal;
  activeMs: number;
  /** ISO 8601, in UTC. */
  startedAt: string;
  endedAt?: string;
  /** The commit that it ended with. */
  commit?: string;
  /** The side ref that holds work which was not committed to the branch. */
  ref?: string;
  /** The ids of the passing features that a check found broken. */
  broken?: string[];
}

/** A change to the feature list, or to protected paths, that was undone. */
export interface Tampering {
  time: string;
  /** The feature that was being built. */
  featureId?: string;
  message: string;
  /** The side ref that holds the changed list, or the directory that holds the changed files. */
  ref: string;
}

/** Files or commits that were taken out of the way, and may be a person's. */
export interface KeptWork {
  time: string;
  message: string;
  /** A side ref, or the path of the file or directory. */
  ref: string;
}

/** What is known of a project, however it stands. */
export interface ProjectProgress {
  dir: string;
  /** The last good commit. Missing before the first. */
  commit?: string;
  /** The SHA-256 of the brief that it was planned from, as a JSON string. Missing if it was never planned. */
  briefDigest?: string;
  /** In the list's order. Empty until there is a list. */
  features: ProjectFeature[];
  /** The sprints on features, oldest first. */
  sprints: ProjectSprint[];
  /** The other sprints, oldest first: planning and checks. */
  checks: ProjectSprint[];
  /** The sprint that waits for `answerSprint(waiting.workDir, ...)`. */
  waiting?: ProjectSprint;
  tampering: Tampering[];
  kept: KeptWork[];
  /** Over all calls, planning and checks included. */
  usage: UsageTotal;
  activeMs: number;
  startedAt: string;
  updatedAt: string;
}

/** How a call to `runProject` ended, and how the project stands. */
export type ProjectResult = ProjectEnding & ProjectProgress;

/** A project as its journal has it. It is `ready` for a call once a person has answered it or changed the repository. */
export type ProjectRecord = ProjectProgress & {
  /** The process that holds the project. */
  owner?: { host: string; pid: number; since: string };
} & (ProjectEnding | { status: "running" | "interrupted" | "ready"; reason?: undefined; message?: undefined });

/** What `onEvent` gets. Later releases may add types, so ignore those you do not know. */
export type ProjectEvent = { time: string } & (
  | { type: "features-planned"; count: number; done: boolean }
  /** `passing` and `total` count features. It comes again, with `resumed`, when a later call takes the sprint up. */
  | { type: "sprint-started"; sprint: ProjectSprint; resumed: boolean; passing: number; total: number }
  | { type: "sprint-event"; number: number; kind: ProjectSprint["kind"]; featureId?: string; event: SprintEvent }
  | { type: "sprint-ended"; sprint: ProjectSprint; passing: number; total: number }
  | ({ type: "tampering-undone" } & Tampering)
  | ({ type: "work-kept" } & KeptWork)
  | { type: "init-failed"; message: string }
  /** A sprint resumes with its stored contract, though this release reads more from its feature. */
  | { type: "contract-kept"; message: string }
  | ({ type: "project-ended" } & ProjectEnding)
);
