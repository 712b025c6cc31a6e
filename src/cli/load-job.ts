import { existsSync, statSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, parse, resolve } from "node:path";
import type { TaskFile } from "../entries/project.js";
import { given, type RoleFlags, STORE_VARIABLE } from "./flags.js";
import { Misuse, ownCommand } from "./output.js";

export const CONFIG_NAMES = ["ts", "mts", "js", "mjs"].map((extension) => `harness.config.${extension}`);
/** The flags that choose the roles, which a config does itself. */
const ROLE_FLAG = /^(agent|judge|check|model|judgeModel|baseUrl|tools|passEnv|schema|except|locale)$/;
/** The options of a config that are directories, and so are relative to its file. */
const DIRECTORIES = ["workDir", "outputDir", "root", "dir"];
/** Each kind of config, by an option that only it has, with the command that runs it. */
const KINDS = [
  { option: "sprint", kind: "batch", command: "batch" },
  { option: "contract", kind: "sprint", command: "run" },
  { option: "dir", kind: "project", command: "project" },
] as const;
const MAX_CRITERIA_SHOWN = 30;

type JobKind = (typeof KINDS)[number]["kind"];
export type Config = Record<string, unknown>;

export const isConfig = (path: string): boolean => /\.[cm]?[jt]s$/i.test(path);

/** The file that was named, or else the first of `defaults` that is here. `advice` says what to name. */
export function findJob(named: string | undefined, defaults: string[], advice: string): string {
  const file = named ?? defaults.find((name) => existsSync(name));
  if (file) return file;
  throw new Misuse(`There is no harness.config.ts${defaults.includes("task.md") ? " or task.md" : ""} here. ${advice}`);
}

export function assertIsFile(file: string): void {
  if (!existsSync(file)) throw new Misuse(`There is no file ${file}. Check the path.`);
  if (!statSync(file).isDirectory()) return;
  throw new Misuse(
    `${file} is a directory; name a config or a task.md. To learn how to resume it: ${ownCommand("status", file)}`,
  );
}

/**
 * The one way to load a job's file. It gives a config's options, with their directories in full, or undefined for a
 * task. A config that describes another `kind` of job is refused.
 */
export async function loadJob(file: string, flags: RoleFlags, kind?: JobKind): Promise<Config | undefined> {
  assertIsFile(file);
  if (/^(\.(md|markdown|txt))?$/i.test(parse(file).ext)) return undefined;
  if (!isConfig(file)) throw new Misuse(`${file} is neither a config (.ts or .js) nor a task (.md or .txt).`);
  const config = { ...(await importConfig(file, flags)) };
  const found = KINDS.find(({ option }) => option in config);
  if (kind && found && found.kind !== kind) {
    throw new Misuse(`${file} describes a ${found.kind}. Run it with: ${ownCommand(found.command, file)}`);
  }
  // In a store, a root is a name, which must be the same on every machine.
  if (found?.kind === "batch" && (config.store ?? process.env[STORE_VARIABLE])) return config;
  for (const name of DIRECTORIES) {
    const path = config[name];
    if (typeof path === "string" && path !== "") config[name] = resolve(dirname(file), path);
  }
  return config;
}

export const nameOfJob = (file: string): string => parse(file).name.replace(/\.config$/, "");

/** A job's default directory is beside its file, so that the job is resumed from wherever the command is typed. */
export const workBeside = (file: string, name = nameOfJob(file)): string => resolve(dirname(file), "work", name);

// A config needs neither of these, and both are slow to load.
export const importRoles = (): Promise<typeof import("./roles/roles.js")> => import("./roles/roles.js");
export const importProject = (): Promise<typeof import("../entries/project.js")> => import("../entries/project.js");

/** The criteria as they were read, for the person to check before anything is spent. */
export function describeTask({ contract: { criteria, constraints = [] }, notices }: TaskFile): string[] {
  const lines = criteria.slice(0, MAX_CRITERIA_SHOWN).map(({ id, description, required }) => {
    return `  ${id}: ${description.replace(/\s+/g, " ")}${required === false ? " (optional)" : ""}`;
  });
  if (criteria.length > lines.length) lines.push(`  and ${criteria.length - lines.length} more`);
  const notes = constraints.length > 0 ? [...notices, "Constraints go to the generator and are not checked."] : notices;
  return ["Criteria:", ...lines, ...notes.map((note) => `Note: ${note}`)];
}

/** Aliases by which a config shares this command's copy of the package, and needs none of its own. */
function ownEntries(): Record<string, string> {
  const require = createRequire(import.meta.url);
  const manifest = require.resolve("harness-kit/package.json");
  const entries = Object.entries<{ default?: string }>(require(manifest).exports);
  return Object.fromEntries(
    entries.map(([path, target]) => [`harness-kit${path.slice(1)}`, resolve(manifest, "..", target.default ?? path)]),
  );
}

/** The default export of a config: options, or a function that makes them. */
async function importConfig(path: string, flags: RoleFlags): Promise<Config> {
  if (flags.wait === false) throw new Misuse(`--no-wait does not go with a config: set wait: false in ${path}.`);
  const [name, value] = Object.entries(given(flags)).find(([one]) => ROLE_FLAG.test(one)) ?? [];
  if (name) {
    const flag = `--${value === false ? "no-" : ""}${name.replace(/[A-Z]/g, "-$&").toLowerCase()}`;
    throw new Misuse(`${flag} does not go with a config: ${path} names its own generator and evaluator.`);
  }
  const { createJiti } = await import("jiti");
  const jiti = createJiti(import.meta.url, { alias: ownEntries(), fsCache: false, interopDefault: false });
  let config: unknown;
  try {
    const module = await jiti.import<{ default?: unknown; generator?: unknown }>(resolve(path));
    const exported = module.default ?? (module.generator ? module : undefined);
    config = await (typeof exported === "function" ? exported() : exported);
  } catch (thrown) {
    const { message = String(thrown), stack = "" } = (thrown ?? {}) as Partial<Error>;
    const place = stack.split("\n").find((line) => /^\s+at /.test(line) && line.includes(resolve(path)));
    throw new Misuse(
      `${path} could not be loaded: ${message.split("\nRequire stack:")[0]}${place ? `\n${place}` : ""}`,
    );
  }
  if (typeof config === "object" && config !== null) return config as Config;
  throw new Misuse(
    `${path} has no options as its default export. Write: export default { generator, evaluator, ... }.`,
  );
}
