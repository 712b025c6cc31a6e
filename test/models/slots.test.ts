import { expect, it } from "vitest";
import { Slots } from "../../src/models/local/load.js";

const sequence = { nextTokenIndex: 0, compareContextTokens: () => ({ firstDifferentIndex: 0 }) };

it("runs one request at a time, also when one that waits is aborted or one that runs throws", async () => {
  const slots = new Slots([sequence]);
  const [kept, aborted] = [new AbortController(), new AbortController()];
  const started = [];
  let breakFirst: (error: Error) => void;
  const first = slots.use([], kept.signal, () => {
    started.push("first");
    return new Promise((_resolve, reject) => (breakFirst = reject));
  });
  const second = slots.use([], aborted.signal, async () => started.push("second"));
  const third = slots.use([], kept.signal, async () => started.push("third"));

  aborted.abort(new Error("Gave up"));
  await expect(second).rejects.toThrow("Gave up");
  await new Promise((resolve) => setImmediate(resolve));
  expect(started).toEqual(["first"]);
  breakFirst(new Error("Broke"));
  await expect(first).rejects.toThrow("Broke");
  await third;
  expect(started).toEqual(["first", "third"]);
});
