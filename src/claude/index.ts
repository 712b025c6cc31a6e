export { type Price, prices } from "../models/prices.js";
export type { ClaudeOptions } from "./call.js";
export { type ClaudeAgentOptions, claudeAgent } from "./claude-agent.js";
export { claudeModel } from "./claude-model.js";
export { type ClaudeGeneratorOptions, type ClaudeJudgeOptions, claudeGenerator, claudeJudge } from "./roles.js";
