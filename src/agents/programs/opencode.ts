import { homedir } from "node:os";
import { join } from "node:path";
import { parse } from "jsonc-parser";
import * as z from "zod";
import { parseOptions } from "../../core/validate.js";
import type { Environment } from "../../process/environment.js";
import { agentProgram } from "./agent-program.js";
import { opencodeDecoder } from "./opencode-events.js";
import { type AgentProgram, type AgentProgramOptions, commonOptions } from "./options.js";
import { flag, type Launch, namedIn } from "./preset.js";

const optionsSchema = z.strictObject(commonOptions);

// A title saves the request that would make one, whose spend it does not report.
const RUN = ["run", "--format", "json", "--title", "harness-kit", "--print-logs", "--log-level", "ERROR"];
const JUDGE = "harness-kit-judge";
const PROVIDERS =
  /^(OPENCODE_|ANTHROPIC_|OPENAI_|(OPENROUTER|GEMINI|GOOGLE_GENERATIVE_AI|GROQ|MISTRAL|DEEPSEEK|XAI)_API_KEY$)/;

function variables(env: Environment): (name: string) => boolean {
  const folder = join(env.XDG_CONFIG_HOME || join(env.HOME || homedir(), ".config"), "opencode");
  // Not a repository's own settings: the agent can edit those, and could name any secret there.
  const files = [join(folder, "opencode.json"), join(folder, "opencode.jsonc"), env.OPENCODE_CONFIG ?? ""];
  const named = namedIn(files, /\{env:(\w+)\}/g);
  return (name) => PROVIDERS.test(name) || named.has(name);
}

/** Added to what the user has in the same two variables. */
function permissions({ writable }: Launch, env: Environment): Environment {
  const config = parse(env.OPENCODE_CONFIG_CONTENT ?? "") ?? {};
  if (!writable) {
    // An agent's own rules come last, so no rule of the user's allows a tool again.
    const agent = { ...config.agent, [JUDGE]: { mode: "primary", permission: { "*": "deny" } } };
    return { OPENCODE_CONFIG_CONTENT: JSON.stringify({ ...config, agent }) };
  }
  const permission = parse(env.OPENCODE_PERMISSION ?? "") ?? {};
  // Keys are patterns. The plain name would replace the user's own rule for it, and this one comes after theirs.
  const checkpoint = { "external_directory*": { [join(writable[1], "*")]: "allow" } };
  // Otherwise the first refusal ends the run.
  const experimental = { ...config.experimental, continue_loop_on_deny: true };
  return {
    OPENCODE_CONFIG_CONTENT: JSON.stringify({ ...config, experimental }),
    OPENCODE_PERMISSION: JSON.stringify({ ...permission, ...checkpoint }),
  };
}

/** opencode as a generator. It may edit in `outputDir` and run commands, and uses your login and settings. */
export function opencode(options: AgentProgramOptions = {}): AgentProgram {
  const settings = parseOptions("opencode", optionsSchema, options);
  return agentProgram(
    {
      title: "opencode",
      program: "opencode",
      login: "Check the provider's key and credit, or log in with: opencode auth login",
      variables,
      command: (launch, own, env) => {
        const role = launch.writable ? flag("--session", launch.session?.id) : ["--agent", JUDGE];
        return { args: [...RUN, ...flag("--model", settings.model), ...role, ...own], env: permissions(launch, env) };
      },
      decoder: opencodeDecoder,
    },
    settings,
  );
}
