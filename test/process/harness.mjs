// A harness whose generator leaves a child and a daemon running, for tests that end it from outside.
import { runSprint } from "harness-kit";
import { commandGenerator } from "harness-kit/generators";

const script = `
  setsid sh -c 'echo $$ > "$PIDS/daemon"; exec sleep 600' > /dev/null 2>&1 &
  echo '{"completed":["half"]}' > "$HARNESS_KIT_CHECKPOINT"
  echo $$ > "$PIDS/child"
  exec env -i sleep 600`;

process.on("message", () => process.exit(0));
await runSprint({
  workDir: process.argv[2],
  contract: { objective: "Wait", criteria: [{ id: "done", description: "It is done" }] },
  generator: commandGenerator("sh", ["-c", script], { env: { PIDS: process.argv[3] } }),
  evaluator: { evaluate: async () => [] },
});
