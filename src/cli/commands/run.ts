import { existsSync, readdirSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import {
  readSprint,
  runSprint,
  type SprintOptions,
  type SprintRecord,
  type SprintResult,
} from "../../entries/index.js";
import { limitsOf, policyOf, type WorkFlags } from "../flags.js";
import {
  CONFIG_NAMES,
  type Config,
  describeTask,
  findJob,
  importProject,
  importRoles,
  loadJob,
  workBeside,
} from "../load-job.js";
import { EXIT, ownCommand, shortPath, teller } from "../output.js";
import { conclude, runJob, storedResult } from "../run-job.js";

const MAX_OUTPUT_SHOWN = 2000;

function defaultWorkDir(file: string): string {
  const folder = dirname(resolve(file));
  const isSprintsOwn = basename(file) === "task.md" && existsSync(join(folder, "events.jsonl"));
  return isSprintsOwn ? `${folder}-again` : workBeside(file);
}

async function fromTask(file: string, flags: WorkFlags, earlier: SprintRecord | undefined): Promise<Config> {
  const [{ readTask }, { rolesFrom }] = await Promise.all([importProject(), importRoles()]);
  const task = await readTask(file, { stored: earlier?.purged ? undefined : earlier?.contract });
  const isFinished = earlier?.status === "passed" || earlier?.status === "accepted";
  const { lines, ...roles } = rolesFrom(flags, { isFinished });
  teller(flags.json)([...describeTask(task), ...lines, ""].join("\n"));
  return { contract: task.contract, ...roles };
}

function describeWork({ output, outputDir, bestAttempt, workDir }: SprintResult<unknown>): (string | false)[] {
  if (bestAttempt === undefined) return [];
  const text = (typeof output === "string" ? output : JSON.stringify(output, null, 2)).trimEnd();
  const rest = text.length > MAX_OUTPUT_SHOWN ? `\n… all of it is in ${shortPath(join(workDir, "result.json"))}` : "";
  return [
    // Each line is marked, so that the work cannot be mistaken for harness-kit's own output.
    text && `Output of attempt ${bestAttempt}:\n${text.slice(0, MAX_OUTPUT_SHOWN).replace(/^/gm, "  | ")}${rest}`,
    existsSync(outputDir) && readdirSync(outputDir).length > 0 && `Files: ${shortPath(outputDir)}`,
  ];
}

export async function run(named: string | undefined, flags: WorkFlags): Promise<void> {
  const file = findJob(named, [...CONFIG_NAMES, "task.md"], `Name a file, or start with: ${ownCommand("init")}`);
  const config = await loadJob(file, flags, "sprint");
  const workDir = flags.dir ?? (config?.workDir as string | undefined) ?? defaultWorkDir(file);
  // runSprint reports whatever is wrong with the directory.
  const from = await readSprint(workDir).catch(() => undefined);
  const own = { ...(config ?? (await fromTask(file, flags, from))), workDir } as SprintOptions<unknown>;
  const limits = { ...own.limits, ...limitsOf(flags) };
  const { result, hasWorked } = await runJob(flags, {
    own,
    from,
    workDir: () => workDir,
    start: (watched) => runSprint({ ...own, ...policyOf(flags), limits, ...watched }),
  });
  await conclude(workDir, flags, {
    exitCode: EXIT[result.status],
    text: (status) => [!hasWorked && storedResult(status), ...describeWork(result)],
  });
}
