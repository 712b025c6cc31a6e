export { modelAgent } from "../generators/agent/model-agent.js";
export type { ModelAgentOptions } from "../generators/agent/options.js";
export { type FallbackOptions, fallback } from "../generators/fallback.js";
export { type ModelFixerOptions, modelFixer } from "../generators/fixer/model-fixer.js";
export { type ModelGeneratorOptions, modelGenerator } from "../generators/model-generator.js";
export { type ModelNegotiatorOptions, modelProposer, modelReviewer } from "../generators/model-negotiators.js";
export {
  type CommandGeneratorOptions,
  type CommandModelOptions,
  type CommandResult,
  commandGenerator,
  commandModel,
} from "../generators/programs/command.js";
