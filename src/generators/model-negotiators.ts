import * as z from "zod";
import { messageOf, StepError } from "../core/errors.js";
import { fingerprintOf } from "../core/fingerprint.js";
import type { Model } from "../core/model.js";
import type { NegotiationTurn, Proposer, Reviewer } from "../core/negotiate.js";
import type { Sources } from "../core/sources.js";
import { parseOptions, someText } from "../core/validate.js";
import { askModel, jsonSchemaOf, modelOption, parseJsonReply, replyFormat } from "../models/ask.js";
import { asText, bullets, FENCE_RULE, fence, paragraphs, section } from "../models/fence.js";
import { isAttachment, loadSources, renderMaterials, sourcesOption } from "../models/material.js";
import { describeMistakes } from "../models/reply.js";

/** The options of `modelProposer` and `modelReviewer`. */
export interface ModelNegotiatorOptions {
  model: Model;
  /** What the work starts from, by name: text, JSON values, or the bytes of an image or a PDF. Default: none. */
  sources?: Sources;
  /** Added to the role's own instructions. Say here what your evaluator can and cannot check. Default: none. */
  instructions?: string;
}

const optionsSchema = z.strictObject(
  { model: modelOption, sources: sourcesOption.default({}), instructions: z.string().optional() },
  { error: "use { model }" },
);

const PROPOSER = `No work has started on the objective below. Propose the criteria that will decide when it is done. \
An evaluator will check each one against the finished output and its files, and will see nothing else.

- Each criterion states one fact about the result that can be observed, with the names and numbers it needs, so that \
two careful people would give the same verdict. Say what must be true, and not how to build it.
- Together they cover the whole objective, with the edge cases that a user would meet, and ask for nothing beyond it.
- Give each a short id in kebab-case. Make one optional only if the objective is met without it.
- The fixed criteria are in the contract whatever you say. Do not repeat, reword or contradict them.
- If there are objections, answer each by changing the criteria, and send the whole list again.`;

const REVIEWER = `No work has started on the objective below, and someone else has proposed the criteria that will \
decide when it is done. An evaluator will check each one against the finished output and its files, and will see \
nothing else. Look for the ways in which poor work could pass, or good work fail. Object to:

- a criterion so vague that two careful people could give different verdicts;
- a part of the objective that no required criterion covers;
- a criterion that cannot be checked from the output, or that asks for more than the objective does;
- a criterion or constraint that contradicts or softens a fixed one.

The fixed criteria cannot change, so ask for an addition where one falls short. Each objection names the criterion or \
the gap, and says what would settle it. Write your assessment first. Agree only when you have no objection left, and \
do not object to matters of taste.`;

const proposalSchema = z.object({
  criteria: z.array(z.object({ id: z.string(), description: z.string(), required: z.boolean().optional() })),
});

// An empty reply must not count as agreement, so agreeing takes an assessment and an explicit verdict.
const answerSchema = z
  .object({ assessment: someText, objections: z.array(someText), verdict: z.enum(["agree", "object"]) })
  .refine(({ verdict, objections }) => verdict === "agree" || objections.length > 0, {
    path: ["objections"],
    error: 'a verdict of "object" needs at least one',
  });

function renderFixed({ objective, criteria, constraints }: NegotiationTurn): string {
  return paragraphs(
    section("Objective", objective),
    section("Fixed criteria", criteria.length > 0 ? asText(criteria) : ""),
    section("Fixed constraints", bullets(constraints)),
  );
}

function renderObjections({ previous }: NegotiationTurn): string {
  return section("The objections of the last round", previous && fence("objections", bullets(previous.objections)));
}

function modelRole<Reply>(factory: string, options: unknown, role: string, replySchema: z.ZodType<Reply>) {
  const { model, instructions, ...given } = parseOptions(factory, optionsSchema, options);
  const sources = loadSources(factory, given.sources, model);
  const attachments = sources.filter(isAttachment);
  const schema = jsonSchemaOf(replySchema);
  const fixed = paragraphs(
    role,
    FENCE_RULE,
    section("Further instructions", instructions),
    section("Sources", renderMaterials("source", sources)),
    replyFormat(schema),
  );

  async function ask(turn: NegotiationTurn, changing: string): Promise<Reply> {
    const stable = paragraphs(fixed, renderFixed(turn));
    const { text } = await askModel(model, turn, { stable, changing, schema, attachments });
    let value: unknown;
    try {
      value = parseJsonReply(text);
    } catch (cause) {
      throw new StepError(`${factory}: the model's reply is not JSON: ${messageOf(cause)}`, { cause });
    }
    const reply = replySchema.safeParse(value);
    if (reply.success) return reply.data;
    throw new StepError(
      `${factory}: the model's reply is not in the format that was asked for: ${describeMistakes(reply.error, value)}`,
    );
  }

  return { fingerprint: fingerprintOf({ sources, instructions }), ask };
}

/** A proposer for `negotiate` that asks a model, in a fresh context each round. An unreadable reply is retried. */
export function modelProposer(options: ModelNegotiatorOptions): Proposer {
  const { fingerprint, ask } = modelRole("modelProposer", options, PROPOSER, proposalSchema);
  return {
    fingerprint,
    propose: (turn) => {
      const last = turn.previous?.proposal;
      const proposal = section("The last proposal", last && fence("proposal", asText(last.criteria)));
      return ask(turn, paragraphs(proposal, renderObjections(turn), "Propose the criteria now."));
    },
  };
}

/** A reviewer for `negotiate` that asks a model, in its own fresh context. An unreadable reply never agrees. */
export function modelReviewer(options: ModelNegotiatorOptions): Reviewer {
  const { fingerprint, ask } = modelRole("modelReviewer", options, REVIEWER, answerSchema);
  return {
    fingerprint,
    review: async (turn) => {
      const proposal = section("The proposed contract", fence("proposal", asText(turn.proposal)));
      const { objections } = await ask(turn, paragraphs(renderObjections(turn), proposal, "Review it now."));
      return { objections };
    },
  };
}
