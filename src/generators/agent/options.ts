import * as z from "zod";
import type { Model } from "../../core/model.js";
import type { Sources } from "../../core/sources.js";
import type { Tool, Toolset } from "../../core/tool.js";
import { wholeNumber } from "../../core/validate.js";
import { sourcesOption } from "../../models/material.js";
import { toolsOption } from "../../models/toolbox.js";

/** The options of `modelAgent`. */
export interface ModelAgentOptions {
  /** It must accept tools. */
  model: Model;
  /** What to work from, by name. Every context starts with it. Default: none. */
  sources?: Sources;
  /** Added to the agent's own instructions. Default: none. */
  instructions?: string;
  /** Your own tools, beside the built-in ones. Default: none. */
  tools?: readonly (Tool | Toolset)[];
  /** "unrestricted" can do whatever this process can, so use it only inside a container. Default: false. */
  shell?: false | "sandboxed" | "unrestricted";
  /** The hosts that a sandboxed shell may reach, such as "*.example.com". Default: none. */
  allowedDomains?: readonly string[];
  /** Added to the shell's environment, which holds no credentials. Default: none. */
  env?: Record<string, string>;
  /** For one command. Default: 300,000. */
  shellTimeoutMs?: number;
  /** A context that grows past this is dropped for a fresh one. `false` keeps one context. Default: 100,000. */
  resetAfterTokens?: number | false;
  /** How often in one attempt an agent that stops with its own `remaining` not empty is sent back. Default: 3. */
  maxSendBacks?: number;
  /** This many contexts in a row with no progress end the attempt. Default: 3. */
  maxIdleContexts?: number;
  /** This many replies end the attempt. Default: 2,000. */
  maxTurns?: number;
}

/** The options other than `model`. */
export const agentOptions = z
  .strictObject({
    sources: sourcesOption.default({}),
    instructions: z.string().optional(),
    tools: toolsOption(["read", "write", "edit", "glob", "grep", "checkpoint"]).default([]),
    shell: z
      .literal([false, "sandboxed", "unrestricted"], { error: 'use "sandboxed", "unrestricted" or false' })
      .default(false),
    allowedDomains: z.array(z.string(), { error: "use a list of host names" }).optional(),
    env: z.record(z.string(), z.string()).default({}),
    shellTimeoutMs: wholeNumber(1).default(300_000),
    resetAfterTokens: z
      .union([wholeNumber(1), z.literal(false)], { error: "use a whole number of 1 or more, or false" })
      .default(100_000),
    maxSendBacks: wholeNumber(0).default(3),
    maxIdleContexts: wholeNumber(1).default(3),
    maxTurns: wholeNumber(1).default(2000),
  })
  .refine(({ allowedDomains, shell }) => allowedDomains === undefined || shell === "sandboxed", {
    path: ["allowedDomains"],
    error: 'only shell: "sandboxed" can enforce it',
  });

export type AgentSettings = z.infer<typeof agentOptions>;
