// Builds a to-do web app from a one-line brief, with real git, a real server and real Chromium.
// Kill it at any point and run it again: npx tsx examples/project/main.ts [dir]
// The app is served on the port in PORT, or 4817.
import { type ProjectEvent, runProject } from "harness-kit/project";
import { todoProject } from "./options.js";

function show(event: ProjectEvent): void {
  if (event.type === "features-planned") console.log(`Planned ${event.count} features.`);
  if (event.type === "tampering-undone") console.log(`Feature ${event.featureId}: ${event.message}`);
  if (event.type !== "sprint-ended") return;
  const { kind, featureId, title, status, attempts, broken } = event.sprint;
  if (broken) console.log(`The ${kind} check found feature ${broken.join(", ")} broken.`);
  if (featureId) console.log(`${kind} ${featureId} ${status} at attempt ${attempts}: ${title}`);
}

console.log("The planner and the generator are a script, not a model.");
const result = await runProject({ ...todoProject(process.argv[2] ?? "work/project"), onEvent: show });
console.log(`${result.status}: ${result.message}`);
process.exitCode = result.status === "passed" ? 0 : 1;
