import { expect, test } from "vitest";
import { splitLines } from "../../src/system/process/output.js";

test("lines are whole wherever the chunks are cut, and an endless one is dropped", () => {
  const lines = [];
  const add = splitLines((line) => lines.push(line));
  for (const byte of Buffer.from("café\n\n二\n")) add(Buffer.from([byte]));
  for (let mebibytes = 0; mebibytes < 34; mebibytes++) add(Buffer.alloc(2 ** 20, "x"));
  add(Buffer.from("\nlast"));
  add();
  expect(lines).toEqual(["café", "二", "last"]);
});
