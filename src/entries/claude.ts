export { type ClaudeJudgeOptions, claudeJudge } from "../evaluators/judge/claude-judge.js";
export {
  type ClaudeAgentOptions,
  type ClaudeGeneratorOptions,
  claudeAgent,
  claudeGenerator,
} from "../generators/claude.js";
export type { ClaudeOptions } from "../models/claude/claude-model.js";
export { claudeModel } from "../models/claude/claude-model.js";
export { type Price, prices } from "../models/prices.js";
