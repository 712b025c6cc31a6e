// Start a server (temporal server start-dev), then any number of these: npx tsx examples/temporal/worker.ts [root]
import { NativeConnection } from "@temporalio/worker";
import { check } from "harness-kit";
import { sprintWorker } from "harness-kit/temporal";

/** Your own store fits here. Temporal carries only the id. */
const transcripts = new Map([
  ["call-1", "Hello. This call is recorded. How can I help?"],
  ["call-2", "Hello. We keep a tape of this call. How can I help?"],
]);

const connection = await NativeConnection.connect({ address: process.env.TEMPORAL_ADDRESS ?? "127.0.0.1:7233" });
const worker = await sprintWorker<string>({
  root: process.argv[2] ?? "work/temporal",
  temporal: { connection },
  sprint: (id) => {
    const transcript = transcripts.get(id);
    if (!transcript) throw new Error(`There is no transcript of ${id}.`);
    const sentences = transcript.split(/(?<=[.?]) /);
    return {
      contract: {
        objective: "Quote the sentence that tells the customer of the recording.",
        criteria: [{ id: "notice", description: "The quote is one sentence of the transcript." }],
      },
      fingerprint: transcript,
      generator: {
        generate: async ({ guidance = "recorded" }) => ({
          output: sentences.find((sentence) => sentence.includes(guidance)) ?? "",
        }),
      },
      evaluator: check((quote: string) => sentences.includes(quote) || "No notice was quoted."),
      limits: { maxAttempts: 1 },
      onExhausted: "ask",
    };
  },
});

console.log("The generator is a rule-based script, not a model. Stop the worker with Ctrl-C.");
await worker.run();
await connection.close();
