import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { answerSprint, check, guideSprint, readEvents, runSprint, streamSprint } from "harness-kit";
import { modelGenerator } from "harness-kit/generators";
import { directoryStore, memoryStore } from "harness-kit/stores";
import { expect, it, vi } from "vitest";
import { gate } from "../batch/support.js";
import { criteriaOf, drafts, sprint, verdicts } from "../core/helpers.js";
import { tempDir } from "../support/temp.js";
import { collect } from "./support.js";

/** Streams each reply three characters at a time. */
function streaming(...replies) {
  return async ({ onText }) => {
    const reply = await replies.shift();
    for (const piece of reply.match(/.{1,3}/gs)) onText?.(piece);
    return { text: reply };
  };
}

function job(...replies) {
  const roles = {
    generator: modelGenerator({ model: streaming(...replies) }),
    evaluator: check((text) => text.includes("bread") || "Mention bread."),
  };
  return { ...sprint(roles), workDir: undefined, store: memoryStore(), id: "one" };
}

/** What a page would show after each piece. */
function screens(events) {
  let shown = "";
  return events
    .filter(({ type }) => type === "text")
    .map(({ text, restart }) => {
      shown = restart ? text : shown + text;
      return shown;
    });
}

const dataOf = (body) => [...body.matchAll(/^data: (.*)$/gm)].map(([, json]) => JSON.parse(json));

it("gives partial text between the journal's events, and journals none of it", async () => {
  const options = job("Fresh cake", "Fresh bread");
  const stream = streamSprint(options);
  const events = await collect(stream);
  expect(screens(events)).toEqual([
    "Fre",
    "Fresh ",
    "Fresh cak",
    "Fresh cake",
    "Fre",
    "Fresh ",
    "Fresh bre",
    "Fresh bread",
  ]);
  expect(events.slice(3, 5).map(({ type }) => type)).toEqual(["generation-started", "text"]);
  expect(events.filter(({ type }) => type !== "text")).toEqual(await collect(readEvents(options)));
  expect(await stream.result).toMatchObject({ status: "passed", output: "Fresh bread", id: "one" });
});

it.each([
  "<think>A secret</think>\n\nSome bread",
  "[THINK]A secret[/THINK]Some bread",
  "<|channel|>analysis<|message|>A secret<|channel|>final<|message|>Some bread",
])("shows no thinking: %s", async (reply) => {
  const shown = screens(await collect(streamSprint(job(reply))));
  expect(shown.filter((text) => !"Some bread".startsWith(text))).toEqual([]);
  expect(shown.at(-1)).toBe("Some bread");
});

it("ends on the true draft when the thinking was never opened, or the model does not stream", async () => {
  expect(screens(await collect(streamSprint(job("Hmm\n</think>\nbread < rolls")))).at(-1)).toBe("bread < rolls");
  const generator = modelGenerator({ model: async () => ({ text: "bread" }) });
  expect(screens(await collect(streamSprint({ ...job(), generator })))).toEqual(["bread"]);
});

it("goes on when the client has left, and a second request joins the same run", async () => {
  const second = gate();
  const options = job(
    "cake",
    second.opened.then(() => "bread\n\ndata: {}"),
  );
  const reader = streamSprint(options).toResponse().body.getReader();
  await reader.read();
  await reader.cancel();
  const response = streamSprint(options).toResponse();
  second.open();
  const events = dataOf(await response.text());
  expect(response.headers.get("content-type")).toContain("text/event-stream");
  expect(events.filter(({ type }) => type === "review-finished").map(({ review }) => review.passed)).toEqual([
    false,
    true,
  ]);
  expect(events.at(-1)).toMatchObject({ type: "result", status: "passed", output: "bread\n\ndata: {}", attempts: 2 });

  const later = dataOf(await streamSprint(options).toResponse({ lastEventId: "10" }).text());
  expect(later.map(({ type }) => type)).toEqual(["review-finished", "sprint-ended", "result"]);
});

it("goes on for a second request when the first one's signal aborts", async () => {
  const [began, first] = [gate(), new AbortController()];
  const generator = drafts(async ({ resumed, signal }) => {
    began.open();
    if (!resumed) await once(signal, "abort").then(() => signal.throwIfAborted());
  });
  const options = { ...job(), generator, evaluator: check(() => true) };
  const aborted = streamSprint({ ...options, signal: first.signal });
  await began.opened;
  const second = streamSprint(options);
  first.abort();
  expect([(await aborted.result).reason, (await second.result).status]).toEqual(["aborted", "passed"]);
});

it("keeps people's notes out of the response, however they were given", async () => {
  const options = { ...job("cake", "bread"), limits: { maxAttempts: 1 }, onExhausted: "ask" };
  await runSprint(options);
  await answerSprint(options, { decision: "retry", note: "A private note" });
  await guideSprint(options, "A private note");
  const body = await streamSprint(options).toResponse().text();
  expect(dataOf(body).find(({ type }) => type === "answered")).toMatchObject({ decision: "retry" });
  expect(body).not.toContain("A private note");
});

it("follows a runSprint call, and does not run again what broke there", async () => {
  const broken = gate();
  const generator = drafts(async ({ note }) => {
    note("My reasoning");
    await broken.opened;
    throw new Error("No model");
  });
  const options = sprint({ generator, retry: { retries: 0 } });
  const running = runSprint(options);
  await vi.waitUntil(() => generator.tasks.length === 1);
  const stream = streamSprint(options);
  for await (const { type } of stream) if (type === "note") broken.open();
  expect([await stream.result, generator.tasks.length]).toEqual([await running, 1]);
  const body = await stream.toResponse().text();
  expect(dataOf(body).at(-1)).toMatchObject({ type: "result", reason: "generator-error" });
  for (const hidden of ["No model", "My reasoning", "stream.test.ts", options.workDir])
    expect(body).not.toContain(hidden);
});

it("shows nothing of a sprint that was started with another contract", async () => {
  const options = job("bread");
  await runSprint(options);
  const stream = streamSprint({ ...options, contract: { ...options.contract, objective: "Another" } });
  expect(dataOf(await stream.toResponse().text())).toMatchObject([{ type: "error", code: "CONTRACT_CHANGED" }]);
  await expect(collect(stream)).rejects.toMatchObject({ code: "CONTRACT_CHANGED" });
});

it("sends a visitor the verdicts, and no error's text, reviewer's name or objective", async () => {
  const evaluator = verdicts(new Error("private host"), {
    a: { status: "fail", evidence: "Too long" },
    b: { status: "error", evidence: "private key" },
  });
  const contract = { objective: "A private prompt", criteria: criteriaOf("a", "b") };
  const options = { ...job("cake"), contract, evaluator, limits: { maxAttempts: 1 }, onExhausted: "ask" };
  await runSprint(options);
  await answerSprint(options, { decision: "edit", output: "pie", by: "private editor" });
  await runSprint(options);
  await answerSprint(options, { decision: "accept", output: "tart", by: "private reviewer" });
  const body = await streamSprint(options)
    .toResponse({ filter: () => true })
    .text();
  expect(body).not.toContain("private");
  expect(dataOf(body).at(-1)).toEqual({
    type: "result",
    id: "one",
    status: "accepted",
    output: "tart",
    attempts: 2,
    bestAttempt: expect.any(Number),
    review: {
      attempt: expect.any(Number),
      passed: false,
      score: 0,
      items: [
        { criterionId: "a", status: "fail", evidence: "Too long" },
        { criterionId: "b", status: "error" },
      ],
    },
  });
});

it.each(["cake", "bread"])("takes no lock to show a sprint that has ended: %s", async (reply) => {
  const options = { ...job(reply), limits: { maxAttempts: 1 }, onExhausted: "ask" };
  const result = await runSprint(options);
  const acquire = vi.spyOn(options.store, "acquire");
  const stream = streamSprint(options);
  expect([await stream.result, await collect(stream)]).toEqual([result, await collect(readEvents(options))]);
  expect(acquire).not.toHaveBeenCalled();
});

it.each([memoryStore, () => directoryStore(tempDir())])("an answer waits for a look at the sprint", async (storeOf) => {
  const options = { ...job("bread"), store: storeOf() };
  await runSprint(options);
  const look = await options.store.acquire(options.id);
  const [answered] = await Promise.all([answerSprint(options, { decision: "reject" }), sleep(100).then(look.release)]);
  expect(answered).toMatchObject({ status: "failed", reason: "rejected" });
});
