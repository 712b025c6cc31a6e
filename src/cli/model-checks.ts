// Small calls that show what a model and its server can do. Each goes through the adapter that a job would use.
import { randomInt } from "node:crypto";
import { modelJudge } from "../entries/evaluators.js";
import type { Model, ModelReply, ModelRequest, ModelTool, Usage } from "../entries/index.js";
import { runEvaluator } from "../entries/testing.js";

export type CheckName = keyof typeof CALLS | "usage" | "price";

export interface Finding {
  check: CheckName;
  ok: boolean;
  detail: string;
}

type Outcome = Omit<Finding, "check">;
type Ask = (request: Omit<ModelRequest, "signal">) => Promise<ModelReply>;

/** Every answer here is short, so this stops a model that rambles. A reply that opens with a tag may be thinking. */
const MAX_WRITTEN = { plain: 2000, tagged: 12_000 };
const MAX_TOOL_CALLS = 6;
/** These make about 5,000 tokens, which is past the 4,096 at which many servers cut a prompt. */
const FILLER_LINES = 340;

const quoted = (text: string): string => JSON.stringify(text.length > 80 ? `${text.slice(0, 80)}…` : text);
const newCode = (): string => String(randomInt(1000, 10_000));

async function answers(ask: Ask): Promise<Outcome> {
  const { text } = await ask({ prompt: "What is the capital of France? Answer in one word." });
  return { ok: text.trim() !== "", detail: `It said ${quoted(text.trim())}.` };
}

async function followsSchema(ask: Ask): Promise<Outcome> {
  const properties = { city: { type: "string", enum: ["Paris", "Rome"] }, isCapital: { type: "boolean" } };
  const schema = { type: "object", properties, required: ["city", "isCapital"], additionalProperties: false };
  const order = `Reply with one JSON value that fits this JSON Schema, and nothing else:\n${JSON.stringify(schema)}`;
  const { text } = await ask({ prompt: `Which city is the Louvre in?\n\n${order}`, schema });
  try {
    const { city, isCapital, ...rest } = JSON.parse(text.slice(text.indexOf("{"), text.lastIndexOf("}") + 1));
    const ok = properties.city.enum.includes(city) && typeof isCapital === "boolean" && Object.keys(rest).length === 0;
    return { ok, detail: ok ? "Its JSON fits." : `Its JSON does not fit: ${quoted(text)}.` };
  } catch {
    return { ok: false, detail: `It wrote no JSON: ${quoted(text)}.` };
  }
}

/** The second call needs the result of the first, so the server has to take an earlier call back. */
async function callsTools(ask: Ask, model: Model): Promise<Outcome> {
  if (!model.accepts?.includes("tools")) return { ok: false, detail: "It takes no tools." };
  const [locker, coins] = [newCode(), newCode()];
  let calls = 0;
  const tool = (name: string, description: string, field: string, run: (value: string) => string): ModelTool => ({
    name,
    description,
    schema: { type: "object", properties: { [field]: { type: "string" } }, required: [field] },
    call: async (input) => {
      if (++calls > MAX_TOOL_CALLS) throw new Error(`It made ${MAX_TOOL_CALLS} calls, and gave no answer.`);
      return { text: run(String(Object(input)[field])) };
    },
  });
  const tools = [
    tool("find_locker", "Gives the number of a team's locker.", "team", () => `The locker's number is ${locker}.`),
    tool("open_locker", "Says what is in the locker with this number.", "number", (number) =>
      number === locker ? `It holds ${coins} coins.` : "There is no such locker. Call find_locker first.",
    ),
  ];
  const prompt = "How many coins are in the red team's locker? Call find_locker, then call open_locker, then answer.";
  const { text } = await ask({ prompt, tools });
  if (text.replace(/[,. ]/g, "").includes(coins)) return { ok: true, detail: "It used one call's result in the next." };
  return { ok: false, detail: `After ${calls} of the 2 calls that it needed, it said ${quoted(text)}.` };
}

async function givesProbabilities(ask: Ask): Promise<Outcome> {
  const { probabilities } = await ask({ prompt: "Is water wet? Yes or No?", choices: ["Yes", "No"] });
  if (!probabilities) return { ok: false, detail: "It gave none for Yes and No." };
  const shown = Object.entries(probabilities).map(([choice, value]) => `${choice} ${value.toFixed(2)}`);
  return { ok: true, detail: `${shown.join(", ")}.` };
}

/** A model can follow every protocol and still pass anything, so the real judge gets one good notice and one bad. */
async function givesVerdicts(ask: Ask, { accepts }: Model): Promise<Outcome> {
  const judge = modelJudge({ model: Object.assign((request: ModelRequest) => ask(request), { accepts }) });
  const criteria = [{ id: "time", description: "The notice says at what time the shop opens." }];
  const cases = [
    ["The shop opens at 9:00 every morning.", "pass"],
    ["The shop sells bread and cheese.", "fail"],
  ] as const;
  for (const [output, wanted] of cases) {
    const [item] = (await runEvaluator(judge, { criteria, output })).items;
    if (item?.status === "error") return { ok: false, detail: item.evidence ?? "It gave no verdict." };
    if (item?.status !== wanted) return { ok: false, detail: `It did not ${wanted} a notice that plainly should.` };
  }
  return { ok: true, detail: "It passed a good notice, and failed a bad one." };
}

async function readsBothEnds(ask: Ask, _model: Model, usages: readonly Usage[]): Promise<Outcome> {
  const codes = { first: newCode(), last: newCode() };
  const filler = Array(FILLER_LINES).fill("The team went through the plan once more, and found nothing to change.");
  const prompt = [
    `The first code is ${codes.first}.`,
    ...filler,
    `The last code is ${codes.last}.`,
    "\nWhat is the first code, and what is the last code? Answer with the two numbers.",
  ].join("\n");
  const { text } = await ask({ prompt });
  const count = usages.findLast(({ inputTokens }) => inputTokens)?.inputTokens?.toLocaleString("en");
  const read = `The server counted ${count ?? "no"} tokens`;
  const missed = Object.entries(codes).flatMap(([end, code]) => (text.includes(code) ? [] : end));
  if (missed.length === 0) return { ok: true, detail: `${read}, and the model gave the codes from both ends.` };
  return { ok: false, detail: `${read}, but the model missed the ${missed.join(" and the ")} code: ${quoted(text)}.` };
}

const CALLS = {
  answers,
  schema: followsSchema,
  tools: callsTools,
  probabilities: givesProbabilities,
  verdicts: givesVerdicts,
  "long-prompt": readsBothEnds,
};

function spendFindings(usages: readonly Usage[]): Finding[] {
  const sum = (key: "inputTokens" | "outputTokens" | "costUsd") =>
    usages.reduce((all, one) => all + (one[key] ?? 0), 0);
  const isCounted = sum("inputTokens") > 0 && sum("outputTokens") > 0;
  const isPriced = isCounted && usages.every(({ costUsd }) => costUsd !== undefined);
  const [input, output] = [sum("inputTokens"), sum("outputTokens")].map((count) => count.toLocaleString("en"));
  const cost = sum("costUsd") === 0 ? "It is counted as free." : `These calls cost $${sum("costUsd").toFixed(4)}.`;
  return [
    { check: "usage", ok: isCounted, detail: `It reported ${input} tokens in, and ${output} out.` },
    { check: "price", ok: isPriced, detail: isPriced ? cost : "No price is known." },
  ];
}

/** Runs each check once, with no retry. A model that does not answer at all is asked nothing more. */
export async function* examine(model: Model, minutes: number): AsyncGenerator<Finding> {
  const usages: Usage[] = [];
  for (const [check, run] of Object.entries(CALLS)) {
    const stop = new AbortController();
    const tooSlow = new Error(`It took over ${minutes} minutes. For a slow model, raise --check-minutes.`);
    const timer = setTimeout(() => stop.abort(tooSlow), Math.min(minutes * 60_000, 2 ** 31 - 1));
    let written = "";
    const onText = (text: string): void => {
      written += text;
      const limit = /^\s*[<[◁]/.test(written) ? MAX_WRITTEN.tagged : MAX_WRITTEN.plain;
      if (written.length > limit) stop.abort(new Error("It wrote on and on, and gave no answer."));
    };
    const own: Usage[] = [];
    const ask: Ask = (request) => {
      written = "";
      return model({ ...request, temperature: 0, signal: stop.signal, onText, recordUsage: (one) => own.push(one) });
    };
    const outcome = await run(ask, model, own).catch((thrown) => ({ ok: false, detail: String(thrown?.message) }));
    clearTimeout(timer);
    usages.push(...own);
    yield { check: check as CheckName, ...outcome };
    if (check === "answers" && !outcome.ok) return;
  }
  yield* spendFindings(usages);
}
