#!/usr/bin/env node
import { CommanderError } from "commander";
import { EXIT, warn } from "./output.js";
import { buildProgram } from "./program.js";

const EXPECTED = ["Misuse", "HarnessError"];
/** The library's messages name its options. By the error's code, these say which flag stands for the option. */
const HINTS: Record<string, [flag: string, option: string]> = {
  CONTRACT_CHANGED: ["--dir", "workDir"],
  INPUT_CHANGED: ["--dir", "workDir"],
  WORKDIR_LOCKED: ["--take-over", "a takeover from another host"],
};

/** A message begins with the function that refused, which the command's user never called. */
const LIBRARY_FUNCTION = /^(?:answerSprint|purgeSprint|exportResults|serveReview|readStatus|writeReport): /;

let flagsOfCommand: (string | undefined)[] = [];

function exitCodeFor(thrown: unknown): number {
  if (thrown instanceof CommanderError) return thrown.exitCode === 0 ? EXIT.passed : EXIT.misuse;
  const { name, message, stack, syscall, code = "" } = thrown as NodeJS.ErrnoException;
  // Anything else is a bug, and its stack is what a report of it needs.
  const text = EXPECTED.includes(name) || syscall ? message : (stack ?? String(thrown));
  const [flag, option] = HINTS[code] ?? [];
  const hint = flag && flagsOfCommand.includes(flag) ? ` Here, ${option} is ${flag}.` : "";
  warn(`harness-kit: ${text.replace(LIBRARY_FUNCTION, "")}${hint}`);
  return EXIT.misuse;
}

// A reader that goes away, as `head` does, must not end the run.
for (const stream of [process.stdout, process.stderr]) stream.on("error", () => {});

try {
  const program = buildProgram().hook("preAction", (_program, command) => {
    flagsOfCommand = command.options.map(({ long }) => long);
  });
  await program.parseAsync();
} catch (thrown) {
  process.exitCode = exitCodeFor(thrown);
}
// A generator that ignored its signal, or a config's open connection, would keep the process alive.
await Promise.all([process.stdout, process.stderr].map((stream) => new Promise((done) => stream.write("", done))));
process.exit();
