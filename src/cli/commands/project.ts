import { existsSync, statSync } from "node:fs";
import { dirname, join, relative, resolve, sep } from "node:path";
import {
  generatorPlanner,
  modelPlanner,
  type ProjectEvent,
  type ProjectOptions,
  readProject,
  runProject,
} from "../../project/index.js";
import { CONFIG_NAMES, firstThatExists, isConfig, loadConfig } from "../config.js";
import { attemptLimitsOf, capsOf, given, type ProjectFlags, policyOf } from "../flags.js";
import { saveInvocation } from "../invocation.js";
import { Misuse } from "../misuse.js";
import { ownCommand, say } from "../output.js";
import { conclude, teller, watch } from "../watch.js";

async function fromConfig(file: string, flags: ProjectFlags): Promise<ProjectOptions> {
  if (!existsSync(file)) throw new Misuse(`There is no file ${file}.`);
  const config = await loadConfig(file, flags);
  if ("contract" in config) throw new Misuse(`${file} describes a sprint. Run it with: ${ownCommand("run", file)}`);
  const dir = typeof config.dir === "string" && config.dir !== "" ? resolve(dirname(file), config.dir) : config.dir;
  return { ...config, dir } as ProjectOptions;
}

async function fromFlags(dir: string, flags: ProjectFlags): Promise<ProjectOptions> {
  const [{ assertKey, rolesFrom }, { modelFor }] = await Promise.all([
    import("../roles/roles.js"),
    import("../roles/models.js"),
  ]);
  const { lines, generator, evaluator } = rolesFrom({ ...flags, tools: true }, resolve(dir) === process.cwd());
  const earlier = await readProject(dir).catch(() => undefined);
  if (earlier?.status !== "passed") assertKey(flags);
  const planner =
    flags.agent === undefined ? modelPlanner({ model: modelFor(flags.model, flags) }) : generatorPlanner({ generator });
  teller(flags.json)([...lines, ""].join("\n"));
  return { dir, generator, evaluator, planner, commit: { passEnv: flags.passEnv } };
}

/** The repository that a list is in, or else its own folder. One above the current directory may be a whole home. */
function projectOfList(path: string): string {
  for (let dir = dirname(path); dir !== dirname(dir); dir = dirname(dir)) {
    if (process.cwd().startsWith(dir + sep)) break;
    if (existsSync(join(dir, ".git"))) return dir;
  }
  return dirname(path).replace(/[\\/](\.taskmaster[\\/]tasks|\.ralph)$/, "");
}

async function fromList(file: string, flags: ProjectFlags): Promise<ProjectOptions> {
  if (!existsSync(file)) throw new Misuse(`There is no file ${file}.`);
  const dir = projectOfList(resolve(file));
  return { ...(await fromFlags(dir, flags)), featureList: relative(dir, file) };
}

export async function project(named: string | undefined, flags: ProjectFlags): Promise<void> {
  const path = named ?? firstThatExists(CONFIG_NAMES);
  if (!path) throw new Misuse("There is no harness.config.ts here. Name a config, or the project's directory.");
  // A directory can be called chart.js.
  const isList = /\.(md|markdown|json)$/i.test(path) && (existsSync(path) || !flags.brief);
  const isDirectory = statSync(path, { throwIfNoEntry: false })?.isDirectory() ?? !(isConfig(path) || isList);
  if (!isDirectory && !isConfig(path) && !isList) {
    throw new Misuse(`${path} is neither a config (.ts or .js), a feature list (.md or .json) nor a directory.`);
  }
  const options = await (isDirectory ? fromFlags : isList ? fromList : fromConfig)(path, flags);
  const { brief, planOnly, maxSprints, json } = flags;
  const overrides = {
    ...given({ brief, planOnly }),
    ...policyOf(flags),
    limits: { ...options.limits, ...attemptLimitsOf(flags) },
    projectLimits: { ...options.projectLimits, ...capsOf(flags), ...given({ maxSprints }) },
  };

  let workDir = "";
  let hasEnded = false;
  const onEvent = (event: ProjectEvent): void => {
    hasEnded ||= event.type === "project-ended";
    if (event.type === "sprint-started") workDir = event.sprint.workDir;
    if (event.type === "sprint-event" && event.event.type === "run-started") saveInvocation(workDir);
  };
  const from = await readProject(options.dir).catch(() => undefined);
  const result = await watch({ json, from, own: options, onEvent }, (watched) =>
    runProject({ ...options, ...overrides, ...watched }),
  );
  if (!hasEnded && !json) say(`Nothing ran. The project is ${result.status}: ${result.message}`);
  await conclude(result.dir, result.status, json);
}
