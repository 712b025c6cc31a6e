import { join } from "node:path";
import { Annotation, DeltaChannel, END, MemorySaver, START, StateGraph } from "@langchain/langgraph";
import { draft, judge, measure } from "../loop/work.mjs";

async function saverFor(kind, dir) {
  if (kind === "memory") return new MemorySaver();
  if (kind === "postgres") {
    const { PostgresSaver } = await import("@langchain/langgraph-checkpoint-postgres");
    const { Pool } = await import("pg");
    const saver = new PostgresSaver(new Pool({ connectionString: process.env.BENCH_POSTGRES, allowExitOnIdle: true }));
    await saver.setup();
    return saver;
  }
  const { SqliteSaver } = await import("@langchain/langgraph-checkpoint-sqlite");
  const { default: Database } = await import("better-sqlite3");
  const db = new Database(join(dir, "checkpoints.db"));
  db.pragma("journal_mode=WAL");
  // Left alone, SQLite does not sync each commit in this mode, so a power cut can lose finished steps.
  if (kind === "full") db.pragma("synchronous=FULL");
  return new SqliteSaver(db);
}

await measure(async (dir) => {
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
    .compile({ checkpointer: await saverFor(process.argv[4], dir) });

  return async (id, attempts) => {
    const config = { configurable: { thread_id: join(dir, id) }, durability: "sync", recursionLimit: 2 * attempts + 5 };
    return (await graph.invoke({ attempt: 0, attempts }, config)).reviews.length;
  };
});
