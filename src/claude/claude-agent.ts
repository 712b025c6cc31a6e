import * as z from "zod";
import { makeAgent } from "../agents/model-agent/model-agent.js";
import { agentOptions, type ModelAgentOptions } from "../agents/model-agent/options.js";
import type { Generator } from "../core/roles.js";
import { parseOptions } from "../core/validate.js";
import { type ClaudeOptions, claudeOptionsShape } from "./call.js";
import { modelOverClaude } from "./claude-model.js";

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
