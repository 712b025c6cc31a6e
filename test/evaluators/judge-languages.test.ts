import { evaluate } from "harness-kit";
import { modelJudge, yesNoJudge } from "harness-kit/evaluators";
import { expect, it } from "vitest";
import { criteriaOf } from "../core/helpers.js";

const itemOf = async (evaluator) =>
  (await evaluate(evaluator, { criteria: criteriaOf("a"), output: "Text", retry: { retries: 0 } })).items[0];

it.each([
  ["pass", ["Ja.", "**Oui**", "¡Sí!", "Да, всё верно.", "是的，符合。", "はい。", "Evet"]],
  ["fail", ["Nein, sie fehlt.", "Non.", "Não", "Нет.", "不是。", "いいえ、ありません。"]],
  [
    "error",
    [
      "Ja, aber nur teilweise.",
      "Ja. Nein.",
      "Oui, mais pas tout.",
      "是，但不完整。",
      "Si le texte…",
      "是否符合",
      "Jacket",
    ],
  ],
])("reads answers in other languages as %s", async (status, replies) => {
  for (const text of replies) {
    expect([text, (await itemOf(yesNoJudge({ model: async () => ({ text }) }))).status]).toEqual([text, status]);
  }
});

it("is unsure only of a close answer", async () => {
  const asked = (Yes) =>
    itemOf(yesNoJudge({ model: async () => ({ text: "No", probabilities: { Yes, No: 1 - Yes } }) }));
  expect([(await asked(0.45)).unsure, (await asked(0.1)).unsure]).toEqual([true, undefined]);
});

it.each([
  ['It was "on hold" since May', "pass"],
  ["It was on hold since June", "error"],
])("looks for the quote %j in JSON that stands inside a text", async (quote, status) => {
  const row = `id: 7\nnotes: ${JSON.stringify([{ text: 'It was "on hold"\nsince May' }])}`;
  const text = JSON.stringify({ verdicts: { a: { evidence: "Checked.", quotes: [quote], status: "pass", fix: "" } } });
  expect((await itemOf(modelJudge({ model: async () => ({ text }), sources: { row } }))).status).toBe(status);
});
