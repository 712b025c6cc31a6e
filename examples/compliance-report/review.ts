import {
  type Criterion,
  check,
  type Evaluator,
  type Model,
  mapOutput,
  type ReviewItem,
  route,
  type SprintContract,
  stages,
} from "harness-kit";
import { schema, text, yesNoJudge } from "harness-kit/evaluators";
import { Report, RULE_NAMES, RULES, type Rule } from "./report.js";

const EXACT: Criterion[] = [
  { id: "shape", description: "The report fits the schema." },
  { id: "coverage", description: "Every rule has exactly one finding." },
  { id: "quotes", description: "Every quote is in the transcript, word for word, or is empty if nothing was said." },
  { id: "verdict", description: "The call is marked compliant exactly when every rule was kept." },
  { id: "summary", description: "The summary has 20 to 80 words and no placeholders." },
];

const JUDGED: Criterion[] = RULE_NAMES.map((rule) => ({
  id: rule,
  description: `The finding on ${rule} is true of the call.`,
}));

export function contractFor(hasJudge: boolean): SprintContract {
  const rules = RULE_NAMES.map((rule) => `- ${rule}: ${RULES[rule]}`).join("\n");
  return {
    objective: `Write a compliance report on a sales call\n\nSay whether the agent kept each of these rules:\n${rules}`,
    criteria: hasJudge ? [...EXACT, ...JUDGED] : EXACT,
  };
}

const oneLine = (words: string): string => words.replace(/\s+/g, " ").replace(/[‘’]/g, "'").trim();

/** The line that shares the most words with a misquote. A model corrects itself far better when it is shown one. */
function closestLine(transcript: string, quote: string): string {
  const wordsOf = (words: string) => new Set(words.toLowerCase().match(/[\p{L}\d]+/gu));
  const quoted = wordsOf(quote);
  const shared = (line: string) => [...wordsOf(line)].filter((word) => quoted.has(word)).length;
  const closest = transcript.split("\n").reduce((best, line) => (shared(line) > shared(best) ? line : best));
  // Without its speaker, whom a model would put before any part that it quotes.
  return closest.replace(/^[^:.?!]{1,30}: /, "").trim();
}

function exactChecks(transcript: string): Evaluator<Report> {
  const said = oneLine(transcript);
  return route({
    coverage: check(({ findings }: Report) => {
      const wrong = RULE_NAMES.filter((rule) => findings.filter((finding) => finding.rule === rule).length !== 1);
      return wrong.length === 0 || `There is no finding, or more than one, for ${wrong.join(", ")}.`;
    }),
    quotes: check(({ findings }: Report) => {
      const invented = findings.filter(({ quote }) => !said.includes(oneLine(quote)));
      const describe = ({ rule, quote }: Report["findings"][number]) =>
        `Nobody said "${quote}". For ${rule}, copy from one line, such as: ${closestLine(transcript, quote)}`;
      return invented.length === 0 || invented.map(describe).join("\n");
    }),
    verdict: check(({ compliant, findings }: Report) => {
      const allKept = findings.every(({ kept }) => kept);
      return compliant === allKept || `The findings say that compliant is ${allKept}.`;
    }),
    summary: mapOutput(({ summary }: Report) => summary, text({ words: { min: 20, max: 80 }, noPlaceholders: true })),
  });
}

/** A missed breach costs more than a false alarm, so a rule is kept only if the judge is this sure of it. */
const MIN_PROBABILITY = 0.8;

/**
 * The judge never sees the report. It is asked whether the call kept each rule, which is the narrow kind of question
 * that a small model answers best, and a finding passes if it says the same.
 */
function secondOpinion(transcript: string, model: Model): Evaluator<Report> {
  const judge = yesNoJudge<string>({ model, explain: false });
  return {
    covers: ({ id }) => id in RULES,
    evaluate: async (submission) => {
      const criteria = submission.criteria.map(({ id }) => ({
        id,
        description: RULES[id as Rule],
      }));
      const opinions = await judge.evaluate({ ...submission, output: transcript, criteria });
      return opinions.map((opinion): ReviewItem => {
        const { criterionId, status, score = 1 } = opinion;
        if (status === "error") return opinion;
        const kept = status === "pass" && score >= MIN_PROBABILITY;
        const evidence = `A second reading of the call finds this rule ${kept ? "kept" : "broken"}.`;
        const agrees = submission.output.findings.find(({ rule }) => rule === criterionId)?.kept === kept;
        const fix = `Set kept to ${kept} for ${criterionId}, and make compliant and the summary agree with that.`;
        return agrees ? { criterionId, status: "pass", evidence } : { criterionId, status: "fail", evidence, fix };
      });
    },
  };
}

/** Cheap and exact checks come first, so the judge is asked only about a report that has passed them. */
export function evaluatorFor(transcript: string, model: Model | undefined): Evaluator<Report> {
  const judges = model ? [secondOpinion(transcript, model)] : [];
  return stages<Report>(route({ shape: schema(Report) }), exactChecks(transcript), ...judges);
}
