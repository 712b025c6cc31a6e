// What the client, the workflow and the activity say to each other. All of it goes into Temporal's history, so
// none of it may hold content. The workflow's sandbox loads this file, which is why it imports only types.
import type { Answer, Ending } from "../../core/journal/events.js";
import type { UsageTotal } from "../../core/usage.js";

export const WORKFLOW = "harnessKitSprint";
export const ANSWER = "answer";
export const RESUME = "resume";
/** The key of the memo that holds a job's status, which Temporal can give out with no worker running. */
export const STATUS = "harnessKit";

/** Where a job stands. For its output, reviews and messages, read its sprint. */
export interface JobStatus {
  /** `paused` and `errored` wait for `answer` or `resume`. `running` includes waiting for a worker. */
  status: Ending["status"] | "running" | "errored" | "cancelled";
  reason?: Ending["reason"];
  /** The code of the error behind `errored` or `paused`, if it has one. */
  code?: string;
  attempts?: number;
  bestAttempt?: number;
  usage?: UsageTotal;
}

export interface WorkflowInput {
  heartbeatTimeoutMs: number;
}

export interface SentAnswer extends Omit<Answer, "note" | "output" | "marks"> {
  /** Names what was left with the sprint: the note, the output and the marks. */
  noteId?: string;
  /** Whether the person gave a version of their own, which can be accepted where there is no attempt. */
  hasOutput?: boolean;
}

export interface Turn {
  /** It is applied only if the journal still holds `answersBefore` answers, so a retried activity applies it once. */
  answer?: SentAnswer & { answersBefore: number };
}

export interface TurnResult {
  job: JobStatus;
  /** How many answers the journal holds. */
  answers: number;
}

export interface Activities {
  harnessKitRunSprint: (turn: Turn) => Promise<TurnResult>;
}
