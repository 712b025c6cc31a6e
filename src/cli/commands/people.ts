import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import { type Answer, answerSprint, guideSprint, readBatch, readSprint } from "../../entries/index.js";
import { type ProjectStatus, readStatus, type SprintStatus } from "../../entries/observe.js";
import { serveReview } from "../../entries/review.js";
import type { InStore, SprintStore } from "../../entries/stores.js";
import { userName } from "../flags.js";
import { importProject } from "../load-job.js";
import { commandOf, formatSteps, invocationIn, nameIn, nextSteps, savedInvocation } from "../next-steps.js";
import { Misuse, ownCommand, say, shortPath } from "../output.js";
import { storeFor } from "../store.js";

const DONE = {
  accept: "Accepted",
  reject: "Rejected",
  retry: "Granted one more attempt to",
  edit: "The next run will review your version of",
  confirm: "Confirmed the pass of",
  undo: "Took back the last answer to",
};

/** The flags of `answer`, `guide` and `review`. */
interface PersonFlags {
  attempt?: number;
  note?: string;
  item?: string;
  by?: string;
  output?: string;
  right?: string[];
  wrong?: string[];
  port?: number;
  all?: boolean;
}

type Purpose = Answer["decision"] | "guide";

async function sprintOfProject({ dir, status, current }: ProjectStatus, purpose: Purpose): Promise<string> {
  if (purpose === "guide") {
    // A check between two features has no agent to read a note.
    const { sprints } = await (await importProject()).readProject(dir);
    if (current && sprints.some(({ workDir }) => workDir === current.dir)) return current.dir;
    throw new Misuse(`No feature of ${dir} is being built just now (${status}), so nothing would read a note.`);
  }
  if (current && (purpose === "undo" || current.reason === "needs-human")) return current.dir;
  if (purpose === "undo") throw new Misuse(`${dir} has no answer that a run has yet to act on.`);
  throw new Misuse(`Nothing in ${dir} is waiting for an answer (${status}).`);
}

/** The sprint that is meant: `dir` itself, a project's current one, or a batch's item. */
async function sprintIn(dir: string, id: string | undefined, purpose: Purpose, store?: SprintStore): Promise<string> {
  const status = await readStatus(dir, { store, all: true });
  if (status.kind !== "batch" && id !== undefined)
    throw new Misuse(`--item is for a batch, and this is a ${status.kind}.`);
  if (status.kind === "project") return sprintOfProject(status, purpose);
  if (status.kind === "sprint") {
    if (purpose === "guide" || purpose === "undo" || !/^(max-|stalled)/.test(status.reason ?? "")) return status.dir;
    const why = "only a run with --ask makes a sprint wait";
    throw new Misuse(`${status.dir} is not waiting for an answer (${status.status}: ${status.reason}); ${why}.`);
  }
  const look = `To see them: ${ownCommand("status", nameIn(status))}`;
  if (id === undefined) throw new Misuse(`This is a batch, so add --item with the id of one of its items. ${look}`);
  const open = status.open.find((item) => item.id === id);
  const mustWait = purpose === "accept" || purpose === "edit";
  if (mustWait && !open?.answers) throw new Misuse(`No item ${JSON.stringify(id)} is waiting for an answer. ${look}`);
  if (open?.workDir) return open.workDir;
  for await (const item of readBatch(dir, { store })) if (item.id === id) return item.workDir;
  throw new Misuse(`No item ${JSON.stringify(id)} has begun in this batch. ${look}`);
}

/** The library takes either form, though each of its overloads names only one. */
const addressOf = (id: string, store: SprintStore | undefined) =>
  store ? { sprint: { store, id }, name: id } : { sprint: id, name: shortPath(id) };

/** Reads a person's version of the output. The file holds JSON if the output is data, and otherwise plain text. */
async function outputIn(file: string, sprint: string | InStore): Promise<unknown> {
  const { decoded } = await import("../inputs/inputs.js");
  const text = decoded(file === "-" ? await buffer(process.stdin) : readFileSync(file), file);
  if (text.trim() === "") throw new Misuse(`${file === "-" ? "Standard input" : file} is empty.`);
  if (!((await readStatus(sprint)) as SprintStatus).takesJson) {
    const { output } = await readSprint<string>(sprint as InStore);
    // An editor ends a file with a line end.
    return String(output).endsWith("\n") ? text : text.replace(/\r?\n$/, "");
  }
  try {
    return JSON.parse(text);
  } catch (error) {
    throw new Misuse(`This output is data, so ${file} must hold JSON: ${(error as Error).message}`);
  }
}

function marksIn({ right = [], wrong = [] }: PersonFlags): Answer["marks"] {
  const both = right.find((id) => wrong.includes(id));
  if (both !== undefined) throw new Misuse(`${both} is marked both --right and --wrong.`);
  const marks = [...right.map((id) => [id, "right"]), ...wrong.map((id) => [id, "wrong"])];
  return marks.length > 0 ? Object.fromEntries(marks) : undefined;
}

export async function answer(dir: string, decision: Answer["decision"], flags: PersonFlags): Promise<void> {
  const { attempt, note, item, by = userName() } = flags;
  const store = await storeFor(dir);
  const { sprint, name } = addressOf(await sprintIn(dir, item, decision, store), store);
  const output = flags.output === undefined ? undefined : await outputIn(flags.output, sprint);
  const record = await answerSprint(sprint as InStore, { decision, attempt, by, note, output, marks: marksIn(flags) });
  let done: string = DONE[decision];
  if (decision === "reject" && record.answer?.overturned) done = "Overturned the pass of";
  if (decision === "accept" && record.editedBy !== undefined) done = "Accepted the edited version of";
  const after = await readStatus(dir, { store });
  const which = attempt === undefined ? "" : ` (attempt ${attempt})`;
  say(`${done} ${item ?? name}${which}.\n\n${formatSteps(nextSteps(after, savedInvocation(after)))}`);
}

export async function guide(dir: string, note: string, { item, by = userName() }: PersonFlags): Promise<void> {
  const store = await storeFor(dir);
  const { sprint, name } = addressOf(await sprintIn(dir, item, "guide", store), store);
  await guideSprint(sprint, note, { by });
  say(`Left the note for ${item ?? name}. The agent gets it at its next turn, or else in its next attempt.`);
}

/** The command that runs the work again. A batch is not read for it, since the page must not wait for every item. */
async function runCommandOf(dir: string): Promise<string | undefined> {
  const own = invocationIn(dir);
  const invocation = own ?? (existsSync(join(dir, "batch.json")) ? undefined : savedInvocation(await readStatus(dir)));
  return invocation && commandOf(invocation);
}

export async function review(dir: string, { port, all, by = userName() }: PersonFlags): Promise<void> {
  const store = await storeFor(dir);
  const runCommand = store ? undefined : await runCommandOf(dir);
  const server = await serveReview(dir, { port, by, all, store, runCommand });
  say(`Open this link. Whoever has it can read and answer every item.\n  ${server.url}\nPress Ctrl-C to stop.`);
  await new Promise((stop) => process.once("SIGINT", stop).once("SIGTERM", stop));
  await server.close();
}
