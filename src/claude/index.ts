export { claudeAgent } from "./agent/claude-agent.js";
export type { ClaudeAgentOptions } from "./agent/options.js";
export type { ClaudeOptions } from "./call.js";
export { claudeModel } from "./claude-model.js";
export { type Price, prices } from "./prices.js";
export { type ClaudeGeneratorOptions, type ClaudeJudgeOptions, claudeGenerator, claudeJudge } from "./roles.js";
