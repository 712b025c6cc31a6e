import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { check } from "../core/compose/check.js";
import type { SprintEvent } from "../core/journal/events.js";
import type { Task } from "../core/roles.js";
import type { SprintStore } from "../core/store.js";
import { answerSprint, guideSprint } from "../sprint/answers.js";
import { readSprint } from "../sprint/read-sprint.js";
import { runSprint } from "../sprint/run-sprint.js";

/** One rule that a store must keep. `run` rejects if it is broken. */
export interface StoreCheck {
  name: string;
  run: () => Promise<void>;
}

/** The options of `storeConformance`. */
export interface StoreConformanceOptions {
  /** Makes an owner lose its lease without its knowing, as when it is frozen for long. Default: that is not checked. */
  expireLease?: (id: string) => unknown;
}

const LOCKED = { code: "WORKDIR_LOCKED" };
const RUNNING = { status: "running" } as const;
const AWKWARD = "a\0b\n\r\u2028 'x' \"y\" \\ %s ../ é e\u0301 😀 \ud800";

function eventsFor(id: string, first: number, last: number, text = "A note"): SprintEvent[] {
  return Array.from({ length: last - first + 1 }, (_, index): SprintEvent => {
    const stamp = { seq: first + index, time: "2026-01-01T00:00:00.000Z", activeMs: 0 };
    if (stamp.seq > 1) return { ...stamp, type: "note", attempt: 1, text };
    return { ...stamp, type: "sprint-started", formatVersion: 1, sprintId: "one", identity: {}, id };
  });
}

async function stored(store: SprintStore, id: string, after?: number): Promise<SprintEvent[]> {
  const events: SprintEvent[] = [];
  for await (const event of store.read(id, after)) events.push(event);
  return events;
}

async function write(store: SprintStore, id: string, events = eventsFor(id, 1, 2)): Promise<void> {
  const lease = await store.acquire(id);
  await lease.append(events, RUNNING).finally(() => lease.release());
}

/** One attempt, which passes if `generate` gives "good", and otherwise waits for a person. */
function sprint(store: SprintStore, id: string, generate: (task: Task<string>) => string | Promise<string>) {
  return runSprint<string>({
    store,
    id,
    contract: { objective: "Write it", criteria: [{ id: "good", description: "It is good" }] },
    generator: { generate: async (task) => ({ output: await generate(task) }) },
    evaluator: check((output) => output === "good"),
    limits: { maxAttempts: 1 },
    retry: { retries: 0 },
    onExhausted: "ask",
  });
}

const RULES: Record<string, (store: SprintStore, id: string) => Promise<void>> = {
  "an unknown id has no events, owner or messages": async (store, id) => {
    const found = [await stored(store, id), await store.owner(id), await store.messages(id), await store.delete(id)];
    assert.deepEqual(found, [[], undefined, [], false]);
  },
  "events come back whole and in order, from any point": async (store, id) => {
    await write(store, id, eventsFor(id, 1, 450));
    await write(store, id, eventsFor(id, 451, 451, "x".repeat(2_000_000)));
    assert.deepEqual((await stored(store, id)).slice(0, 450), eventsFor(id, 1, 450));
    assert.deepEqual(await stored(store, id, 450), eventsFor(id, 451, 451, "x".repeat(2_000_000)));
  },
  "ids and text may hold any character, and ids that look alike stay apart": async (store, id) => {
    const ids = ["", "A", "a", "a\0", "\ud800", "\ud801", AWKWARD, "long".repeat(2000)].map((end) => id + end);
    for (const one of ids) await write(store, one, eventsFor(one, 1, 2, AWKWARD));
    for (const one of ids) assert.deepEqual(await stored(store, one), eventsFor(one, 1, 2, AWKWARD));
    const listed = (await store.list()).map((found) => found.id).filter((found) => found.startsWith(id));
    assert.deepEqual(listed.sort(), ids.sort());
  },
  "of several that race for an id, one gets it": async (store, id) => {
    const tries = await Promise.allSettled(Array.from({ length: 8 }, () => store.acquire(id)));
    const leases = tries.flatMap((tried) => (tried.status === "fulfilled" ? tried.value : []));
    const owner = await store.owner(id);
    await Promise.all(leases.map((lease) => lease.release()));
    const codes = tries.flatMap((tried) => (tried.status === "rejected" ? tried.reason.code : []));
    assert.deepEqual(codes, Array(7).fill(LOCKED.code));
    assert.deepEqual([owner?.pid, await store.owner(id)], [process.pid, undefined]);
  },
  "an append that is repeated stores nothing twice, and one with a gap stores nothing": async (store, id) => {
    const lease = await store.acquire(id);
    try {
      await lease.append(eventsFor(id, 1, 2), RUNNING);
      await lease.append(eventsFor(id, 1, 3), RUNNING);
      await assert.rejects(lease.append(eventsFor(id, 5, 6), RUNNING), LOCKED);
    } finally {
      await lease.release();
    }
    assert.deepEqual(await stored(store, id), eventsFor(id, 1, 3));
  },
  "a lease that was released can neither append nor free the next one": async (store, id) => {
    const old = await store.acquire(id);
    await old.append(eventsFor(id, 1, 1), RUNNING);
    await old.release();
    const next = await store.acquire(id);
    try {
      await assert.rejects(old.append(eventsFor(id, 2, 2), RUNNING), LOCKED);
      await old.release();
      await assert.rejects(store.acquire(id), LOCKED);
    } finally {
      await next.release();
    }
    assert.equal((await stored(store, id)).length, 1);
  },
  "messages stay in order until they are removed": async (store, id) => {
    await write(store, id);
    const messages = ["c", "a", "b"].map((name) => ({ id: name, text: AWKWARD }));
    for (const message of messages) await store.post(id, message);
    await store.removeMessage(id, "a");
    assert.deepEqual(await store.messages(id), [messages[0], messages[2]]);
  },
  "a sprint is deleted whole, and not while it has an owner": async (store, id) => {
    await write(store, id);
    await store.post(id, { id: "a" });
    const lease = await store.acquire(id);
    await assert.rejects(store.delete(id), LOCKED).finally(() => lease.release());
    assert.equal(await store.delete(id), true);
    assert.deepEqual([await stored(store, id), await store.messages(id)], [[], []]);
    assert.equal((await sprint(store, id, () => "good")).status, "passed");
  },
  "a lease that can replace the events also removes the messages, until it is released": async (store, id) => {
    await write(store, id, eventsFor(id, 1, 5));
    await store.post(id, { id: "a" });
    const lease = await store.acquire(id);
    if (!lease.replace) return lease.release();
    await lease.replace(eventsFor(id, 1, 2, "Kept")).finally(() => lease.release());
    await assert.rejects(lease.replace(eventsFor(id, 1, 2)), LOCKED);
    assert.deepEqual([await stored(store, id), await store.messages(id)], [eventsFor(id, 1, 2, "Kept"), []]);
  },
  "sprints are listed by status": async (store, id) => {
    const named = async (query: Parameters<SprintStore["list"]>[0]) =>
      (await store.list(query)).filter((found) => found.id.startsWith(id)).map((found) => found.id.slice(id.length));
    await write(store, `${id}killed`);
    await sprint(store, `${id}waits`, () => "bad");
    let whileRunning: string[] = [];
    await sprint(store, `${id}passes`, async () => {
      whileRunning = await named({ status: "running" });
      return "good";
    });
    assert.deepEqual(whileRunning, ["passes"]);
    assert.deepEqual(await named({ status: "passed" }), ["passes"]);
    assert.deepEqual(await named({ status: "interrupted" }), ["killed"]);
    assert.deepEqual(await named({ status: "paused", reason: "needs-human" }), ["waits"]);
    assert.deepEqual(await store.list({ limit: 1, offset: 1 }), (await store.list()).slice(1, 2));
  },
  "a sprint waits, takes guidance and an answer, and repeats no step": async (store, id) => {
    const heard: (string | undefined)[] = [];
    const generate = ({ guidance }: Task<string>): string => (heard.push(guidance) > 1 ? "good" : AWKWARD);
    await sprint(store, id, generate);
    assert.equal((await readSprint({ store, id })).output, AWKWARD);
    await answerSprint({ store, id }, { decision: "retry", note: "One" });
    await guideSprint({ store, id }, "Two");
    await sprint(store, id, generate);
    assert.equal((await sprint(store, id, generate)).status, "passed");
    assert.deepEqual([heard, await store.messages(id)], [[undefined, "One\n\nTwo"], []]);
  },
};

/**
 * The rules of a `SprintStore`, as checks for any test runner:
 * `for (const { name, run } of storeConformance(makeStore)) test(name, run)`. The store need not be empty.
 */
export function storeConformance(
  makeStore: () => SprintStore | Promise<SprintStore>,
  { expireLease }: StoreConformanceOptions = {},
): StoreCheck[] {
  const displaced = async (store: SprintStore, id: string): Promise<void> => {
    const late = sprint(store, id, async () => {
      await expireLease?.(id);
      await sprint(store, id, () => "the successor's");
      return "good";
    });
    await assert.rejects(late, LOCKED);
    const { status, output } = await readSprint({ store, id });
    assert.deepEqual([status, output], ["paused", "the successor's"]);
  };
  const rules = { ...RULES, ...(expireLease && { "an owner that lost its lease can append nothing": displaced }) };
  return Object.entries(rules).map(([name, rule]) => ({
    name,
    run: async () => rule(await makeStore(), `check-${randomUUID()}-`),
  }));
}
