import { delimiter, join } from "node:path";
import * as z from "zod";
import { parseOptions } from "../../core/validate.js";
import { type Price, pricesOption } from "../../models/prices.js";
import type { Environment } from "../../system/process/environment.js";
import { type AgentProgram, type AgentProgramOptions, agentProgram, commonOptions } from "./agent-program.js";
import { codexDecoder, codexHome } from "./codex-events.js";
import { flag, namedIn, textIn } from "./preset.js";

/** The options of `codex`. */
export interface CodexOptions extends AgentProgramOptions {
  /** By model. Codex reports only tokens, which are priced by these or else by a public list. Default: none. */
  prices?: Record<string, Price>;
}

const optionsSchema = z.strictObject({ ...commonOptions, prices: pricesOption.default({}) });

const EXEC = ["exec", "--json", "--skip-git-repo-check", "-c", 'approval_policy="never"'];
// These are settings, because the flag --disable fails on a name that the installed version does not know.
const NO_TOOLS = ["shell_tool", "view_image", "multi_agent", "apps", "plugins", "hooks", "memories", "goals"]
  .map((feature) => `features.${feature}=false`)
  .concat('web_search="disabled"')
  .flatMap((setting) => ["-c", setting]);

function variables(env: Environment): (name: string) => boolean {
  const keys = namedIn([join(codexHome(env), "config.toml")], /\benv_key\s*=\s*["'](\w+)["']/g);
  // The exceptions are set when the harness itself runs inside Codex.
  return (name) => /^(OPENAI_|CODEX_(?!SANDBOX|THREAD_ID))/.test(name) || keys.has(name);
}

const TRUST_LEVEL = /("[^"\n]+"|'[^'\n]+')\s*(?:\]|=\s*\{|\.)\s*trust_level\s*=\s*["'](\w+)/g;

/** Codex reads a repository's settings and rules only at a path that the user trusts, so a fix's copy gets that trust. */
function trustOfCopy(env: Environment): string[] {
  const { HARNESS_KIT_COPY: copy, HARNESS_KIT_COPY_OF: originals } = env;
  if (!copy || !originals) return [];
  const rows = [...textIn(join(codexHome(env), "config.toml")).matchAll(TRUST_LEVEL)];
  const levelOf = (path: string) => rows.find(([, key]) => key === JSON.stringify(path) || key === `'${path}'`)?.[2];
  const level = originals.split(delimiter).map(levelOf).find(Boolean);
  // The setting is given as a table, since Codex splits a dotted key at every dot in the path.
  return level ? ["-c", `projects={${JSON.stringify(copy)}={trust_level="${level}"}}`] : [];
}

/** Codex as a generator. Its own sandbox lets it write in `outputDir`, and it uses your login and settings. */
export function codex(options: CodexOptions = {}): AgentProgram {
  const settings = parseOptions("codex", optionsSchema, options);
  return agentProgram(settings, {
    title: "Codex",
    program: "codex",
    login: "Check its key and the account's credit, or log in with: codex login",
    variables,
    leftovers: [".git", ".codex", ".agents", ".aws"],
    command: ({ writable, session }, own, env) => {
      const permissions = writable
        ? ["workspace-write", "--add-dir", writable[1], ...trustOfCopy(env)]
        : ["read-only", ...NO_TOOLS];
      const args = [...EXEC, ...flag("--model", settings.model), "--sandbox", ...permissions, ...own];
      return { args: [...args, ...flag("resume", session?.id), "-"] };
    },
    decoder: (listener, { session }, env) => codexDecoder(listener, { ...settings, env, counted: session?.counted }),
  });
}
