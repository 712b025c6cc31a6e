import { expect, test } from "vitest";
import { commandsIn, namesInLine, programsNotRun, wordsOfCall } from "../../src/system/process/shell.js";

test("a line is split into commands, and quotes keep a word whole", () => {
  expect(commandsIn(`cd "my app" && node a\\ b.js 'x;y' > out.txt || exit`).map(({ words }) => words)).toEqual([
    ["cd", "my app"],
    ["node", "a b.js", "x;y", ">", "out.txt"],
    ["exit"],
  ]);
});

test("a command says whether the line uses its output", () => {
  expect(commandsIn("test $(a) = 1; b | diff - want || c").map((one) => [one.isCaptured, one.isPiped])).toEqual([
    [false, false],
    [true, false],
    [false, false],
    [false, true],
    [false, false],
    [false, false],
  ]);
});

test("a call's words include those of a line that it gives to a shell", () => {
  expect(wordsOfCall({ command: "bash", args: ["-ec", "a 'b c'; d"] })).toEqual(["bash", "-ec", "a", "b c", "d"]);
  expect(wordsOfCall({ command: "grep", args: ["-c", "a b"] })).toEqual(["grep", "-c", "a b"]);
  expect(namesInLine(`watch "lint && check.sh"`)).toEqual(["watch", "lint", "check.sh"]);
});

test("each shell's words for a program that it could not run are understood", () => {
  const output = "sh: 1: a: not found\nzsh:1: command not found: b\nbash: ./c: Permission denied\n";
  expect(programsNotRun(output)).toEqual([
    { name: "a", isMissing: true },
    { name: "b", isMissing: true },
    { name: "./c", isMissing: false },
  ]);
});
