import { join } from "node:path";
import { Annotation, DeltaChannel, END, START, StateGraph } from "@langchain/langgraph";
import { SqliteSaver } from "@langchain/langgraph-checkpoint-sqlite";
import Database from "better-sqlite3";
import { draft, judge, measure } from "../loop/work.mjs";

await measure((dir) => {
  const db = new Database(join(dir, "checkpoints.db"));
  db.pragma("journal_mode=WAL");
  // Left alone, SQLite does not sync each commit in this mode, so a power cut can lose finished steps.
  if (process.argv[4] === "full") db.pragma("synchronous=FULL");

  const State = Annotation.Root({
    attempts: Annotation(),
    attempt: Annotation(),
    output: Annotation(),
    passed: Annotation(),
    reviews: () => new DeltaChannel((reviews, writes) => reviews.concat(...writes)),
  });
  const graph = new StateGraph(State)
    .addNode("generate", ({ attempt }) => ({ attempt: attempt + 1, output: draft(attempt + 1) }))
    .addNode("evaluate", ({ output, attempt, attempts }) => {
      const items = judge(output, attempts);
      return { passed: items.every(({ status }) => status === "pass"), reviews: [{ attempt, items }] };
    })
    .addEdge(START, "generate")
    .addEdge("generate", "evaluate")
    .addConditionalEdges("evaluate", ({ passed }) => (passed ? END : "generate"))
    .compile({ checkpointer: new SqliteSaver(db) });

  return async (id, attempts) => {
    const config = { configurable: { thread_id: id }, durability: "sync", recursionLimit: 2 * attempts + 5 };
    return (await graph.invoke({ attempt: 0, attempts }, config)).reviews.length;
  };
});
