// Plain values in any `SprintStore`, made of the two things that it has: a journal, and messages.
import { randomUUID } from "node:crypto";
import { HarnessError } from "../core/errors.js";
import type { SprintEvent } from "../core/journal/events.js";
import { firstEvent } from "../core/journal/journal.js";
import type { InStore } from "../core/store.js";
import { show } from "../core/validate.js";

/** Undefined if there is none. */
export async function readRecordValue({ store, id }: InStore): Promise<unknown> {
  for await (const event of store.read(id, 1)) {
    try {
      return JSON.parse((event as { text: string }).text);
    } catch (cause) {
      const advice = "Nothing was changed; use another root.";
      throw new HarnessError("STATE_DAMAGED", `${show(id)} is a sprint, or is damaged. ${advice}`, { cause });
    }
  }
  return undefined;
}

/**
 * Stores a value that never changes, as a sprint with one note. A value that is there already stays. It is listed as
 * paused for no reason, so that no app resumes, answers or clears it. Throws `WORKDIR_LOCKED` in a race.
 */
export async function createRecord({ store, id }: InStore, value: unknown): Promise<void> {
  const stamp = { time: new Date().toISOString(), activeMs: 0 };
  const events: SprintEvent[] = [
    { seq: 1, ...stamp, ...firstEvent({ identity: {}, id }) },
    { seq: 2, ...stamp, type: "note", attempt: 1, text: JSON.stringify(value) },
  ];
  const lease = await store.acquire(id);
  await lease.append(events, { status: "paused" }).finally(() => lease.release());
}

async function messagesNamed({ store, id }: InStore, name: string) {
  return (await store.messages(id)).filter((message) => message.kind === "kept" && message.name === name);
}

export const readKept = async (sprint: InStore, name: string): Promise<unknown> =>
  (await messagesNamed(sprint, name)).at(-1)?.value;

/** Keeps a value beside a sprint that has events. It needs no lease, and the last writer wins. */
export async function keep(sprint: InStore, name: string, value: unknown): Promise<void> {
  const { store, id } = sprint;
  await store.post(id, { id: randomUUID(), kind: "kept", name, value });
  for (const earlier of (await messagesNamed(sprint, name)).slice(0, -1)) await store.removeMessage(id, earlier.id);
}
