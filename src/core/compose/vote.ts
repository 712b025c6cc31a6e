import * as z from "zod";
import { combineFingerprints, fingerprintOf, hashOfCode, versionOf } from "../fingerprint.js";
import { needsOf } from "../paths.js";
import type { Evaluator, ReviewItem } from "../roles.js";
import { parseOptions } from "../validate.js";
import { askEvaluator, covers, evaluatorSchema, names } from "../verdict.js";

/** The options of `vote`. */
export interface VoteOptions {
  /** How many passes a criterion needs. Default: more than half. */
  quorum?: number;
}

function tally(criterionId: string, votes: ReviewItem[], quorum: number): ReviewItem {
  const passes = votes.filter(({ status }) => status === "pass");
  const fails = votes.filter(({ status }) => status === "fail");
  const errors = votes.filter(({ status }) => status === "error" || status === "skipped");
  const status = passes.length >= quorum ? "pass" : passes.length + errors.length >= quorum ? "error" : "fail";
  const couldTurnIt = (some: ReviewItem[]) => status !== "pass" && passes.length + some.length >= quorum;
  const asks = votes.filter((item) => item.status !== "pass" && item.askPerson);
  const askPerson = couldTurnIt(asks);
  const unsure = status === "fail" && couldTurnIt([...errors, ...fails.filter((item) => item.unsure)]);
  const deciding = askPerson ? asks : { pass: passes, fail: fails, error: errors }[status];

  const distinct = (texts: (string | undefined)[]) => [...new Set(texts.filter((text): text is string => !!text))];
  const count = `${passes.length} of ${votes.length} votes passed; ${quorum} needed.`;
  const fixes = distinct(deciding.map(({ fix }) => fix));
  const attachments = distinct(deciding.flatMap((item) => item.attachments ?? []));
  const locations = deciding.flatMap((item) => item.locations ?? []);
  const scores = deciding.flatMap(({ score }) => score ?? []).sort((a, b) => a - b);
  const retry = (errors.find((item) => item.retry?.retryable !== false) ?? errors[0])?.retry;
  return {
    criterionId,
    status,
    evidence: [count, ...distinct(deciding.map(({ evidence }) => evidence))].join("\n"),
    ...(fixes.length > 0 && { fix: fixes.join("\n") }),
    ...(scores.length > 0 && { score: scores[Math.floor((scores.length - 1) / 2)] }),
    ...(attachments.length > 0 && { attachments }),
    ...(status === "error" && retry && { retry }),
    ...(askPerson && { askPerson }),
    ...(unsure && { unsure }),
    ...(locations.length > 0 && { locations }),
  };
}

/**
 * Asks all the evaluators at once, and passes a criterion that gets `quorum` passes. It is an `error` only when the
 * errored votes could change the result. The score is the lower median of the deciding side. It covers what all cover.
 */
export function vote<Output>(evaluators: Evaluator<Output>[], options: VoteOptions = {}): Evaluator<Output> {
  parseOptions("vote", z.array(evaluatorSchema).min(1, { error: "give at least one" }), evaluators, "evaluators");
  const voters = [...evaluators];
  const quorumSchema = z
    .number({ error: `use a whole number from 1 to ${voters.length}` })
    .int()
    .min(1)
    .max(voters.length)
    .default(Math.floor(voters.length / 2) + 1);
  const { quorum } = parseOptions("vote", z.strictObject({ quorum: quorumSchema }), options);
  const inputs = combineFingerprints(voters);

  return {
    fingerprint: inputs === undefined ? undefined : fingerprintOf([inputs, quorum]),
    ...needsOf(voters),
    covers: voters.some((voter) => voter.covers)
      ? (criterion) => voters.every((voter) => covers(voter, criterion))
      : undefined,
    names: (criterion) => voters.some((voter) => names(voter, criterion)),
    version: (where) => hashOfCode(quorum, versionOf(voters, where)),
    assertCriteria: (criteria) => {
      for (const voter of voters) voter.assertCriteria?.(criteria);
    },
    evaluate: async (submission) => {
      const ballots = await Promise.all(voters.map((voter) => askEvaluator(voter, submission)));
      return submission.criteria.map(({ id }, index) => {
        const votes = ballots.map((ballot) => ballot[index] as ReviewItem);
        return tally(id, votes, quorum);
      });
    },
  };
}
