import { check } from "harness-kit";
import { expect, test } from "vitest";
import { project, repository, write } from "./support.js";

test("a raised limit gives unchanged work no second review, and changed work gets one", async () => {
  const dir = repository(["a"]);
  let reviews = 0;
  const { run } = project(dir, { evaluator: check(() => ++reviews > 1) });
  for (const maxAttempts of [1, 2, 3]) expect((await run({ limits: { maxAttempts } })).status).toBe("failed");
  expect(reviews).toBe(1);
  const changed = await run({ limits: { maxAttempts: 4 }, build: () => write(dir, "more.txt", "new") });
  expect(changed.status).toBe("passed");
});
