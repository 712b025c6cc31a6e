import { readdirSync } from "node:fs";
import { join } from "node:path";
import { guideSprint, runSprint } from "harness-kit";
import { modelAgent } from "harness-kit/generators";
import { crashAt } from "harness-kit/testing";
import { expect, it } from "vitest";
import { readyModel } from "../../src/models/ready-model.js";
import { drafts, eventsIn, sprint, verdicts } from "../core/helpers.js";
import { tempDir } from "../support/temp.js";

const notesIn = async (workDir) =>
  (await eventsIn(workDir)).filter(({ type }) => type === "guided").map(({ note }) => note);

it("a note reaches the next attempt and no evaluator, and a finished sprint takes none", async () => {
  const generator = drafts(({ attempt }) => guideSprint(options.workDir, `Note ${attempt}`));
  const options = sprint({ generator, evaluator: verdicts({ a: "fail" }, { a: "pass" }) });
  await runSprint(options);
  expect(generator.tasks.map(({ guidance }) => guidance)).toEqual([undefined, "Note 1"]);
  expect(JSON.stringify(options.evaluator.submissions)).not.toContain("Note");
  expect(await notesIn(options.workDir)).toEqual(["Note 1", "Note 2"]);
  await expect(guideSprint(options.workDir, "Late")).rejects.toMatchObject({ code: "WRONG_STATUS" });
  await expect(guideSprint(tempDir(), "Lost")).rejects.toMatchObject({ code: "NOT_FOUND" });
});

it("a note survives a crash before it is journalled, and one just after counts once", async () => {
  const options = sprint();
  await crashAt("generation-started", options);
  await guideSprint(options.workDir, "In euros");
  await crashAt("guided", options);
  expect(readdirSync(join(options.workDir, ".inbox"))).toHaveLength(1);
  await runSprint(options);
  expect([options.generator.tasks.at(-1).guidance, await notesIn(options.workDir)]).toEqual(["In euros", ["In euros"]]);
  expect(readdirSync(join(options.workDir, ".inbox"))).toEqual([]);
});

it("an agent hears each note once, at its next turn", async () => {
  const contexts = [];
  const takeTurn = async ({ messages }) => {
    const turn = contexts.push(JSON.stringify(messages));
    if (turn < 3) await guideSprint(options.workDir, `Note ${turn}`);
    const calls = turn < 4 ? [{ id: `${turn}`, name: "glob", input: { pattern: "*" } }] : [];
    return { finish: "stopped", text: "Done", calls, contextTokens: 10 };
  };
  const options = sprint({
    generator: modelAgent({ model: readyModel(takeTurn, { name: "scripted", accepts: ["tools"] }) }),
  });
  expect((await runSprint(options)).attempts).toBe(1);
  const both = ["Note 1", "Note 2"];
  expect(contexts.map((context) => context.match(/Note \d/g))).toEqual([null, ["Note 1"], both, both]);
});
