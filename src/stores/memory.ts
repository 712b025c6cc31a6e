import type { SprintOwner, SprintStore, StoredStatus } from "../core/store.js";
import { inUse, leaseLost, listed, matching, thisOwner } from "./common.js";

/** Events and messages are kept as JSON, so that no reader shares them with the writer. */
interface Entry {
  events: string[];
  messages: Map<string, string>;
  status: StoredStatus;
  updatedAt: string;
  owner?: SprintOwner;
}

/** Keeps sprints in this process, until they are deleted. It writes nothing anywhere. */
export function memoryStore(): SprintStore {
  const entries = new Map<string, Entry>();
  return {
    acquire: async (id) => {
      const entry: Entry = entries.get(id) ?? {
        events: [],
        messages: new Map(),
        status: { status: "running" },
        updatedAt: "",
      };
      if (entry.owner) throw inUse(id, entry.owner);
      const owner = thisOwner();
      entries.set(id, Object.assign(entry, { owner }));
      return {
        append: async (events, status) => {
          if (entry.owner !== owner || (events[0]?.seq ?? 0) > entry.events.length + 1) throw leaseLost(id);
          for (const event of events) if (event.seq > entry.events.length) entry.events.push(JSON.stringify(event));
          Object.assign(entry, { status, updatedAt: events.at(-1)?.time ?? entry.updatedAt });
        },
        replace: async (events) => {
          if (entry.owner !== owner) throw leaseLost(id);
          entry.events = events.map((event) => JSON.stringify(event));
          entry.messages.clear();
          entry.updatedAt = new Date().toISOString();
        },
        release: async () => {
          if (entry.owner !== owner) return;
          entry.owner = undefined;
          if (entry.events.length === 0) entries.delete(id);
        },
      };
    },
    read: async function* (id, after = 0) {
      for (const json of entries.get(id)?.events.slice(after) ?? []) yield JSON.parse(json);
    },
    owner: async (id) => entries.get(id)?.owner,
    list: async (query) => {
      const started = [...entries].filter(([, { events }]) => events.length > 0);
      return matching(
        started.map(([id, { status, owner, updatedAt }]) => listed(id, status, owner !== undefined, updatedAt)),
        query,
      );
    },
    delete: async (id) => {
      const owner = entries.get(id)?.owner;
      if (owner) throw inUse(id, owner);
      return entries.delete(id);
    },
    post: async (id, message) => void entries.get(id)?.messages.set(message.id, JSON.stringify(message)),
    messages: async (id) => [...(entries.get(id)?.messages.values() ?? [])].map((json) => JSON.parse(json)),
    removeMessage: async (id, messageId) => void entries.get(id)?.messages.delete(messageId),
  };
}
