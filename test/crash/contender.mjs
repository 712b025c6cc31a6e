// Runs a sprint from dist/ whenever its parent says so. Its generator holds the directory until it is told to finish.
import { runSprint } from "harness-kit";

let finish;
async function run(workDir) {
  const generate = () => {
    process.send({ working: true });
    return new Promise((resolve) => {
      finish = () => resolve({ output: process.pid });
    });
  };
  try {
    const { status, output } = await runSprint({
      workDir,
      contract: { objective: "Hold it", criteria: [{ id: "a", description: "A holds" }] },
      generator: { generate },
      evaluator: { evaluate: async () => [{ criterionId: "a", status: "pass" }] },
    });
    process.send({ status, output });
  } catch ({ code, message }) {
    process.send({ code, message });
  }
}

process.on("message", ({ workDir, block }) => {
  if (workDir) run(workDir);
  else if (block)
    process.send({ blocked: true }, () => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, block));
  else finish();
});
process.send({ ready: true });
