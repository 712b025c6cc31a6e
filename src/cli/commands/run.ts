import { existsSync, readdirSync, statSync } from "node:fs";
import { basename, dirname, join, parse, resolve } from "node:path";
import { readSprint, runSprint, type SprintEvent, type SprintOptions, type SprintResult } from "../../index.js";
import { formatStatus, readStatus } from "../../observe/index.js";
import { CONFIG_NAMES, firstThatExists, isConfig, loadConfig } from "../config.js";
import { attemptLimitsOf, capsOf, policyOf, type WorkFlags } from "../flags.js";
import { saveInvocation } from "../invocation.js";
import { Misuse } from "../misuse.js";
import { shortPath } from "../next-steps.js";
import { ownCommand, say } from "../output.js";
import { conclude, teller, watch } from "../watch.js";

const MAX_CRITERIA_SHOWN = 30;
const MAX_OUTPUT_SHOWN = 2000;

type Options = SprintOptions<unknown>;

function fileToRun(named: string | undefined): string {
  const file = named ?? firstThatExists([...CONFIG_NAMES, "task.md"]);
  if (!file)
    throw new Misuse(
      `There is no harness.config.ts or task.md here. Name a file, or start with: ${ownCommand("init")}`,
    );
  if (!existsSync(file)) throw new Misuse(`There is no file ${file}. Check the path.`);
  if (statSync(file).isDirectory()) {
    throw new Misuse(
      `${file} is a directory; name a config or a task.md. To learn how to resume it: ${ownCommand("status", file)}`,
    );
  }
  if (!isConfig(file) && !/^(\.(md|markdown|txt))?$/i.test(parse(file).ext)) {
    throw new Misuse(`${file} is neither a config (.ts or .js) nor a task (.md or .txt).`);
  }
  return file;
}

/** Beside the file, so that the same sprint is resumed from wherever the command is typed. */
function defaultWorkDir(file: string): string {
  const folder = dirname(resolve(file));
  const isSprintsOwn = basename(file) === "task.md" && existsSync(join(folder, "events.jsonl"));
  return isSprintsOwn ? `${folder}-again` : join(folder, "work", parse(file).name.replace(/\.config$/, ""));
}

async function fromConfig(file: string, flags: WorkFlags): Promise<Options> {
  const config = await loadConfig(file, flags);
  if ("dir" in config && !("contract" in config)) {
    throw new Misuse(`${file} describes a project. Run it with: ${ownCommand("project", file)}`);
  }
  const besideFile = (path: unknown) => (typeof path === "string" && path !== "" ? resolve(dirname(file), path) : path);
  const workDir = flags.dir ?? besideFile(config.workDir) ?? defaultWorkDir(file);
  return { ...config, workDir, outputDir: besideFile(config.outputDir) } as Options;
}

async function fromTask(file: string, flags: WorkFlags): Promise<Options> {
  const [{ readTask }, { assertKey, rolesFrom }] = await Promise.all([
    import("../../project/index.js"),
    import("../roles/roles.js"),
  ]);
  const workDir = flags.dir ?? defaultWorkDir(file);
  const earlier = await readSprint(workDir).catch(() => undefined);
  const { contract, notices } = await readTask(file, { stored: earlier?.purged ? undefined : earlier?.contract });
  const { lines, ...roles } = rolesFrom(flags);
  if (earlier?.status !== "passed" && earlier?.status !== "accepted") assertKey(flags);

  const { criteria, constraints = [] } = contract;
  const shown = criteria.slice(0, MAX_CRITERIA_SHOWN).map(({ id, description, required }) => {
    return `  ${id}: ${description.replace(/\s+/g, " ")}${required === false ? " (optional)" : ""}`;
  });
  if (criteria.length > shown.length) shown.push(`  and ${criteria.length - shown.length} more`);
  if (constraints.length > 0) notices.push("Constraints go to the generator and are not checked.");
  teller(flags.json)(["Criteria:", ...shown, ...notices.map((notice) => `Note: ${notice}`), ...lines, ""].join("\n"));
  return { workDir, contract, ...roles } as Options;
}

function showWork({ output, outputDir, bestAttempt, workDir }: SprintResult<unknown>): void {
  if (bestAttempt === undefined) return;
  const text = (typeof output === "string" ? output : JSON.stringify(output, null, 2)).trimEnd();
  const rest = text.length > MAX_OUTPUT_SHOWN ? `\n… all of it is in ${shortPath(join(workDir, "result.json"))}` : "";
  // Marked, so that the work cannot be mistaken for harness-kit's own output.
  if (text)
    say(`\nOutput of attempt ${bestAttempt}:\n${text.slice(0, MAX_OUTPUT_SHOWN).replace(/^/gm, "  | ")}${rest}`);
  if (existsSync(outputDir) && readdirSync(outputDir).length > 0) say(`\nFiles: ${shortPath(outputDir)}`);
}

export async function run(named: string | undefined, flags: WorkFlags): Promise<void> {
  const file = fileToRun(named);
  const options = await (isConfig(file) ? fromConfig : fromTask)(file, flags);
  const { workDir } = options;
  const limits = { ...options.limits, ...attemptLimitsOf(flags), ...capsOf(flags) };
  let hasWorked = false;
  const onEvent = ({ type }: SprintEvent): void => {
    if (type !== "run-started") return;
    hasWorked = true;
    saveInvocation(workDir);
  };
  // runSprint reports whatever is wrong with the directory.
  const from = await readSprint(workDir).catch(() => undefined);
  const result = await watch({ json: flags.json, from, own: options, onEvent }, (watched) =>
    runSprint({ ...options, ...policyOf(flags), limits, ...watched }),
  );
  if (!flags.json) {
    if (!hasWorked) say(`Nothing ran: this is the stored result.\n\n${formatStatus(await readStatus(workDir))}`);
    showWork(result);
  }
  await conclude(workDir, result.status, flags.json);
}
