import type { Criterion, SprintContract } from "../contract.js";
import type { HandoffUpdate } from "../handoff.js";
import type { Ending } from "../journal/events.js";
import type { Session } from "../journal/journal.js";
import type { SprintState } from "../journal/state.js";
import type { Limits, RetryPolicy } from "../limits.js";
import type {
  ChangedFile,
  ContractContext,
  ContractFunction,
  Evaluator,
  Generated,
  Generator,
  ReviewItem,
  Submission,
  Task,
} from "../roles.js";
import type { Redact } from "../secrets.js";
import type { Sources } from "../sources.js";

type Hook<Input, Result> = (input: Input, next: (input: Input) => Promise<Result>) => Promise<Result>;

/** How a job acts before and after a step. `next` runs the later hooks, and then the caller's role. */
export interface Hooks {
  contract?: Hook<ContractContext, SprintContract>;
  generation?: Hook<Task<unknown>, Generated<unknown>>;
  review?: Hook<Submission<unknown>, ReviewItem[]>;
}

/** The first hook is the outermost. */
export function withHooks<Input, Result>(
  hooks: (Hook<Input, Result> | undefined)[] | undefined,
  role: (input: Input) => Promise<Result>,
): (input: Input) => Promise<Result> {
  return (hooks ?? []).reduceRight<typeof role>((next, hook) => (hook ? (input) => hook(input, next) : next), role);
}

/** A piece of the draft that a generator is writing. It is never journalled. */
export interface PartialText {
  type: "text";
  attempt: number;
  text: string;
  /** A new draft begins with this piece, so drop the pieces before it. */
  restart: boolean;
}

/** What a job that is built on a sprint can add to its options. */
export interface JobSettings {
  hooks?: Hooks[];
  /** Work that exists already. The sprint reviews it once, and needs no generator. */
  work?: { output: unknown; outputSchema?: Record<string, unknown>; writeFiles?: (outputDir: string) => Promise<void> };
  /** Whether a step that cannot go on waits for a person. Default: as `onExhausted` says. */
  asksWhenStuck?: boolean;
  /** True if the files are the work, and the output only an account of it. */
  isWorkInFiles?: boolean;
  /** The part of a snapshot that is delivered. Default: all of it. */
  deliveredOf?: (snapshot: string) => unknown;
  /** What earlier sprints on the same work failed. */
  earlierFailures?: SprintState["failures"];
  /** The job's criteria that are in other sprints. The evaluator may have checks for them too. */
  otherCriteria?: Criterion[];
}

/** The options that the loop itself reads. */
export interface LoopSettings extends JobSettings {
  contract: SprintContract | ContractFunction;
  generator?: Generator<unknown>;
  evaluator: Evaluator<unknown>;
  limits: Limits;
  retry: RetryPolicy;
  onExhausted: "fail" | "ask";
  approval?: boolean;
  sources?: Sources;
  allowEmpty?: boolean;
  onFilesChanged: "report" | "fail";
  signal?: AbortSignal;
  onText?: (piece: PartialText) => unknown;
  fingerprint?: string;
  redact?: Redact;
  handoff?: HandoffUpdate;
  /** The caller's choice, if there was one. */
  outputDir?: string;
}

/** A snapshot took too long after an abort. Snapshots change no files, so the next call just takes it again. */
export class SnapshotAbandoned extends Error {}

/** Keeps the right attempt's files in `outputDir`. */
export interface SprintFiles {
  readonly outputDir: string;
  /** Until the returned function is called, a snapshot throws `SnapshotAbandoned` soon after `signal` aborts. */
  abortSnapshotsOn: (signal: AbortSignal | undefined) => () => void;
  snapshot: () => Promise<string>;
  prepareGeneration: () => Promise<void>;
  /** Before the snapshot of a person's version. */
  prepareEdit: () => Promise<void>;
  prepareReview: (snapshot: string) => Promise<void>;
  repositoryAt: (snapshot: string) => Submission<unknown>["repository"];
  /** Undoes what has changed since `prepareReview`, and resolves to the files that had. */
  undoReview: (snapshot: string) => Promise<ChangedFile[]>;
  prepareEnding: (ending: Ending) => Promise<void>;
}

/** Where reviews leave their attachments. */
export interface SprintEvidence {
  pathOf: (attempt: number) => string;
  /** The same path, once it exists. */
  directoryFor: (attempt: number) => string;
  copy: (from: number, to: number) => void;
  redact: (attempt: number, redact: Redact) => Promise<void>;
  sync: (attempt: number, items: ReviewItem[]) => Promise<void>;
  /** Removes the latest directory if no review left anything in it. */
  removeIfEmpty: () => void;
}

/** All that the loop needs of the disk. */
export interface Disk {
  files: SprintFiles;
  evidence?: SprintEvidence;
  logDir?: string;
  processDir?: string;
  /** Ends the child processes that a step left. */
  endProcesses?: () => Promise<void>;
}

/** What the steps of one call to `runSprint` share. */
export interface Run extends Disk {
  settings: LoopSettings;
  session: Session;
  /** Hides secrets. For what the generator must get back otherwise unchanged. */
  scrub: Redact;
  /** The caller's `redact`, and `scrub`. */
  redact: Redact;
}
