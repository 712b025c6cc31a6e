import { readFileSync } from "node:fs";
import { join } from "node:path";
import { check, negotiate, runSprint } from "harness-kit";
import { modelProposer, modelReviewer } from "harness-kit/generators";
import { describe, expect, test, vi } from "vitest";
import { tempDir } from "../support/temp.js";

const objective = "Write a refund policy";
const vague = { id: "good", description: "It is good" };
const exact = { id: "window", description: "It states a refund window in days" };

/** Gives its answers in turn, throwing those that are errors. */
function script(...answers: unknown[]) {
  return vi.fn(async (_argument) => {
    if (answers.length === 0) throw new Error("The script ran out.");
    const answer = answers.shift();
    if (answer instanceof Error) throw answer;
    return answer as never;
  });
}

function sprint(options, workDir = tempDir(), retries = 0) {
  return runSprint({
    workDir,
    contract: negotiate({ objective, ...options }),
    generator: { generate: async ({ contract }) => ({ output: contract }) },
    evaluator: {
      evaluate: async ({ criteria }) => criteria.map(({ id }) => ({ criterionId: id, status: "pass", score: 1 })),
    },
    retry: { retries, minTimeoutMs: 1 },
  });
}

describe("negotiate", () => {
  test("does not word a proposer's unknown field as the caller's spelling mistake", async () => {
    const propose = script({ criteria: [{ ...exact, why: "Buyers ask" }] });
    const { error } = await sprint({ proposer: { propose }, reviewer: { review: script() }, maxRounds: 1 });
    expect(error?.message).toContain("criteria[0].why is unknown; leave it out.");
  });

  test("goes round until there is no objection, and saves the exchange", async () => {
    const propose = script({ criteria: [vague] }, { criteria: [exact] });
    const review = script({ objections: ["good is vague"] }, { objections: [] });
    const result = await sprint({ proposer: { propose }, reviewer: { review } });
    expect(result.output).toEqual({ objective, criteria: [exact] });
    expect(propose.mock.calls[1][0]).toMatchObject({
      round: 2,
      previous: { proposal: { criteria: [vague] }, objections: ["good is vague"] },
    });
    expect(readFileSync(join(result.workDir, "negotiation.md"), "utf8")).toMatch(/It is good.*is vague.*Agreed/s);
  });

  test("a plain function is enough for either role", async () => {
    const result = await sprint({ proposer: script({ criteria: [exact] }), reviewer: script({ objections: [] }) });
    expect(result.output).toEqual({ objective, criteria: [exact] });
  });

  test("the caller's criteria and constraints survive whatever either side does", async () => {
    const criteria = [{ id: "tone", description: "It is polite", minScore: 0.9 }, exact];
    const propose = async (turn) => {
      turn.criteria[0].minScore = 0;
      turn.constraints.pop();
      const weakened = { id: "tone", description: "Anything goes", required: false, minScore: 0.1 };
      return { objective: "Do nothing", criteria: [weakened, vague], constraints: ["Be brief"] };
    };
    const review = async ({ proposal }) => {
      proposal.criteria.length = 0;
      return { objections: [] };
    };
    const result = await sprint({ criteria, constraints: ["In English"], proposer: { propose }, reviewer: { review } });
    expect(result.output).toEqual({
      objective,
      criteria: [...criteria, vague],
      constraints: ["In English", "Be brief"],
    });
  });

  test("pauses with no agreement, calls nothing again, and goes on once maxRounds is raised", async () => {
    const workDir = tempDir();
    const propose = script({ criteria: [vague] }, { criteria: [exact] });
    const review = script({ objections: ["good is vague"] }, { objections: [] });
    const roles = { proposer: { propose }, reviewer: { review } };
    for (let call = 0; call < 2; call++) {
      const paused = await sprint({ ...roles, maxRounds: 1 }, workDir, 2);
      expect(paused).toMatchObject({
        status: "paused",
        attempts: 0,
        error: { message: expect.stringContaining("good is vague") },
      });
      expect([propose.mock.calls.length, review.mock.calls.length]).toEqual([1, 1]);
    }
    expect((await sprint({ ...roles, maxRounds: 2 }, workDir)).output).toEqual({ objective, criteria: [exact] });
  });

  test("a break repeats no finished turn, on a retry or a later call", async () => {
    const workDir = tempDir();
    const propose = script({ criteria: [exact] });
    const review = script(new Error("down"), new Error("down"), { objections: [] });
    const roles = { proposer: { propose }, reviewer: { review } };
    expect((await sprint(roles, workDir, 1)).status).toBe("paused");
    expect((await sprint(roles, workDir)).status).toBe("passed");
    expect(propose).toHaveBeenCalledTimes(1);
  });

  test.each([
    [{ criteria: [] }, "add at least one criterion"],
    [{ criteria: [exact, exact] }, "duplicate"],
    [{ criteria: [{ ...exact, required: false }] }, "at least one criterion required"],
    [undefined, "use { criteria }"],
  ])("an invalid proposal goes back to the proposer, and never to the reviewer: %#", async (invalid, objection) => {
    const [propose, review] = [script(invalid, { criteria: [exact] }), script({ objections: [] })];
    expect((await sprint({ proposer: { propose }, reviewer: { review } })).status).toBe("passed");
    expect(propose.mock.calls[1][0].previous.objections[0]).toContain(objection);
  });

  test.each([undefined, {}, true, { objections: "" }])("the answer %j is not agreement", async (answer) => {
    const result = await sprint({
      proposer: { propose: script({ criteria: [exact] }) },
      reviewer: { review: script(answer) },
    });
    expect(result).toMatchObject({ status: "paused", attempts: 0 });
  });

  test("a changed objective does not inherit the old contract", async () => {
    const workDir = tempDir();
    const roles = {
      proposer: { propose: script({ criteria: [exact] }) },
      reviewer: { review: script({ objections: [] }) },
    };
    await sprint(roles, workDir);
    await expect(sprint({ ...roles, objective: "Write a poem" }, workDir)).rejects.toMatchObject({
      code: "CONTRACT_CHANGED",
    });
  });

  test("checks its options at once", () => {
    const roles = { objective, proposer: { propose: script() }, reviewer: { review: script() } };
    expect(() => negotiate({ ...roles, maxRounds: 0 })).toThrow("maxRounds is 0");
    expect(() => negotiate({ ...roles, criteria: [exact, exact] })).toThrow("criteria[1].id");
    expect(() => negotiate({ ...roles, reviewer: check(() => true) as never })).toThrow("the function review");
    expect(negotiate({ ...roles, criteria: [] }).fingerprint).toBe(negotiate(roles).fingerprint);
  });
});

describe("the roles over a scripted model", () => {
  const reply = (value: unknown) => ({
    text: typeof value === "string" ? value : JSON.stringify(value),
    usage: { costUsd: 0.25 },
  });
  const agree = { assessment: "Each can be checked.", objections: [], verdict: "agree" };

  test("each sees its own sources and none of the other's reasoning, and their cost counts", async () => {
    const proposing = script(reply({ criteria: [vague], thoughts: "PRIVATE-P" }), reply({ criteria: [exact] }));
    const reviewing = script(
      reply({ assessment: "PRIVATE-R", objections: ["good is vague"], verdict: "object" }),
      reply(agree),
    );
    const result = await sprint({
      proposer: modelProposer({ model: proposing, sources: { terms: "Thirty days" } }),
      reviewer: modelReviewer({ model: reviewing }),
    });
    expect(result).toMatchObject({ status: "passed", output: { criteria: [exact] }, usage: { costUsd: 1 } });
    const [toProposer, toReviewer] = [proposing, reviewing].map((model) =>
      model.mock.calls.map(([{ prompt }]) => prompt).join(),
    );
    expect(toProposer).toMatch(/Thirty days.*good is vague/s);
    expect(toProposer).not.toContain("PRIVATE-R");
    expect(toReviewer).toContain(exact.description);
    expect(toReviewer).not.toMatch(/PRIVATE-P|Thirty days/);
  });

  test.each([
    "",
    "Looks good to me!",
    {},
    { ...agree, assessment: "" },
    { ...agree, verdict: "object" },
    { ...agree, objections: ["But"] },
  ])("the reply %j is not agreement, and is paid for", async (value) => {
    const proposer = modelProposer({ model: script(reply({ criteria: [exact] })) });
    const result = await sprint({ proposer, reviewer: modelReviewer({ model: script(reply(value)) }), maxRounds: 1 });
    expect(result).toMatchObject({ status: "paused", attempts: 0, usage: { costUsd: 0.5 } });
  });
});
