import { createHash } from "node:crypto";
import { existsSync, statSync } from "node:fs";
import { dirname, join, relative, resolve, sep } from "node:path";
import type { Evaluator, ReviewItem } from "../../entries/index.js";
import {
  generatorPlanner,
  modelPlanner,
  type ProjectOptions,
  type ProjectRecord,
  readProject,
  runProject,
} from "../../entries/project.js";
import { attemptLimitsOf, capsOf, given, type ProtectFlags, policyOf, type WorkFlags } from "../flags.js";
import { assertIsFile, CONFIG_NAMES, findJob, importRoles, isConfig, loadJob } from "../load-job.js";
import { EXIT, Misuse, teller } from "../output.js";
import { conclude, runJob } from "../run-job.js";

interface ProjectFlags extends WorkFlags, ProtectFlags {
  brief?: string;
  planOnly?: boolean;
  maxSprints?: number;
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

/** runProject reports whatever is wrong with the directory. */
const recordIn = (dir: string): Promise<ProjectRecord | undefined> => readProject(dir).catch(() => undefined);

async function fromFlags(dir: string, flags: ProjectFlags): Promise<ProjectOptions> {
  const { rolesFrom, modelFor } = await importRoles();
  const isFinished = (await recordIn(dir))?.status === "passed";
  const runsHere = resolve(dir) === process.cwd();
  const { lines, generator, evaluator } = rolesFrom({ ...flags, tools: true }, { runsHere, isFinished });
  const planner =
    flags.agent === undefined ? modelPlanner({ model: modelFor(flags.model, flags) }) : generatorPlanner({ generator });
  teller(flags.json)([...lines, ""].join("\n"));
  const { check, protect: paths, allow } = flags;
  const protect = (check ?? paths) !== undefined && { paths, allow, commands: check ?? [], defaults: !!check };
  const judging = flags.judge === false ? needingChange(evaluator) : { evaluator };
  return { dir, generator, planner, protect, commit: { passEnv: flags.passEnv }, ...judging };
}

/**
 * The repository that a list is in, or else its own folder. A repository above the current directory is ignored,
 * since it may be the home directory.
 */
function projectOfList(path: string): string {
  for (let dir = dirname(path); dir !== dirname(dir); dir = dirname(dir)) {
    if (process.cwd().startsWith(dir + sep)) break;
    if (existsSync(join(dir, ".git"))) return dir;
  }
  return dirname(path).replace(/[\\/](\.taskmaster[\\/]tasks|\.ralph)$/, "");
}

async function loadProject(path: string, flags: ProjectFlags): Promise<ProjectOptions> {
  const isList = /\.(md|markdown|json)$/i.test(path) && (existsSync(path) || !flags.brief);
  // The disk decides first, since a directory can be called chart.js.
  const isDirectory = statSync(path, { throwIfNoEntry: false })?.isDirectory() ?? !(isConfig(path) || isList);
  if (isDirectory) return fromFlags(path, flags);
  if (isList) {
    assertIsFile(path);
    const dir = projectOfList(resolve(path));
    return { ...(await fromFlags(dir, flags)), featureList: relative(dir, path) };
  }
  if (!isConfig(path))
    throw new Misuse(`${path} is neither a config (.ts or .js), a feature list (.md or .json) nor a directory.`);
  if (flags.protect || flags.allow)
    throw new Misuse(`--protect and --allow do not go with a config: set protect in ${path}.`);
  return (await loadJob(path, flags, "project")) as unknown as ProjectOptions;
}

export async function project(named: string | undefined, flags: ProjectFlags): Promise<void> {
  const own = await loadProject(findJob(named, CONFIG_NAMES, "Name a config, or the project's directory."), flags);
  const { brief, planOnly, maxSprints, json } = flags;
  const overrides = {
    ...given({ brief, planOnly }),
    ...policyOf(flags),
    limits: { ...own.limits, ...attemptLimitsOf(flags) },
    projectLimits: { ...own.projectLimits, ...capsOf(flags), ...given({ maxSprints }) },
  };
  const from = await recordIn(own.dir);
  assertBriefIsUsed(brief, from);
  const { result, hasWorked } = await runJob(flags, {
    own,
    from,
    start: (watched) => runProject({ ...own, ...overrides, ...watched }),
  }).catch((error) => {
    const lacksBrief = error?.code === "INVALID_OPTIONS" && !from?.features.length && !(brief ?? own.brief);
    throw lacksBrief ? new Misuse(`${error.message} With no feature list, the command needs --brief.`) : error;
  });
  if (brief && result.features.length > 0 && result.briefDigest !== digestOf(brief)) {
    teller(json)("Note: --brief was not used, since there was a feature list already.");
  }
  await conclude(result.dir, flags, {
    exitCode: EXIT[result.status],
    text: () => [!hasWorked && `Nothing ran. The project is ${result.status}: ${result.message}`],
  });
}
