export { answerSprint } from "./answer-sprint.js";
export {
  type BatchItem,
  type BatchOptions,
  type BatchOutcome,
  type BatchResult,
  readBatch,
  runBatch,
} from "./batch/index.js";
export type { BatchStop } from "./batch/options.js";
export { check } from "./compose/check.js";
export { mapOutput } from "./compose/map-output.js";
export { route } from "./compose/route.js";
export { stages } from "./compose/stages.js";
export { type VoteOptions, vote } from "./compose/vote.js";
export { type Criterion, SprintContract } from "./contract.js";
export { HarnessError, type HarnessErrorCode, StepError, type StepErrorOptions } from "./errors.js";
export { HandoffState, type HandoffUpdate } from "./handoff.js";
export type { Answer, SprintEvent, StepFailure } from "./journal/events.js";
export type { LimitReason, Limits, RetryPolicy } from "./limits.js";
export type { SprintOptions } from "./loop/options.js";
export { runSprint } from "./loop/run-sprint.js";
export type { Model, ModelAttachment, ModelReply, ModelRequest, ModelTool, RetryRequest } from "./model.js";
export { type NegotiateOptions, type NegotiationTurn, negotiate, type Proposer, type Reviewer } from "./negotiate.js";
export { purgeSprint } from "./purge-sprint.js";
export { readEvents, readSnapshot, readSprint, type SnapshotFile, type SprintRecord } from "./read-sprint.js";
export type { KeptFiles, SprintResult } from "./result.js";
export type {
  ChangedFile,
  ContractContext,
  ContractFunction,
  ContractMessage,
  Evaluator,
  Generator,
  RepositoryView,
  Reverting,
  Review,
  ReviewItem,
  Submission,
  Task,
  Workspace,
} from "./roles.js";
export { type Tool, type ToolContext, type ToolResult, type Toolset, tool } from "./tool.js";
export type { Usage, UsageTotal } from "./usage.js";
