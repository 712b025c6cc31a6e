import type { SprintContract } from "../../core/contract.js";
import type { RetryPolicy } from "../../core/limits.js";
import type { SprintResult } from "../../core/result.js";
import type { Evaluator, Review } from "../../core/roles.js";
import type { InStore } from "../../core/store.js";
import type { UsageTotal } from "../../core/usage.js";
import type { SprintOptions } from "../../sprint/options.js";
import type { Rate } from "../calibrate/statistics.js";

/** One job that every variant does. Add fields of your own for the variants and the grader to read. */
export interface CompareTask {
  /** Unique. It names the task's directories. */
  id: string;
  /** What every variant is graded on, even one that works to another contract. */
  contract: SprintContract;
}

/** One way to do a task: the options of its sprint. `workDir`, `store`, `id`, `onExhausted` and `approval` are ignored. */
export interface Variant<Output>
  extends Omit<SprintOptions<Output>, "workDir" | "evaluator" | "contract" | "outputDir" | "workspace">,
    Partial<InStore> {
  workDir?: string;
  /** Leave it out for a bare agent: one attempt, which nothing reviews. */
  evaluator?: Evaluator<Output>;
  /** Such as one from `negotiate`. Default: the task's. */
  contract?: SprintOptions<Output>["contract"];
}

/** The options of `compare`. */
export interface CompareOptions<Task extends CompareTask, Output> {
  /** Holds a work directory for each run and for each grade. The same call on it resumes. */
  workDir: string;
  tasks: readonly Task[];
  /** By name. Each is called for each run before any starts, so it should only build options. */
  variants: Record<string, (task: Task) => Variant<Output>>;
  /** Grades every variant's final output and files, and is not told whose they are. */
  grader: Evaluator<NoInfer<Output>> | ((task: Task) => Evaluator<NoInfer<Output>>);
  /** How often each variant does each task. Default: 1. */
  repeats?: number;
  /** How many runs go at once. Default: 1. */
  concurrency?: number;
  /** For a grader that breaks. Default: as for `runSprint`. */
  retry?: RetryPolicy;
  /** Pauses what is running, and rejects the call with its reason. */
  signal?: AbortSignal;
}

/** What one variant made of one task. */
export interface ComparedRun {
  variant: string;
  taskId: string;
  /** From 1. */
  repeat: number;
  workDir: string;
  /** How the variant's own sprint ended. A bare agent's is `failed`, since nothing checked it. */
  status: SprintResult<unknown>["status"];
  /** The grader's verdict. A run that ended with no output is `fail`. `unknown`: it, or its grading, is paused. */
  grade: "pass" | "fail" | "unknown";
  /** The grader's review, and the work directory that holds it. */
  review?: Review;
  gradeDir?: string;
  /** Why the grade is `unknown`. */
  error?: string;
  attempts: number;
  activeMs: number;
  /** The variant's own: its generator, evaluator and contract function. */
  usage: UsageTotal;
  /** Some of those tokens had no price, so `usage.costUsd` is too low. */
  unpriced: boolean;
}

/** One row of the table. */
export interface VariantSummary {
  runs: number;
  /** Runs that the grader passed. The interval counts tasks, not repeats. */
  passed: Rate;
  /** Runs that the variant's own evaluator passed and the grader failed. */
  falsePasses: number;
  meanAttempts: number;
  meanActiveMs: number;
  /** Over all its runs, without the grader. */
  usage: UsageTotal;
  unpriced: boolean;
}

/** What `compare` resolves to. */
export interface Comparison {
  /** False while any grade is `unknown`. Call again to finish those. */
  complete: boolean;
  byVariant: Record<string, VariantSummary>;
  /** By repeat, then task, then variant. */
  runs: ComparedRun[];
  /** What the grades cost, over all calls. */
  grader: { usage: UsageTotal; unpriced: boolean };
  /** The figures as a Markdown table. */
  table: string;
}
