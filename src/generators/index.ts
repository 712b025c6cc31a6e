export { modelAgent } from "./agent/model-agent.js";
export type { ModelAgentOptions } from "./agent/options.js";
export { type FallbackOptions, fallback } from "./fallback.js";
export { type ModelGeneratorOptions, modelGenerator } from "./model-generator.js";
export { type ModelNegotiatorOptions, modelProposer, modelReviewer } from "./model-negotiators.js";
export {
  type CommandGeneratorOptions,
  type CommandModelOptions,
  type CommandResult,
  commandGenerator,
  commandModel,
} from "./programs/command.js";
