import { existsSync, statSync } from "node:fs";
import { relative, sep } from "node:path";
import type { Criterion, Evaluator } from "../index.js";
import { type CheckOptions, readTask } from "../project/index.js";
import { fromHere, type ProtectFlags, type WorkFlags } from "./flags.js";
import { Misuse } from "./misuse.js";
import { assertKey, type Roles, rolesFrom } from "./roles/roles.js";
import { teller } from "./watch.js";

/** What `fix` and `check` share. */
export interface JobFlags extends WorkFlags, ProtectFlags {
  copy?: string[];
  junit?: string;
  hidden?: string;
  sandbox?: boolean;
  checkMinutes?: number;
  base?: string;
}

/** Words, or the path of a task file. */
export async function readObjective(
  given: string,
  { json }: JobFlags,
): Promise<{ objective: string; criteria?: Criterion[]; constraints?: string[]; file?: string }> {
  const isFile = /^[^\n]{1,250}\.(md|markdown|txt)$/i.test(given) && (existsSync(given) || !/\s/.test(given));
  if (!isFile) return { objective: given };
  if (!statSync(given, { throwIfNoEntry: false })?.isFile())
    throw new Misuse(`There is no file ${given}. Check the path, or say what to do in words.`);
  const { contract, notices } = await readTask(given);
  for (const notice of notices) teller(json)(`Note: ${notice}`);
  const file = relative(".", given).replaceAll(sep, "/");
  return { ...contract, file: file.startsWith("..") ? undefined : `./${file}` };
}

/** `reader` is the judge of `rolesFrom`. The task's file is protected, since the criteria come from it. */
export function reviewOptions(
  flags: JobFlags,
  reader: Evaluator<string>,
  taskFile?: string,
): Omit<CheckOptions, "base"> {
  const { check: checks, hidden, sandbox, passEnv, checkMinutes, json } = flags;
  // This judge gets the diff from the repository, so the output need not repeat it.
  const judge: Evaluator<string> = {
    version: reader.version,
    evaluate: (submission) => reader.evaluate({ ...submission, output: "The work is the change to the files below." }),
  };
  return {
    ...{ checks, hidden, sandbox, passEnv },
    judge: flags.judge === false ? undefined : judge,
    protect: [...(flags.protect ?? []).map(fromHere), ...(taskFile ? [taskFile] : [])],
    allow: flags.allow?.map(fromHere),
    copy: flags.copy?.map(fromHere),
    junit: flags.junit && fromHere(flags.junit),
    checkTimeoutMs: checkMinutes && checkMinutes * 60_000,
    onNotice: teller(json),
  };
}

/** The roles of `run`, with the checks left to the library. */
export function rolesFor(flags: JobFlags): Roles {
  const own = { ...flags, tools: true, check: flags.judge === false ? flags.check : undefined };
  const roles = rolesFrom(own, true);
  assertKey(own);
  return roles;
}
