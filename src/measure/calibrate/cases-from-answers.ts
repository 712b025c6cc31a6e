import { isUtf8 } from "node:buffer";
import * as z from "zod";
import { isRequired } from "../../core/contract.js";
import { HarnessError } from "../../core/errors.js";
import type { Answer } from "../../core/journal/events.js";
import {
  applyEvent,
  attemptAnswered,
  BLANK_STATE,
  type ReviewedAttempt,
  type SprintState,
} from "../../core/journal/state.js";
import { restoreSources } from "../../core/sources.js";
import type { InStore } from "../../core/store.js";
import { parseOptions, pathSchema, trueOrFalse } from "../../core/validate.js";
import { placeOf } from "../../sprint/place.js";
import { readEvents, readSnapshot } from "../../sprint/read-sprint.js";
import type { Files } from "../run-evaluator.js";
import type { CalibrationCase } from "./types.js";

/** A rejected or corrected output. Some required criterion fails, but the answer does not say which. */
export interface UnlabelledCase<Output = unknown> {
  /** Add `expected` to make it a case. */
  case: Omit<CalibrationCase<Output>, "expected">;
  /** The required criteria that the judge failed: its own opinion, and so no label. */
  judgeFailed: string[];
}

const sprintsSchema = z.array(
  z.union([pathSchema, z.looseObject({})], { error: "use a work directory, or { store, id }" }),
  { error: "use a list of work directories" },
);
const optionsSchema = z.strictObject({ files: trueOrFalse.default(true) });

async function filesOf(workDir: string, snapshot: string): Promise<Files> {
  const files: [string, string | Uint8Array][] = [];
  try {
    for (const { path, read } of await readSnapshot(workDir, snapshot)) {
      const bytes = await read();
      files.push([path, isUtf8(bytes) ? Buffer.from(bytes).toString() : bytes]);
    }
  } catch (cause) {
    throw new HarnessError(
      "STATE_DAMAGED",
      `The files that were judged in ${workDir} are damaged, or were kept by a workspace of its own; ` +
        "pass { files: false } to export the outputs alone.",
      { cause },
    );
  }
  return Object.fromEntries(files);
}

/** What people said of one version, over all their answers to it. */
interface Seen {
  attempt: ReviewedAttempt;
  marks: NonNullable<Answer["marks"]>;
  /** `replaced`: they accepted a version of their own in its place. */
  verdict?: "good" | "bad" | "replaced";
  note: string;
}

const SAID = { accept: "Accepted", reject: "Rejected", confirm: "Confirmed", retry: "Sent back", edit: "Edited" };
const VERDICTS = { accept: "good", confirm: "good", reject: "bad", retry: undefined, edit: undefined } as const;

/** The versions that people were shown or wrote, oldest first. An answer that was undone does not count. */
async function versionsSeen(sprint: string | InStore): Promise<{ state: SprintState; versions: Seen[] }> {
  let state = BLANK_STATE;
  let versions = new Map<number | "corrected", Seen>();
  const beforeEachAnswer: (typeof versions)[] = [];
  for await (const event of readEvents(sprint)) {
    const before = state;
    state = applyEvent(state, event);
    if (event.type === "answer-undone") versions = beforeEachAnswer.pop() ?? versions;
    if (event.type !== "answered") continue;
    beforeEachAnswer.push(new Map(versions));
    const shown = attemptAnswered(before, event);
    if (!shown) continue;
    const { decision, by, output, snapshot } = event;
    const note = `${SAID[decision]}${by ? ` by ${by}` : ""}${event.note ? `: ${event.note}` : ""}`;
    // A later yes or no takes the place of all that was said before.
    const earlier = versions.get(shown.number);
    const marks = { ...(earlier?.verdict === undefined && earlier?.marks), ...event.marks };
    const isCorrected = decision === "accept" && (output !== undefined || snapshot !== undefined);
    versions.delete(shown.number);
    versions.set(shown.number, { attempt: shown, marks, verdict: isCorrected ? "replaced" : VERDICTS[decision], note });
    if (isCorrected) versions.set("corrected", { attempt: state.best ?? shown, marks: {}, verdict: "good", note });
  }
  const judged = [...versions.values()].filter(({ verdict, marks }) => verdict || Object.keys(marks).length > 0);
  return { state, versions: judged };
}

function labelsOf({ attempt, marks, verdict }: Seen, required: string[]): Record<string, "pass" | "fail"> {
  const isImplied = verdict === "good" || (verdict === "bad" && required.length === 1);
  const implied = isImplied ? required.map((id) => [id, verdict === "good" ? "pass" : "fail"]) : [];
  const marked = attempt.review.items
    .filter(({ criterionId }) => Object.hasOwn(marks, criterionId))
    .map(({ criterionId: id, status }) => [id, (status === "pass") === (marks[id] === "right") ? "pass" : "fail"]);
  return Object.fromEntries([...implied, ...marked]);
}

/**
 * Turns people's answers into cases, each of exactly the version that they saw or wrote. A mark labels its criterion.
 * For the other required ones, `accept` and `confirm` mean "pass", and `reject` means "fail" where the contract has
 * just one. A version that was rejected or corrected and has no label is `unlabelled`. The last case of a sprint has
 * its work directory, or its id in a store, as `id`. Throws as `readSprint` does.
 */
export async function casesFromAnswers<Output = unknown>(
  workDirs: readonly (string | InStore)[],
  options: { /** Whether cases hold the files that were judged. Default: true. */ files?: boolean } = {},
): Promise<{ cases: CalibrationCase<Output>[]; unlabelled: UnlabelledCase<Output>[] }> {
  parseOptions("casesFromAnswers", sprintsSchema, workDirs, "workDirs");
  const settings = parseOptions("casesFromAnswers", optionsSchema, options);
  const cases: CalibrationCase<Output>[] = [];
  const unlabelled: UnlabelledCase<Output>[] = [];
  for (const sprint of new Set(workDirs)) {
    const { workDir } = placeOf("casesFromAnswers", sprint);
    const name = typeof sprint === "string" ? sprint : sprint.id;
    const { state, versions } = await versionsSeen(sprint);
    const required = (state.contract?.criteria ?? []).filter(isRequired).map(({ id }) => id);
    for (const version of versions) {
      const { number, output, snapshot, review } = version.attempt;
      const files = settings.files && workDir ? await filesOf(workDir, snapshot) : {};
      const exported = {
        id: version === versions.at(-1) ? name : `${name}#attempt-${number}`,
        output: output as Output,
        ...(Object.keys(files).length > 0 && { files }),
        ...(state.sources && { sources: restoreSources(state.sources) }),
        note: version.note,
      };
      const expected = labelsOf(version, required);
      const failed = review.items.filter((item) => item.status === "fail" && required.includes(item.criterionId));
      if (Object.keys(expected).length > 0) cases.push({ ...exported, expected });
      else unlabelled.push({ case: exported, judgeFailed: failed.map(({ criterionId }) => criterionId) });
    }
  }
  return { cases, unlabelled };
}
