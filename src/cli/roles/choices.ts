import { type AgentProgram, claudeCode, codex, opencode } from "../../entries/agents.js";
import { claudeModel } from "../../entries/claude.js";
import type { Model } from "../../entries/index.js";
import { modelFromName } from "../../entries/models.js";
import type { RoleFlags } from "../flags.js";
import { Misuse } from "../output.js";
import { asTyped } from "./shell-command.js";

const PRESETS = new Map([
  ["claude-code", claudeCode],
  ["codex", codex],
  ["opencode", opencode],
]);

export const isPreset = (name: string | false | undefined): name is string => PRESETS.has(name || "");

/** The agent program of this name. Undefined if `name` is a shell line. */
export function presetFor(name: string, model: string | undefined, flags: RoleFlags): AgentProgram | undefined {
  const options = { model, wait: flags.wait, passEnv: asTyped(flags.passEnv).passEnv };
  // Claude Code's own budget stops it even on a model that has no list price here.
  return name === "claude-code"
    ? claudeCode({ ...options, maxBudgetUsd: flags.maxCost })
    : PRESETS.get(name)?.(options);
}

const CLAUDE_CREDENTIALS = /^ANTHROPIC_(API_KEY|AUTH_TOKEN|PROFILE|CONFIG_DIR|IDENTITY_TOKEN(_FILE)?)$/;

const hasClaudeKey = (): boolean =>
  Object.entries(process.env).some(([name, value]) => CLAUDE_CREDENTIALS.test(name) && value?.trim());

/** The value of --judge. With no key for Claude, an agent program also judges, so that it is all that someone needs. */
export function judgeOf({ agent, judge, judgeModel }: RoleFlags): RoleFlags["judge"] {
  return judge ?? (isPreset(agent) && judgeModel === undefined && !hasClaudeKey() ? agent : undefined);
}

export function providerOf(name = ""): string {
  return /^(openai|ollama|local):/i.exec(name)?.[1]?.toLowerCase() ?? "claude";
}

/** A model other than Claude also judges, so that it is all that someone needs. */
export function judgeModelName({ agent, model, judgeModel }: RoleFlags): string | undefined {
  return judgeModel ?? (agent !== undefined || providerOf(model) === "claude" ? undefined : model);
}

export function modelFor(name: string | undefined, { baseUrl }: RoleFlags): Model {
  return modelFromName(name ?? "", { baseURL: baseUrl }) ?? claudeModel({ model: name });
}

/** The provider of each role. It is undefined for a role that a program has, or that nobody has. */
function providersOf(flags: RoleFlags, hasWorker: boolean): { worker?: string; judge?: string } {
  return {
    worker: hasWorker && flags.agent === undefined ? providerOf(flags.model) : undefined,
    judge: judgeOf(flags) === undefined ? providerOf(judgeModelName(flags)) : undefined,
  };
}

export function assertModelFlagsAreUsed(flags: RoleFlags, hasWorker: boolean): void {
  const { agent, judge, model, judgeModel } = flags;
  if (model !== undefined && agent !== undefined && !isPreset(agent)) {
    throw new Misuse("--model cannot be used with a shell line as --agent. Name the model in that line.");
  }
  if (judgeModel !== undefined && judge !== undefined && !isPreset(judge)) {
    throw new Misuse(`--judge-model cannot be used with ${judge ? "a shell line as --judge" : "--no-judge"}.`);
  }
  const providers = Object.values(providersOf(flags, hasWorker));
  if (flags.baseUrl === undefined || providers.includes("openai") || providers.includes("ollama")) return;
  throw new Misuse(
    "--base-url goes with a model named openai:NAME or ollama:NAME. For Claude, set ANTHROPIC_BASE_URL.",
  );
}

/** It is called before any work, so that an agent does not run for an hour towards a judge that cannot be called. */
export function assertKey(flags: RoleFlags, hasWorker: boolean): void {
  const { worker, judge } = providersOf(flags, hasWorker);
  const { OPENAI_API_KEY, OPENAI_BASE_URL } = process.env;
  if ([worker, judge].includes("openai") && !(flags.baseUrl || OPENAI_BASE_URL || OPENAI_API_KEY?.trim())) {
    throw new Misuse("Set OPENAI_API_KEY to use OpenAI, or name another server with --base-url.");
  }
  if (worker !== "claude" && judge !== "claude") return;
  if (hasClaudeKey()) return;
  const others =
    worker === "claude"
      ? `to use Claude, or use --agent "<command>"${judge === "claude" ? ' with --judge "<command>"' : ""}, or --model local:FILE.gguf`
      : 'for Claude to judge the work, or use --judge-model NAME, --judge "<command>", or --check "<command>" with --no-judge';
  throw new Misuse(`Set ANTHROPIC_API_KEY ${others}.`);
}

/** The flags that give `regrade` the judge of this run, which it cannot infer from an agent or a model. */
export function judgeFlags(flags: RoleFlags): string[] {
  const judge = judgeOf(flags);
  const values = {
    "--judge": judge,
    "--judge-model": judge === undefined ? judgeModelName(flags) : flags.judgeModel,
    "--base-url": judge === undefined && /^(openai|ollama):/i.test(judgeModelName(flags) ?? "") && flags.baseUrl,
    "--check": flags.check,
    "--pass-env": flags.passEnv,
  };
  const words = Object.entries(values).flatMap(([flag, value]) => [value || []].flat().flatMap((one) => [flag, one]));
  return judge === false ? [...words, "--no-judge"] : words;
}
