export { modelAgent } from "./agent/model-agent.js";
export type { ModelAgentOptions } from "./agent/options.js";
export { type CommandGeneratorOptions, type CommandResult, commandGenerator } from "./programs/command-generator.js";
export { type CommandModelOptions, commandModel } from "./programs/command-model.js";
export { type FallbackOptions, fallback } from "./fallback.js";
export { type ModelGeneratorOptions, modelGenerator } from "./model-generator.js";
export { type ModelNegotiatorOptions, modelProposer, modelReviewer } from "./model-negotiators.js";
