import { evaluate, runSprint } from "harness-kit";
import { text } from "harness-kit/evaluators";
import { memoryStore } from "harness-kit/stores";

const criteria = [{ id: "plain", description: "It uses no banned word" }];
// So many problems that a sprint with a directory would attach the list as a file.
const words = Array.from({ length: 30 }, (_, number) => `word${number}`);
const evaluator = text({ mustNotContain: words });
const { status, attempts, id } = await runSprint({
  store: memoryStore(),
  id: "one",
  contract: { objective: "Write plainly", criteria },
  generator: { generate: async ({ attempt }) => ({ output: attempt === 1 ? words.join(" ") : "Plain." }) },
  evaluator,
});
const { passed } = await evaluate(evaluator, { output: "word1", criteria });
console.log(JSON.stringify({ status, attempts, id, passed }));
