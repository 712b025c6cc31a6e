export { type Criterion, SprintContract } from "./contract.js";
export { type Failure, HarnessError, type HarnessErrorCode, StepError, type StepErrorOptions } from "./errors.js";
export { HandoffState, type HandoffUpdate } from "./handoff.js";
export type { Evaluator, Generator, Review, ReviewItem, Submission, Task, Workspace } from "./roles.js";
export { type Tool, type ToolContext, type ToolResult, type Toolset, tool } from "./tool.js";
export type { Usage, UsageTotal } from "./usage.js";
