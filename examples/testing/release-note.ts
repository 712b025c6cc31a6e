// The harness under test. It takes its model as an argument, so that a test can give it a scripted one.
import { check, type Model, route, type SprintOptions } from "harness-kit";
import { modelGenerator } from "harness-kit/generators";

export const criteria = [
  { id: "version", description: "Names the version, 2.4.0" },
  { id: "short", description: "Is at most 80 characters long" },
];

export const evaluator = route({
  version: check((note: string) => note.includes("2.4.0") || "The version is missing."),
  short: check((note: string) => note.length <= 80 || `It has ${note.length} characters.`),
});

export function releaseNote(workDir: string, model: Model): SprintOptions<string> {
  return {
    workDir,
    contract: { objective: "Announce that version 2.4.0 exports to CSV.", criteria },
    generator: modelGenerator({ model }),
    evaluator,
    retry: { minTimeoutMs: 10 },
  };
}
