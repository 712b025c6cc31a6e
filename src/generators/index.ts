export { modelAgent } from "../agents/model-agent/model-agent.js";
export type { ModelAgentOptions } from "../agents/model-agent/options.js";
export { type CommandGeneratorOptions, type CommandResult, commandGenerator } from "./command-generator.js";
export { type CommandModelOptions, commandModel } from "./command-model.js";
export { type FallbackOptions, fallback } from "./fallback.js";
export { type ModelGeneratorOptions, modelGenerator } from "./model-generator.js";
export { type ModelNegotiatorOptions, modelProposer, modelReviewer } from "./model-negotiators.js";
