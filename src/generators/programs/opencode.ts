import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join } from "node:path";
import { parse } from "jsonc-parser";
import * as z from "zod";
import { isSecret } from "../../core/secrets.js";
import { parseOptions } from "../../core/validate.js";
import type { Environment } from "../../system/process/environment.js";
import { type AgentProgram, type AgentProgramOptions, agentProgram, commonOptions } from "./agent-program.js";
import { opencodeDecoder } from "./opencode-events.js";
import { flag, type Launch, namedIn, textIn } from "./preset.js";

const optionsSchema = z.strictObject(commonOptions);

// A title saves the request that would make one, whose spend it does not report.
const RUN = ["run", "--format", "json", "--title", "harness-kit", "--print-logs", "--log-level", "ERROR"];
const JUDGE = "harness-kit-judge";
const PROVIDERS =
  /^(OPENCODE_|ANTHROPIC_|OPENAI_|(OPENROUTER|GEMINI|GOOGLE_GENERATIVE_AI|GROQ|MISTRAL|DEEPSEEK|XAI)_API_KEY$)/;

/** Each cloud's variables, by the start of its provider's name. Only the chosen provider's are passed on. */
const CLOUDS = { "amazon-bedrock": /^AWS_/, "google-vertex": /^(GOOGLE_|GCLOUD_|GCP_|VERTEX_)/, azure: /^AZURE_/ };
/** opencode's own hosted provider is free, needs no key, and gets the task whenever no other is found. */
const HOSTED = "opencode";

/** The parts of its settings that decide on a provider. */
interface Config {
  model?: string;
  provider?: Record<string, unknown>;
  enabled_providers?: string[];
  disabled_providers?: string[];
}

const folderOf = (env: Environment, kind: string, usual: string): string =>
  join(env[`XDG_${kind}_HOME`] || join(env.HOME || homedir(), usual), "opencode");
const filesIn = (dir: string): string[] => [join(dir, "opencode.json"), join(dir, "opencode.jsonc")];

/** Lists the settings files, each overriding those before it. A repository's run from its top down to `dir`. */
function settingsFiles(env: Environment, dir?: string): string[] {
  const [global, dirs] = [folderOf(env, "CONFIG", ".config"), dir ? [dir] : []];
  for (let at = dir; at && at !== dirname(at) && !existsSync(join(at, ".git")); dirs.unshift(at)) at = dirname(at);
  const hidden = [...dirs, env.HOME || homedir()].map((one) => join(one, ".opencode"));
  const later = [...dirs, ...hidden, ...(env.OPENCODE_CONFIG_DIR ? [env.OPENCODE_CONFIG_DIR] : [])];
  return [join(global, "config.json"), ...filesIn(global), env.OPENCODE_CONFIG ?? "", ...later.flatMap(filesIn)];
}

function configOf(env: Environment, dir?: string): Config {
  const texts = [...settingsFiles(env, dir).map(textIn), env.OPENCODE_CONFIG_CONTENT ?? ""];
  // The model's name is passed on, and the agent can edit a repository's settings.
  const plainValueOf = (name: string): string => (isSecret(name, env[name] ?? "") ? "" : (env[name] ?? ""));
  const filled = texts.map((text) => text.replace(/\{env:(\w+)\}/g, (_, name) => plainValueOf(name)));
  const layers = filled.map((text): Config => parse(text) ?? {});
  return Object.assign({}, ...layers, { provider: Object.assign({}, ...layers.map(({ provider }) => provider)) });
}

/** The model that the user last picked in opencode itself. */
function lastPicked(env: Environment): string | undefined {
  const last = parse(textIn(join(folderOf(env, "STATE", ".local/state"), "model.json")))?.recent?.[0];
  return last?.providerID && last.modelID ? `${last.providerID}/${last.modelID}` : undefined;
}

function variables(env: Environment, model: string | undefined): (name: string) => boolean {
  // A repository's own settings are not read here: the agent can edit those, and could name any secret there.
  const named = namedIn(settingsFiles(env), /\{env:(\w+)\}/g);
  const config = configOf(env);
  const chosen = model || config.model || lastPicked(env);
  const providers = chosen ? [chosen] : [...Object.keys(config.provider ?? {}), ...(config.enabled_providers ?? [])];
  const clouds = Object.entries(CLOUDS).filter(([cloud]) => providers.some((one) => String(one).startsWith(cloud)));
  return (name) => PROVIDERS.test(name) || named.has(name) || clouds.some(([, pattern]) => pattern.test(name));
}

/** With no model named, opencode takes whichever provider it can reach. With one named, it fails if that is out of reach. */
function withNoFallback(env: Environment, dir: string | undefined): Config {
  const { model, provider = {}, enabled_providers = [], disabled_providers = [] } = configOf(env, dir);
  const chosen = model || lastPicked(env);
  // The setting is repeated, since a {env:NAME} in it may name a variable that is not passed on.
  if (chosen) return { model: chosen };
  const logins = parse(textIn(join(folderOf(env, "DATA", ".local/share"), "auth.json")));
  const isChosen = env.OPENCODE_API_KEY || logins?.[HOSTED] || HOSTED in provider || enabled_providers.includes(HOSTED);
  // The list replaces the user's own, so it has to hold theirs too.
  return isChosen ? {} : { disabled_providers: [...disabled_providers, HOSTED] };
}

/** Adds our permissions to whatever the user has in the same two variables. */
function permissions({ writable }: Launch, env: Environment, hasModel: boolean): Environment {
  const config = { ...parse(env.OPENCODE_CONFIG_CONTENT ?? ""), ...(!hasModel && withNoFallback(env, writable?.[0])) };
  if (!writable) {
    // An agent's own rules come last, so no rule of the user's allows a tool again.
    const agent = { ...config.agent, [JUDGE]: { mode: "primary", permission: { "*": "deny" } } };
    return { OPENCODE_CONFIG_CONTENT: JSON.stringify({ ...config, agent }) };
  }
  const permission = parse(env.OPENCODE_PERMISSION ?? "") ?? {};
  // Keys are patterns. The plain name would replace the user's own rule for it, and this one comes after theirs.
  const checkpoint = { "external_directory*": { [join(writable[1], "*")]: "allow" } };
  // Without this setting, the first refused tool call ends the run.
  const experimental = { ...config.experimental, continue_loop_on_deny: true };
  return {
    OPENCODE_CONFIG_CONTENT: JSON.stringify({ ...config, experimental }),
    OPENCODE_PERMISSION: JSON.stringify({ ...permission, ...checkpoint }),
  };
}

/** opencode as a generator. It may edit in `outputDir` and run commands, and uses your login and settings. */
export function opencode(options: AgentProgramOptions = {}): AgentProgram {
  const settings = parseOptions("opencode", optionsSchema, options);
  const model = /(?:^| )(?:-m|--model)[ =](\S+)/.exec(settings.args.join(" "))?.[1] ?? settings.model;
  return agentProgram(settings, {
    title: "opencode",
    program: "opencode",
    login: "Name a model, check its provider's key and credit, or log in with: opencode auth login",
    variables: (env) => variables(env, model),
    command: (launch, own, env) => {
      const role = launch.writable ? flag("--session", launch.session?.id) : ["--agent", JUDGE];
      const args = [...RUN, ...flag("--model", settings.model), ...role, ...own];
      return { args, env: permissions(launch, env, !!model) };
    },
    decoder: opencodeDecoder,
  });
}
