import * as z from "zod";
import type { Generator } from "../core/roles.js";
import { parseOptions } from "../core/validate.js";
import {
  type ClaudeOptions,
  claudeOptionsShape,
  modelOverClaude,
  withClaudeModel,
} from "../models/claude/claude-model.js";
import { makeAgent } from "./agent/model-agent.js";
import { agentOptions, type ModelAgentOptions } from "./agent/options.js";
import {
  type GeneratorFactory,
  generatorOptionsShape,
  type ModelGeneratorOptions,
  modelGenerator,
} from "./model-generator.js";

/** The options of `claudeGenerator`. */
export interface ClaudeGeneratorOptions<Output = string>
  extends ClaudeOptions,
    Omit<ModelGeneratorOptions<Output>, "model"> {}

const generatorOptions = z.strictObject({ ...claudeOptionsShape, ...generatorOptionsShape });

/** `modelGenerator` over `claudeModel`, with the options of both. */
export const claudeGenerator = ((options: unknown = {}) =>
  modelGenerator(withClaudeModel(parseOptions("claudeGenerator", generatorOptions, options)))) as GeneratorFactory<
  Omit<ClaudeGeneratorOptions, "schema">
> &
  (() => Generator<string>);

/** The options of `claudeAgent`. */
export interface ClaudeAgentOptions extends ClaudeOptions, Omit<ModelAgentOptions, "model"> {
  /** Lets the API summarise a long context. It needs `resetAfterTokens: false`. Default: false. */
  compaction?: boolean;
}

const optionsSchema = agentOptions
  .safeExtend({ ...claudeOptionsShape, compaction: z.boolean().default(false) })
  .refine(({ compaction, resetAfterTokens }) => !compaction || resetAfterTokens === false, {
    path: ["compaction"],
    error: "it takes the place of resets, so also set resetAfterTokens to false",
  });

/** `modelAgent` over `claudeModel`, with the options of both. */
export function claudeAgent(options: ClaudeAgentOptions = {}): Generator<string> {
  const settings = parseOptions("claudeAgent", optionsSchema, options);
  return makeAgent("claudeAgent", modelOverClaude(settings, settings.compaction), settings);
}
