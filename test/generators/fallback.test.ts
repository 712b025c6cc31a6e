import { check, StepError } from "harness-kit";
import { fallback } from "harness-kit/generators";
import { expect, test, vi } from "vitest";
import { tempDir } from "../support/temp.js";
import { sprint } from "./support.js";

const says = (output: string) => ({ generate: vi.fn(async (_task) => ({ output })) });
const throws = (error: Error) => ({ generate: vi.fn((_task) => Promise.reject(error)) });
const forGood = new StepError("refused", { retryable: false });
const attemptsOf = ({ generate }) => generate.mock.calls.map(([task]) => task.attempt);

test("moves on within the attempt when a generator breaks for good, and hands over its checkpoint", async () => {
  const first = {
    generate: async (task) => {
      await task.checkpoint({ completed: ["intro"] });
      throw forGood;
    },
  };
  const second = says("second");
  expect(await sprint(fallback(first, second))).toMatchObject({ status: "passed", output: "second", attempts: 1 });
  expect(second.generate.mock.calls[0][0]).toMatchObject({ resumed: true, handoff: { completed: ["intro"] } });
});

test("leaves a passing fault to the retry policy, and moves on from one that lasts", async () => {
  const flaky = says("first");
  flaky.generate.mockRejectedValueOnce(new Error("overloaded"));
  expect((await sprint(fallback(flaky, says("second")))).output).toBe("first");

  const down = throws(new Error("overloaded"));
  expect((await sprint(fallback(down, says("second")))).output).toBe("second");
  expect(down.generate).toHaveBeenCalledTimes(3);
});

test("a retry of the second generator does not call the first again", async () => {
  const [first, second] = [throws(forGood), says("second")];
  second.generate.mockRejectedValueOnce(new Error("overloaded"));
  expect((await sprint(fallback(first, second))).output).toBe("second");
  expect(first.generate).toHaveBeenCalledTimes(1);
});

test("moves on after failed attempts, and a resumed sprint picks the same generator", async () => {
  const [cheap, strong, workDir] = [says("cheap"), says("strong"), tempDir()];
  for (const maxAttempts of [3, 5]) {
    await sprint(fallback(cheap, strong, { afterAttempts: 2 }), {
      workDir,
      evaluator: check(() => false),
      limits: { maxAttempts },
    });
  }
  expect([attemptsOf(cheap), attemptsOf(strong)]).toEqual([
    [1, 2],
    [3, 4, 5],
  ]);
});

test("pauses with the last generator's error when all are broken", async () => {
  const result = await sprint(fallback(throws(forGood), throws(new StepError("no key", { retryable: false }))));
  expect(result).toMatchObject({ status: "paused", error: { message: "no key" } });
});

test("an abort is not a reason to move on", async () => {
  const [abort, second] = [new AbortController(), says("second")];
  const first = {
    generate: async () => {
      abort.abort();
      throw forGood;
    },
  };
  expect(await sprint(fallback(first, second), { signal: abort.signal })).toMatchObject({ reason: "aborted" });
  expect(second.generate).not.toHaveBeenCalled();
});

test("forwards fingerprints, counting equal ones once", () => {
  const marked = (fingerprint) => ({ ...says(""), fingerprint });
  expect(fallback(marked("a"), marked("a")).fingerprint).toBe("a");
  expect(fallback(marked("a"), marked("b")).fingerprint).not.toBe(fallback(marked("a"), marked("c")).fingerprint);
});

test("refuses a single generator and a bad option", () => {
  expect(() => fallback(says(""))).toThrow("at least two generators");
  expect(() => fallback(says(""), says(""), { afterAttempts: 0 })).toThrow("afterAttempts is 0");
});
