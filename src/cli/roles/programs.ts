import { type AgentProgram, claudeCode, codex, opencode } from "../../agents/index.js";
import type { RoleFlags } from "../flags.js";
import { asTyped } from "./shell-command.js";

const PRESETS = new Map([
  ["claude-code", claudeCode],
  ["codex", codex],
  ["opencode", opencode],
]);

export const isPreset = (name: string | false | undefined): name is string => PRESETS.has(name || "");

/** Undefined if `name` is a shell line. */
export function presetFor(name: string, model: string | undefined, flags: RoleFlags): AgentProgram | undefined {
  const options = { model, wait: flags.wait, passEnv: asTyped(flags.passEnv).passEnv };
  // Its own budget stops it even on a model that has no list price here.
  return name === "claude-code"
    ? claudeCode({ ...options, maxBudgetUsd: flags.maxCost })
    : PRESETS.get(name)?.(options);
}
