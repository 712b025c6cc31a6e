#!/usr/bin/env node
import { CommanderError } from "commander";
import { EXIT, warn } from "./output.js";
import { buildProgram } from "./program.js";

const EXPECTED = ["Misuse", "HarnessError"];
/** The library's messages name its options. These say the same in flags. */
const HINTS: [RegExp, string][] = [
  [/use a new workDir/, "Here, that is --dir."],
  [/onExhausted: "ask"/, "Here, that is --ask."],
  [/takeOver: true/, "Here, that is --take-over."],
  [/give a brief/, "Here, that is --brief."],
];

function exitCodeFor(thrown: unknown): number {
  if (thrown instanceof CommanderError) return thrown.exitCode === 0 ? EXIT.passed : EXIT.misuse;
  const { name, message, stack, syscall } = thrown as NodeJS.ErrnoException;
  // Anything else is a bug, and its stack is what a report of it needs.
  const text = EXPECTED.includes(name) || syscall ? message : (stack ?? String(thrown));
  const [, hint = ""] = HINTS.find(([option]) => option.test(text)) ?? [];
  warn(`harness-kit: ${text} ${hint}`.trimEnd());
  return EXIT.misuse;
}

// A reader that goes away, as `head` does, must not end the run.
for (const stream of [process.stdout, process.stderr]) stream.on("error", () => {});

try {
  await buildProgram().parseAsync();
} catch (thrown) {
  process.exitCode = exitCodeFor(thrown);
}
// A generator that ignored its signal, or a config's open connection, would keep the process alive.
await Promise.all([process.stdout, process.stderr].map((stream) => new Promise((done) => stream.write("", done))));
process.exit();
