export { check } from "../core/compose/check.js";
export { escalate } from "../core/compose/escalate.js";
export { mapOutput } from "../core/compose/map-output.js";
export { route } from "../core/compose/route.js";
export { stages } from "../core/compose/stages.js";
export { type VoteOptions, vote } from "../core/compose/vote.js";
export type { Criterion } from "../core/contract.js";
export { SprintContract } from "../core/contract.js";
export { HarnessError, type HarnessErrorCode, StepError, type StepErrorOptions } from "../core/errors.js";
export type { HandoffUpdate } from "../core/handoff.js";
export { HandoffState } from "../core/handoff.js";
export type { Answer, SprintEvent, StepFailure } from "../core/journal/events.js";
export type { LimitReason, Limits, RetryPolicy } from "../core/limits.js";
export type { PartialText } from "../core/loop/run.js";
export type { Model, ModelAttachment, ModelReply, ModelRequest, ModelTool, RetryRequest } from "../core/model.js";
export {
  type NegotiateOptions,
  type NegotiationTurn,
  negotiate,
  type Proposer,
  type Reviewer,
} from "../core/negotiate.js";
export type { KeptFiles, SprintResult, StoredSprintResult } from "../core/result.js";
export type {
  ChangedFile,
  ContractContext,
  ContractFunction,
  ContractMessage,
  Evaluator,
  Generated,
  Generator,
  OutputShape,
  RepositoryView,
  Reverting,
  Review,
  ReviewItem,
  SourceLocation,
  Submission,
  Task,
  Workspace,
} from "../core/roles.js";
export { hideSecrets, isSecret } from "../core/secrets.js";
export type { Sources } from "../core/sources.js";
export type { InStore, SprintStore } from "../core/store.js";
export { type Tool, type ToolContext, type ToolResult, type Toolset, tool } from "../core/tool.js";
export type { Usage, UsageTotal } from "../core/usage.js";
export type { BatchOptions, BatchOutcome, BatchResult, BatchStop, StoredBatchOptions } from "../jobs/batch/options.js";
export { type BatchItem, readBatch } from "../jobs/batch/read-batch.js";
export { runBatch } from "../jobs/batch/run-batch.js";
export { answerSprint, guideSprint } from "../sprint/answers.js";
export type { SprintOptions, StoredSprintOptions } from "../sprint/options.js";
export { purgeSprint } from "../sprint/purge-sprint.js";
export {
  readEvents,
  readSnapshot,
  readSprint,
  type SprintRecord,
  type StoredSprintRecord,
} from "../sprint/read-sprint.js";
export { type EvaluateOptions, type Evaluation, evaluate, type RegradeOptions, regrade } from "../sprint/review.js";
export { runSprint } from "../sprint/run-sprint.js";
export type { ResponseOptions } from "../sprint/server-sent-events.js";
export { type SprintStream, type StreamEvent, streamSprint } from "../sprint/stream-sprint.js";
export type { Protect, ProtectOptions } from "../workspace/protect/options.js";
export type { SnapshotFile } from "../workspace/snapshots.js";
