import * as z from "zod";
import { HarnessError, messageOf } from "../../core/errors.js";
import { parseOptions } from "../../core/validate.js";
import { giveAnswer, guideSprint } from "../../sprint/answers.js";
import { type Address, sprintAt } from "../../sprint/place.js";
import type { SprintRecord } from "../../sprint/read-sprint.js";
import { faultsAPass } from "../spot-checks.js";
import { readView, takesJson } from "../sprint-view.js";
import { answerInWords, oneLine } from "../words.js";
import type { Catalog } from "./catalog.js";
import { actionsFor } from "./item.js";

const DONE = {
  accept: "Accepted",
  edit: "The next run will judge your version of",
  retry: "The next run will make another attempt at",
  reject: "Rejected",
  approve: "Approved",
  undo: "Took back the answer to",
  confirm: "Confirmed the pass of",
  overturn: "Overturned the pass of",
  guide: "Sent the note to",
};

const optionalText = z
  .string()
  .optional()
  .transform((text) => text?.trim() || undefined);

const answerSchema = z.strictObject({
  key: z.string(),
  seq: z.number(),
  action: z.enum(Object.keys(DONE) as (keyof typeof DONE)[]),
  attempt: z.number().optional(),
  by: optionalText,
  note: optionalText,
  output: z.string().optional(),
  marks: z
    .record(z.string(), z.enum(["right", "wrong"]))
    .optional()
    .transform((marks) => (Object.keys(marks ?? {}).length > 0 ? marks : undefined)),
});

const misuse = (message: string): HarnessError => new HarnessError("INVALID_OPTIONS", message);

/** What a person typed, as an output of the kind that the generator returns. */
async function outputFrom(typed: string, record: SprintRecord, address: Address): Promise<unknown> {
  if (!takesJson(record, await readView(address))) {
    // A browser turns every line end into "\n".
    const stored = String(record.output);
    return stored.includes("\r\n") && !/(?<!\r)\n/.test(stored) ? typed.replace(/\r?\n/g, "\r\n") : typed;
  }
  try {
    return JSON.parse(typed);
  } catch (error) {
    throw misuse(`This output is data, and your version is not valid JSON: ${messageOf(error)}. Correct it.`);
  }
}

/** Records what the page sent, and says what was done. `seq` is what an undo of it must name. */
export async function takeAnswer(catalog: Catalog, sent: unknown): Promise<{ text: string; seq?: number }> {
  const { key, seq, action, attempt, by, note, marks, output: typed } = parseOptions("answer", answerSchema, sent);
  const { entry, item: { record } = {} } = (await catalog.read(key)) ?? {};
  if (!entry || !record) throw new HarnessError("NOT_FOUND", "That item was deleted, so your answer was not recorded.");
  const isOvertaken = action !== "guide" && record.seq !== seq;
  if (isOvertaken || !actionsFor(catalog.kind, entry, record).includes(action)) {
    const since = record.answer ? oneLine(answerInWords(record.answer)) : `It is ${entry.standing} now.`;
    throw new HarnessError("WRONG_STATUS", `Your answer was not recorded, because the item has moved on. ${since}`);
  }
  const isConfirming = action === "confirm" || action === "approve";
  if (isConfirming && faultsAPass(record, marks)) {
    throw misuse("You marked a required verdict as wrong, so the pass is wrong too. Say so, or take the mark back.");
  }
  const name = oneLine(entry.id, 80);
  if (action === "guide") {
    if (!note) throw misuse("Write the note first.");
    await guideSprint(sprintAt(entry), note, { by });
    return { text: `${DONE.guide} ${name}.` };
  }
  const output = typed === undefined ? undefined : await outputFrom(typed, record, entry);
  const decision = action === "overturn" ? "reject" : isConfirming ? "confirm" : action;
  const answered = await giveAnswer(sprintAt(entry), { decision, attempt, by, note, output, marks, seq });
  // The edit may have been made on disk, where the page does not show it.
  const done = action === "accept" && answered.editedBy !== undefined ? "Accepted the edited version of" : DONE[action];
  await catalog.read(key);
  return { text: `${done} ${name}.`, seq: action === "undo" ? undefined : answered.seq };
}
