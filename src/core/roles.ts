import type { Criterion, SprintContract } from "./contract.js";
import type { Failure } from "./errors.js";
import type { HandoffState, HandoffUpdate } from "./handoff.js";
import type { RetryRequest } from "./model.js";
import type { Sources } from "./sources.js";
import type { Usage } from "./usage.js";

/** The verdict on one criterion. */
export interface ReviewItem {
  criterionId: string;
  /** `fail`: the work is wrong. `error`: it could not be judged. `skipped`: an earlier stage stopped it. */
  status: "pass" | "fail" | "error" | "skipped";
  /** What was found, and where. */
  evidence?: string;
  /** What would make it pass. */
  fix?: string;
  /** From 0 to 1. */
  score?: number;
  /** Files in `evidenceDir`, by relative path. */
  attachments?: string[];
  /** On an `error`: what the retry policy should do. Default: ask again. */
  retry?: Omit<Failure, "message">;
  /**
   * On an item that did not pass: a person must decide it, so it is not asked again. Once only such required items are
   * left, the sprint waits as `needs-human`, whatever `onExhausted` says.
   */
  askPerson?: true;
  /** The evaluator is in doubt, so `escalate` asks the next one. A `pass` that is unsure becomes a `fail`. */
  unsure?: true;
  /** Where the output's values are in the sprint's sources. The review page marks them. */
  locations?: SourceLocation[];
}

/** A stretch of one of the sprint's sources. */
export interface SourceLocation {
  /** The source's name. */
  source: string;
  /** Offsets into its text. A source that is data counts as one line for each value. */
  start: number;
  end: number;
  /** The path of the output's field whose value stands there, such as `items[0].price`. */
  field?: string;
}

/** One item for each criterion, in the contract's order. The harness computes `passed`. */
export interface Review {
  attempt: number;
  passed: boolean;
  /**
   * From 0 to 1: the mean over all criteria, by `weight`, of each item's score, or of 1 for a pass and 0 for the rest.
   * It has no say in `passed`. Reviews that version 0.1 stored have none.
   */
  score?: number;
  items: ReviewItem[];
  /** Judged files that changed in both runs of the review, up to 100. The changes were undone. */
  undone?: string[];
  /** The attempt that had the same output and files. Its review stands, and the evaluator was not asked again. */
  unchangedFrom?: number;
}

/** What a generator is given. The optional functions and directories are always there under `runSprint`. */
export interface Task<Output> {
  contract: SprintContract;
  /** The sprint's sources, if it has any. */
  sources?: Sources;
  /** From 1. */
  attempt: number;
  handoff: HandoffState;
  /** The last attempt, or after a person's `retry` the one that they were shown. */
  previous?: { output: Output; review: Review; draft?: unknown };
  /** How many of the latest attempts, in a row, were no better than an earlier one. */
  attemptsWithoutGain?: number;
  /** True if the last attempt was the same as one that had failed, or gained nothing and had the best one's output. */
  isRepeating?: boolean;
  /** How often this attempt has broken because a reply hit the output limit. Missing if it has not. */
  cutOffs?: number;
  /** Those of the contract's constraints that the job has added for an agent with tools. */
  addedConstraints?: string[];
  /** In a fix: the logs of the checks that failed before any change. It is empty if none did and a proof is needed. */
  failingChecks?: string;
  /** All the notes from people so far, oldest first, through `answerSprint` and `guideSprint`. */
  guidance?: string;
  /** Resolves to `guidance` as it is now. Call it between turns, to get notes that came during the attempt. */
  readGuidance?: () => Promise<string | undefined>;
  /** There when someone is watching. Give it the draft piece by piece; `restart` drops the pieces so far. */
  onText?: (text: string, options?: { restart?: boolean }) => void;
  /** Holds the last attempt's files, or those of this attempt if it was interrupted. */
  outputDir: string;
  /** The same when a step runs again, so it can serve as an idempotency key. */
  stepId: string;
  signal: AbortSignal;
  /** Journals spend at once. Reaching a cap aborts `signal`. Throws on a negative or non-finite amount. */
  recordUsage: (usage: Usage) => void;
  retryRequest?: RetryRequest;
  /** Reasoning, for the log alone. No evaluator sees it. */
  note: (text: string) => void;
  /** Durable once resolved. Given fields replace. Rejects once the step has ended. */
  checkpoint: (update: HandoffUpdate) => Promise<void>;
  /** True when this attempt was begun before, so `handoff` and `outputDir` may hold part of it. */
  resumed?: boolean;
  /** Call it before opening a fresh context: it journals the reset and writes a dated log of the handoff. */
  recordReset?: (reset: ContextReset) => Promise<void>;
  /** The caller's `redact`, with secrets hidden too. Apply it to what you write in `logDir`. */
  redact?: (text: string) => string;
  /** Where the attachments of `previous.review` are. */
  evidenceDir?: string;
  /** For transcripts and the like; outside `outputDir`, and never given to an evaluator. Create it before use. */
  logDir?: string;
  /** Where built-ins record their child processes, so that a resume can end them. */
  processDir?: string;
}

/** Why a generator dropped its context, and what it had changed by then. */
export interface ContextReset {
  reason: string;
  /** Paths in `outputDir` that changed during that context. */
  changed?: string[];
}

/** What a generator returns. */
export interface Generated<Output> {
  /** A string, or anything that survives JSON. */
  output: Output;
  /** What the model wrote, where `output` was computed from that. The next attempt gets it back, and no evaluator does. */
  draft?: unknown;
  /** It goes to plan.md, and to no evaluator. */
  plan?: string;
  /** Why the task cannot be done as stated. The work is still reviewed. If it fails, the sprint waits for a person. */
  cannotDo?: string;
  /** The protected paths that were put back. `protect` sets it. */
  restored?: string[];
}

/** The outputs that a generator can return. */
export interface OutputShape {
  /** As JSON Schema. It is journalled, so that `answerSprint` can refuse an output at once. */
  json: Record<string, unknown>;
  /** For rules that JSON Schema cannot state. */
  problemsIn?: (output: unknown) => Promise<string[]>;
}

/** Does the work. A throw is retried by the retry policy and then pauses the sprint; it uses no attempt. */
export interface Generator<Output> {
  /** Stands for the inputs. If it changes, the work directory is refused with `INPUT_CHANGED`. */
  fingerprint?: string;
  /** True if it works on files, so that a store with no directory refuses it before any work. Default: false. */
  needsDirectory?: boolean;
  /** Stands for its code and its model, so that `compare` mixes no runs of two. Default: the source text of `generate`. */
  version?: string;
  /** What a person's version of the output must fit. Default: anything. */
  outputShape?: OutputShape;
  generate: (task: Task<Output>) => Promise<Generated<Output>>;
}

/** What an evaluator is given: the work and the criteria, and nothing of the generator's reasoning. */
export interface Submission<Output> {
  /** The evaluator's own copy. */
  output: Output;
  /** Changes made here are undone after the review. */
  outputDir: string;
  /** There when `outputDir` is a git repository, or a tracked folder of one. */
  repository?: RepositoryView;
  /** True when the last call passed while judged files changed, and they have been restored for a second check. */
  isSecondCheck?: boolean;
  criteria: Criterion[];
  /** The sprint's sources, if it has any. */
  sources?: Sources;
  /** The JSON Schema of the output, if the generator has an `outputShape`. */
  outputSchema?: Record<string, unknown>;
  /** In `stages`: where the earlier stages found the output's values in `sources`. */
  locations?: SourceLocation[];
  /** For screenshots and logs. Name them in an item's `attachments`. */
  evidenceDir: string;
  signal: AbortSignal;
  recordUsage: (usage: Usage) => void;
  retryRequest?: RetryRequest;
  /** Where built-ins record their child processes, so that a resume can end them. */
  processDir?: string;
}

/** What git knows of the files under review. Paths are relative to `outputDir`, with forward slashes. */
export interface RepositoryView {
  /** Each file that differs from before the work began. `patch` is a unified diff, or empty if there can be none. */
  changes: () => Promise<{ path: string; status: "added" | "changed" | "deleted"; patch: string }[]>;
  /** The paths that git ignores. A directory ends in a slash, and stands for all that is in it. */
  ignored: () => Promise<string[]>;
  /** In a project: the files that its earlier sprints added or changed. */
  earlierWork?: () => Promise<string[]>;
}

/** Judges the work. A throw, or a missing, repeated or malformed item, is an `error` and never a pass. */
export interface Evaluator<Output> {
  /** Stands for the inputs. If it changes, the work directory is refused with `INPUT_CHANGED`. */
  fingerprint?: string;
  /** True if it works on files, so that a store with no directory refuses it before any work. Default: false. */
  needsDirectory?: boolean;
  /**
   * Stands for how it judges: its code, its scripts and its model. Unlike `fingerprint` it may change, and a stored
   * pass is then reviewed again. Default: the source text of `evaluate`.
   */
  version?: (where: { outputDir: string }) => string;
  /** Which criteria it can judge. Default: all. */
  covers?: (criterion: Criterion) => boolean;
  /** Which criteria it has a check of its own for, where it also takes any other. Default: those of `covers`. */
  names?: (criterion: Criterion) => boolean;
  /** Called with its criteria before any work. Throw to refuse them. Default: it takes any. */
  assertCriteria?: (criteria: readonly Criterion[]) => void;
  /** Resolves to one item for each of `submission.criteria`, in any order. */
  evaluate: (submission: Submission<Output>) => Promise<ReviewItem[]>;
}

/** One turn of the exchange that led to a contract. */
export interface ContractMessage {
  from: string;
  /** For people: it goes to negotiation.md. */
  text: string;
  /** For the function itself, when it resumes. Plain JSON. */
  data?: unknown;
}

/** What a contract function is given. */
export interface ContractContext {
  signal: AbortSignal;
  recordUsage: (usage: Usage) => void;
  retryRequest?: RetryRequest;
  /** The messages that earlier tries saved, oldest first. */
  exchange: ContractMessage[];
  /** Durable once resolved. */
  save: (message: ContractMessage) => Promise<void>;
}

/** Makes the contract, once: a restart reads it from the journal. A throw is retried, then pauses the sprint. */
export interface ContractFunction {
  (context: ContractContext): Promise<SprintContract>;
  /** Stands for its inputs. If it changes, the work directory is refused with `CONTRACT_CHANGED`. */
  fingerprint?: string;
}

/** Saves and brings back the files in `outputDir`. A throw ends the call with `WORKSPACE_FAILED`. */
export interface Workspace {
  /** Durably saves the files, and resolves to an id. The same files must give the same id. */
  snapshot: (outputDir: string) => Promise<string>;
  /** Makes the files exactly those of the snapshot. */
  restore: (snapshot: string, outputDir: string) => Promise<void>;
  /**
   * A `restore` that loses nothing, used in its place where there is one. It resolves to the files that it found
   * changed, missing or new. Without it, the harness takes a snapshot before each restore.
   */
  revert?: (snapshot: string, outputDir: string, reverting: Reverting) => Promise<ChangedFile[]>;
}

/** What `Workspace.revert` is given. */
export interface Reverting {
  /** Moves paths, relative to `outputDir`, to set-aside/ in the work directory. Call it for whatever is in the way. */
  setAside: (paths: readonly string[]) => Promise<void>;
  /** Snapshots whose files need not be set aside. */
  saved: readonly string[];
}

/** A file that differed from a snapshot. */
export interface ChangedFile {
  path: string;
  /** The snapshot does not hold it. */
  isNew?: boolean;
  /** Git ignores it, so it is likely to be build output. */
  isIgnored?: boolean;
}
