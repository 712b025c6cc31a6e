import { randomUUID } from "node:crypto";
import * as z from "zod";
import { HarnessError } from "../core/errors.js";
import { copyData } from "../core/json.js";
import type { GuidanceMessage } from "../core/loop/guidance.js";
import { MAX_TEXT_LENGTH } from "../core/loop/step-scope.js";
import { secretScrubber } from "../core/secrets.js";
import type { InStore } from "../core/store.js";
import { parseOptions, someText } from "../core/validate.js";
import { placeOf } from "../sprint/place.js";
import { readState } from "../sprint/read-sprint.js";

const noteSchema = someText.max(MAX_TEXT_LENGTH, { error: `keep it under ${MAX_TEXT_LENGTH} characters` });
const optionsSchema = z.strictObject({ by: z.string().optional() });

/**
 * Leaves a note for the generator, from any process, and resolves once it is durable. An agent gets it at its next
 * turn, and any other generator with its next attempt; no evaluator does. A sprint that is paused or was killed gets
 * it when it goes on. Throws `WRONG_STATUS` if the sprint is finished.
 */
export async function guideSprint(
  sprint: string | InStore,
  note: string,
  options: { by?: string } = {},
): Promise<void> {
  parseOptions("guideSprint", noteSchema, note, "note");
  const { by } = parseOptions("guideSprint", optionsSchema, options);
  const place = placeOf("guideSprint", sprint);
  const { ending } = await readState(place);
  if (ending && ending.status !== "paused") {
    throw new HarnessError(
      "WRONG_STATUS",
      `${place.name} is finished (${ending.status}), so nothing would read a note.`,
    );
  }
  const message: GuidanceMessage = { id: randomUUID(), kind: "guidance", ...copyData({ note, by }, secretScrubber()) };
  await place.post(message);
}
