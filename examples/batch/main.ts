// Checks a day's calls for the recording notice, and lists those that need a person.
// Run it twice, to see that nothing is redone: npx tsx examples/batch/main.ts [root]
import { check, runBatch } from "harness-kit";

interface Call {
  id: string;
  transcript: string;
}

const NOTICE = "This call is recorded.";

/** A database cursor or a queue fits here: calls are read only as places come free. */
async function* todaysCalls(): AsyncGenerator<Call> {
  for (let number = 1; number <= 100; number++) {
    const opening = number % 40 === 0 ? "Hello." : `Hello. ${NOTICE}`;
    yield { id: `sales/${number}`, transcript: `${opening} I am calling about order ${number}.` };
  }
}

console.log("The generator is a rule-based script, not a model.");

let worked = 0;
const { counts, stopped, undelivered } = await runBatch(todaysCalls(), {
  root: process.argv[2] ?? "work/batch",
  concurrency: 8,
  limits: { maxCostUsd: 5 },
  id: (call) => call.id,
  sprint: ({ transcript }) => ({
    contract: {
      objective: "Quote the sentence that tells the customer of the recording.",
      criteria: [{ id: "notice", description: "The quote is in the transcript, and mentions the recording." }],
    },
    // With it, a corrected transcript never gets the old verdict.
    fingerprint: transcript,
    generator: { generate: async () => ({ output: transcript.match(/[A-Z][^.]*recorded\./)?.[0] ?? "" }) },
    evaluator: check((quote: string) => (quote.includes("recorded") && transcript.includes(quote)) || "No notice."),
    limits: { maxAttempts: 2 },
    onExhausted: "ask",
  }),
  onResult: ({ id, status, stored, workDir, error }) => {
    if (!stored) worked++;
    if (status === "paused") console.log(`${id} needs a person: ${workDir}`);
    if (error) console.log(`${id} could not run: ${error.message}`);
  },
});

console.log(`${counts.passed} passed and ${counts.paused} are paused; this run worked on ${worked}.`);
if (stopped) console.log(stopped.message);
if (stopped || undelivered || counts.errored > 0) process.exitCode = 1;
