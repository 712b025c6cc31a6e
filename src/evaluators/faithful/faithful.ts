import * as z from "zod";
import { failureOf, StepError } from "../../core/errors.js";
import { fingerprintOf, hashOfCode } from "../../core/fingerprint.js";
import { copyData } from "../../core/json.js";
import type { Model } from "../../core/model.js";
import type { Evaluator, ReviewItem, Submission } from "../../core/roles.js";
import { clip, plural } from "../../core/text.js";
import { parseOptions } from "../../core/validate.js";
import { askModel, modelOption } from "../../models/ask.js";
import { paragraphs, plainFence } from "../../models/fence.js";
import { claimsIn } from "../grounded/claims.js";
import { type GroundedOptions, verdictOn } from "../grounded/grounded.js";
import { type Read, sourceOptionsShape, sourceReader } from "../grounded/read-sources.js";
import { CHOICES, isClose, probabilityOfYes, readAnswer } from "../judge/answer.js";
import { Passages } from "./passages.js";
import { statementsOf } from "./statements.js";

/** The options of `faithful`. */
export interface FaithfulOptions extends Pick<GroundedOptions, "sources" | "locale"> {
  model: Model;
}

// Asked whether a claim is "supported", a small model says no to a copy of the source. So it is asked this, and told
// what it means, lest a large one pass whatever the source does not deny.
const DEFINITION = "A claim is consistent with a source if the source gives all of its information, in any words.";
const QUESTION = "Is the claim consistent with the source? Answer Yes or No.";
/** Sources up to this many characters are shown whole, and so are read once for all the sentences. */
const ROOM_FOR_WHOLE = 6000;
/** Of longer ones, each sentence has passages of its own, and a model reads those anew. */
const ROOM_FOR_PASSAGES = 2500;
const MIN_ROOM = 500;
const MAX_STATEMENTS = 2000;
/** The next attempt can use only so many, and each costs a call. */
const MAX_FAULTS = 10;

// A small model's yes to a true sentence is nearly certain, so the bar is high.
/** The log-odds of a yes that a sentence needs, if the usual share of its words is in the sources. */
const BAR = 4.5;
const USUAL_OVERLAP = 0.8;
const WEIGHT_OF_OVERLAP = 8;
/** Less counts as this much, so that a sure model can still pass a translation. */
const MIN_OVERLAP = 0.5;

const optionsSchema = z.strictObject({ model: modelOption, ...sourceOptionsShape }, { error: "use { model }" });

type Verdict = Omit<ReviewItem, "criterionId">;

interface Answer {
  isSupported: boolean;
  isSure: boolean;
  score?: number;
}

interface Fault {
  line: string;
  isSure: boolean;
}

/** A model's yes counts for more where the sentence has the sources' own words, and for less where it has not. */
function supportOf(yes: number, overlap: number): number {
  const bar = BAR - WEIGHT_OF_OVERLAP * (Math.max(MIN_OVERLAP, overlap) - USUAL_OVERLAP);
  return 1 / (1 + Math.exp(bar - Math.log(yes / (1 - yes))));
}

const named = (statement: string): string => `"${clip(statement, 500)}"`;

function failure(faults: readonly Fault[], score: number | undefined): Verdict {
  const lines = faults.map(({ line }) => line);
  return {
    status: "fail",
    evidence: [...lines, ...(faults.length >= MAX_FAULTS ? ["The check stopped there."] : [])].join("\n"),
    fix: "Rewrite each of these sentences so that it says only what the sources say, or leave it out.",
    score,
    ...(!faults.some(({ isSure }) => isSure) && { unsure: true }),
  };
}

function missingValues(statements: readonly string[], read: Read): Fault[] {
  const faults: Fault[] = [];
  for (const statement of statements) {
    const { status, evidence } = verdictOn(claimsIn(statement, read.conventions), read);
    if (status !== "pass") faults.push({ line: `In ${named(statement)}: ${evidence}`, isSure: true });
    if (faults.length === MAX_FAULTS) break;
  }
  return faults;
}

/** Makes the function that asks about one sentence. It shows less from then on if the model's context is too small. */
function questioner(model: Model, submission: Submission<unknown>, passages: Passages) {
  let room = passages.length <= ROOM_FOR_WHOLE ? ROOM_FOR_WHOLE : ROOM_FOR_PASSAGES;
  return async function ask(statement: string): Promise<Answer> {
    const shown = passages.bearingOn(statement, room);
    const fenced = shown.map(({ name, text }) => plainFence("source", text, shown.length > 1 ? name : undefined));
    const question = {
      stable: paragraphs(DEFINITION, ...fenced),
      changing: paragraphs(plainFence("claim", statement), QUESTION),
    };
    const reply = await askModel(model, submission, { ...question, choices: CHOICES, temperature: 0 }).catch(
      (error) => {
        if (failureOf(error).code !== "input-too-large" || room <= MIN_ROOM) throw error;
        room = Math.min(room, passages.length) / 2;
      },
    );
    if (!reply) return ask(statement);
    const answer = readAnswer(reply.text);
    if (!answer) throw new StepError(`The judge answered neither yes nor no: ${clip(reply.text, 300)}`);
    const yes = probabilityOfYes(reply);
    if (yes === undefined) return { isSupported: answer.isYes, isSure: true };
    const score = supportOf(yes, passages.overlapWith(statement));
    return { isSupported: answer.isYes && score >= 0.5, isSure: !answer.isYes && !isClose(yes), score };
  };
}

async function verdictFor(
  model: Model,
  submission: Submission<unknown>,
  read: Read,
  locale?: string,
): Promise<Verdict> {
  const refuse = (message: string, code?: "input-too-large"): never => {
    throw new StepError(message, { retryable: false, code });
  };
  if (read.unread.length > 0) refuse(`faithful needs the text of every source. ${read.unread.join("\n")}`);
  const statements = statementsOf(submission.output, locale);
  if (statements.length === 0) {
    return { status: "fail", evidence: "The output has no sentence to check.", fix: "Write the text." };
  }
  if (statements.length > MAX_STATEMENTS) {
    refuse(`The output has ${statements.length} sentences, and faithful takes ${MAX_STATEMENTS}.`, "input-too-large");
  }
  const faults = missingValues(statements, read);
  if (faults.length > 0) return failure(faults, 0);

  const ask = questioner(model, submission, new Passages(read.sources));
  const scores: number[] = [];
  for (const statement of statements) {
    // A sure failure stands, whatever becomes of the rest.
    const answer = await ask(statement).catch((error) => {
      if (submission.signal.aborted || !faults.some(({ isSure }) => isSure)) throw error;
    });
    if (!answer) break;
    const { isSupported, isSure, score } = answer;
    if (score !== undefined) scores.push(score);
    if (isSupported) continue;
    const line = `${isSure ? "The sources do not support" : "It is doubtful that the sources support"} ${named(statement)}`;
    if (faults.push({ line, isSure }) === MAX_FAULTS) break;
  }
  const score = scores.length > 0 ? Math.min(...scores) : undefined;
  if (faults.length > 0) return failure(faults, score);
  return { status: "pass", evidence: `The judge found support for ${plural(statements.length, "sentence")}.`, score };
}

/**
 * An evaluator that checks prose against its sources, sentence by sentence. Code looks for each figure and quotation
 * first, as `grounded` does. Then the model is asked about each sentence, beside the passages that bear on it. It never
 * sees the criteria, so their wording cannot move it, and they all get the same verdict.
 */
export function faithful<Output = unknown>(options: FaithfulOptions): Evaluator<Output> {
  const { model, sources, locale } = parseOptions("faithful", optionsSchema, options);
  const own = sources && copyData(sources);
  const fingerprint = fingerprintOf({ evaluator: "faithful", sources: own, locale });
  const readSources = sourceReader("faithful", own, locale);
  return {
    fingerprint,
    version: () => hashOfCode(fingerprint, model),
    evaluate: async (submission) => {
      if (submission.criteria.length === 0) return [];
      const verdict = await verdictFor(model, submission, await readSources(submission.sources ?? {}), locale);
      return submission.criteria.map(({ id }) => ({ criterionId: id, ...verdict }));
    },
  };
}
