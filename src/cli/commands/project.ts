import { createHash } from "node:crypto";
import { existsSync, statSync } from "node:fs";
import { dirname, join, relative, resolve, sep } from "node:path";
import type { Evaluator, ReviewItem } from "../../index.js";
import {
  generatorPlanner,
  modelPlanner,
  type ProjectEvent,
  type ProjectOptions,
  type ProjectRecord,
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
  if (!existsSync(file)) throw new Misuse(`There is no file ${file}. Check the path.`);
  if (flags.protect || flags.allow)
    throw new Misuse(`--protect and --allow do not go with a config: set protect in ${file}.`);
  const config = await loadConfig(file, flags);
  if ("contract" in config) throw new Misuse(`${file} describes a sprint. Run it with: ${ownCommand("run", file)}`);
  const dir = typeof config.dir === "string" && config.dir !== "" ? resolve(dirname(file), config.dir) : config.dir;
  return { ...config, dir } as ProjectOptions;
}

/** A check cannot tell one feature from another, so one that passes with nothing changed has shown nothing. */
function needingChange(check: Evaluator<string>): Pick<ProjectOptions, "evaluator" | "onEvent"> {
  let building: string | undefined;
  const evidence = "No file was changed. The check passed without this feature, so it proves only that nothing broke.";
  const unchanged = { status: "fail", evidence, fix: "Build the feature." } as const;
  return {
    onEvent: (event) => {
      if (event.type === "sprint-started")
        building = event.sprint.kind === "feature" ? event.sprint.featureId : undefined;
    },
    evaluator: {
      ...check,
      evaluate: async (submission) => {
        const isUnchanged = building !== undefined && (await submission.repository?.changes())?.length === 0;
        const items = await check.evaluate(submission);
        const provesNothing = ({ criterionId, status }: ReviewItem) =>
          isUnchanged && criterionId === building && status === "pass";
        return items.map((item) => (provesNothing(item) ? { ...item, ...unchanged } : item));
      },
    },
  };
}

const digestOf = (brief: string): string => createHash("sha256").update(JSON.stringify(brief)).digest("hex");

/** A list is planned once. A later brief would be dropped, and the old list's "passed" taken for its own. */
function assertBriefIsUsed(brief: string | undefined, earlier: ProjectRecord | undefined): void {
  if (!brief || !earlier?.features.length || earlier.briefDigest === digestOf(brief)) return;
  if (earlier.briefDigest === undefined && earlier.status !== "passed") return;
  throw new Misuse(
    `${earlier.dir} has a feature list already, so this --brief would not be built. Add its features to the list, ` +
      "or remove the list in a commit to plan a new one. For one change, use harness-kit fix.",
  );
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
  const { check, protect: paths, allow } = flags;
  const protect = (check ?? paths) !== undefined && { paths, allow, commands: check ?? [], defaults: !!check };
  const commit = { passEnv: flags.passEnv };
  return {
    dir,
    generator,
    planner,
    commit,
    protect,
    ...(flags.judge === false ? needingChange(evaluator) : { evaluator }),
  };
}

/** The repository that a list is in, or else its own folder. One above the current directory is ignored: it may be the home directory. */
function projectOfList(path: string): string {
  for (let dir = dirname(path); dir !== dirname(dir); dir = dirname(dir)) {
    if (process.cwd().startsWith(dir + sep)) break;
    if (existsSync(join(dir, ".git"))) return dir;
  }
  return dirname(path).replace(/[\\/](\.taskmaster[\\/]tasks|\.ralph)$/, "");
}

async function fromList(file: string, flags: ProjectFlags): Promise<ProjectOptions> {
  if (!existsSync(file)) throw new Misuse(`There is no file ${file}. Check the path.`);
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
  assertBriefIsUsed(brief, from);
  const result = await watch({ json, from, own: options, onEvent }, (watched) =>
    runProject({ ...options, ...overrides, ...watched }),
  );
  if (!hasEnded && !json) say(`Nothing ran. The project is ${result.status}: ${result.message}`);
  if (brief && result.features.length > 0 && result.briefDigest !== digestOf(brief)) {
    teller(json)("Note: --brief was not used, since there was a feature list already.");
  }
  await conclude(result.dir, result.status, json);
}
