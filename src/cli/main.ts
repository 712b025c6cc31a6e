#!/usr/bin/env node
import { CommanderError } from "commander";
import { EXIT, warn } from "./output.js";
import { buildProgram } from "./program.js";

const EXPECTED = ["Misuse", "HarnessError"];
const HINTS: Record<string, string> = {
  CONTRACT_CHANGED: "To start afresh, add --dir with a new directory.",
  INPUT_CHANGED: "To start afresh, add --dir with a new directory.",
};

function exitCodeFor(thrown: unknown): number {
  if (thrown instanceof CommanderError) return thrown.exitCode === 0 ? EXIT.passed : EXIT.misuse;
  const { name, message, stack, code = "", syscall } = thrown as NodeJS.ErrnoException;
  // Anything else is a bug, and its stack is what a report of it needs.
  const text = EXPECTED.includes(name) || syscall ? message : (stack ?? String(thrown));
  warn(`harness-kit: ${text} ${HINTS[code] ?? ""}`.trimEnd());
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
