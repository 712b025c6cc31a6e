import { randomUUID } from "node:crypto";
import * as z from "zod";
import { sha256 } from "../../core/fingerprint.js";
import type { Lease, SprintOwner, SprintStore, StoredStatus } from "../../core/store.js";
import { implementing, parseOptions, wholeNumber } from "../../core/validate.js";
import { checkedQuery, inUse, leaseLost, listed, thisOwner } from "../common.js";
import { type PostgresPool, prepareTables, type Query, queryOn } from "./tables.js";

/** The options of `postgresStore`. */
export interface PostgresStoreOptions {
  /** The tables' names start with it. It may name a schema that exists: "jobs.harness_kit". Default: "harness_kit". */
  tablePrefix?: string;
  /** The longest outage that an owner outlasts. A dead one keeps its sprint for up to a fifth more. Default: 20000. */
  leaseMs?: number;
  /** How long a query may take, the wait for a connection included. Default: 15000. */
  timeoutMs?: number;
}

const RENEWALS_PER_LEASE = 10;
const EVENTS_PER_PAGE = 200;

const optionsSchema = z.strictObject({
  tablePrefix: z
    .string({ error: "use up to 40 small letters, digits and underscores, after a schema and a dot if need be" })
    .regex(/^([a-z_][a-z0-9_]*\.)?[a-z_][a-z0-9_]{0,39}$/)
    .default("harness_kit"),
  leaseMs: wholeNumber(100).max(86_400_000).default(20_000),
  timeoutMs: wholeNumber(1).max(86_400_000).default(15_000),
});

/** In ASCII, which a database of any encoding takes. */
function toJson(value: unknown): string {
  const escaped = (character: string) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;
  return JSON.stringify(value).replace(/[\u0080-\uffff]/g, escaped);
}

const keyOf = (id: string): string => sha256(toJson(id));

/**
 * Keeps sprints in Postgres, for many instances, in tables that it makes on first use. Each call is one statement
 * on the pool, so it works behind a pooler in transaction mode and holds no connection in between.
 */
export function postgresStore(pool: PostgresPool, options: PostgresStoreOptions = {}): SprintStore {
  parseOptions("postgresStore", implementing("query"), pool, "pool");
  const { tablePrefix, leaseMs, timeoutMs } = parseOptions("postgresStore", optionsSchema, options);
  const [sprints, events, messages] = ["sprints", "events", "messages"].map((name) => `${tablePrefix}_${name}`);
  const renewalMs = Math.ceil(leaseMs / RENEWALS_PER_LEASE);
  // An outage can begin just before one renewal and end just after another, and the lease must outlast that.
  const durationMs = leaseMs + 2 * renewalMs;
  const leaseEnd = `clock_timestamp() + interval '${durationMs} milliseconds'`;
  const isHeld = `(${sprints}.token IS NOT NULL AND ${sprints}.lease_until > clock_timestamp())`;

  const plainQuery = queryOn(pool, timeoutMs);
  let prepared: Promise<void> | undefined;
  const query: Query = async (text, values) => {
    prepared ??= prepareTables(plainQuery, tablePrefix).catch((error) => {
      prepared = undefined;
      throw error;
    });
    await prepared;
    return plainQuery(text, values);
  };

  async function owner(id: string): Promise<SprintOwner | undefined> {
    const [row] = await query<{ owner: string }>(`SELECT owner FROM ${sprints} WHERE key = $1 AND ${isHeld}`, [
      keyOf(id),
    ]);
    return row && JSON.parse(row.owner);
  }

  /** Every statement names the token, so an owner that was displaced changes nothing, whatever it believes. */
  function leaseOf(id: string, token: string): Lease {
    const ours = [keyOf(id), token];
    const lost = new AbortController();
    const renew = async (): Promise<void> => {
      const text = `UPDATE ${sprints} SET lease_until = ${leaseEnd} WHERE key = $1 AND token = $2 RETURNING 1`;
      const rows = await query(text, ours).catch(() => undefined);
      if (rows?.length !== 0) return;
      clearInterval(renewals);
      lost.abort(leaseLost(id));
    };
    const renewals = setInterval(renew, renewalMs).unref();
    return {
      durationMs,
      signal: lost.signal,
      append: async (added, { status, reason }) => {
        const [first, last] = [added[0], added.at(-1)];
        if (!first || !last) return;
        const rows = await query(
          `WITH held AS (
             UPDATE ${sprints} SET seq = $4, status = $5, reason = $6, updated_at = $7, lease_until = ${leaseEnd}
             WHERE key = $1 AND token = $2 AND seq BETWEEN $3 AND $4 RETURNING key
           ), added AS (
             INSERT INTO ${events} SELECT key, $3 + number, event
             FROM held, unnest(string_to_array($8, chr(10))) WITH ORDINALITY AS lines (event, number)
             ON CONFLICT DO NOTHING
           ) SELECT 1 FROM held`,
          [...ours, first.seq - 1, last.seq, status, reason, last.time, added.map(toJson).join("\n")],
        );
        if (rows.length === 0) throw leaseLost(id);
      },
      replace: async (kept) => {
        const rows = await query(
          `WITH held AS (
             UPDATE ${sprints} SET seq = $3, updated_at = $4 WHERE key = $1 AND token = $2 RETURNING key
           ), replaced AS (
             INSERT INTO ${events} SELECT key, number, event
             FROM held, unnest(string_to_array($5, chr(10))) WITH ORDINALITY AS lines (event, number)
             ON CONFLICT (key, seq) DO UPDATE SET event = excluded.event
           ), later AS (DELETE FROM ${events} WHERE key IN (SELECT key FROM held) AND seq > $3
           ), unread AS (DELETE FROM ${messages} WHERE key IN (SELECT key FROM held)
           ) SELECT 1 FROM held`,
          [...ours, kept.length, new Date().toISOString(), kept.map(toJson).join("\n")],
        );
        if (rows.length === 0) throw leaseLost(id);
      },
      release: async () => {
        clearInterval(renewals);
        await query(`UPDATE ${sprints} SET token = NULL, owner = NULL WHERE key = $1 AND token = $2`, ours);
      },
    };
  }

  return {
    owner,
    acquire: async (id) => {
      const token = randomUUID();
      const rows = await query(
        `INSERT INTO ${sprints} (key, id, token, owner, lease_until) VALUES ($1, $2, $3, $4, ${leaseEnd})
         ON CONFLICT (key) DO UPDATE SET token = $3, owner = $4, lease_until = ${leaseEnd} WHERE NOT ${isHeld}
         RETURNING 1`,
        [keyOf(id), toJson(id), token, toJson(thisOwner())],
      );
      if (rows.length === 0) throw inUse(id, await owner(id));
      return leaseOf(id, token);
    },
    read: async function* (id, after = 0) {
      const text = `SELECT event FROM ${events} WHERE key = $1 AND seq > $2 ORDER BY seq LIMIT ${EVENTS_PER_PAGE}`;
      for (let seq = after; ; seq += EVENTS_PER_PAGE) {
        const rows = await query<{ event: string }>(text, [keyOf(id), seq]);
        for (const { event } of rows) yield JSON.parse(event);
        if (rows.length < EVENTS_PER_PAGE) return;
      }
    },
    list: async (given) => {
      const { status, reason, prefix = "", limit, offset } = checkedQuery(given);
      const mustBeHeld = status === "running" || status === "interrupted" ? status === "running" : null;
      const rows = await query<StoredStatus & { id: string; is_held: boolean; updated_at: string }>(
        `SELECT id, status, reason, updated_at, ${isHeld} AS is_held FROM ${sprints}
         WHERE seq > 0 AND ($1::text IS NULL OR status = $1) AND ($2::text IS NULL OR reason = $2)
           AND ($3::boolean IS NULL OR ${isHeld} = $3) AND left(id, length($6::text)) = $6
         ORDER BY position LIMIT $4 OFFSET $5`,
        [mustBeHeld === null ? status : "running", reason, mustBeHeld, limit, offset, toJson(prefix).slice(0, -1)],
      );
      return rows.map((row) => listed(JSON.parse(row.id), row, row.is_held, row.updated_at));
    },
    delete: async (id) => {
      const text = `DELETE FROM ${sprints} WHERE key = $1 AND NOT ${isHeld} RETURNING seq`;
      const [deleted] = await query<{ seq: number }>(text, [keyOf(id)]);
      const holder = deleted ? undefined : await owner(id);
      if (holder) throw inUse(id, holder);
      return (deleted?.seq ?? 0) > 0;
    },
    post: async (id, message) => {
      await query(
        `INSERT INTO ${messages} (key, id, message) SELECT key, $2, $3 FROM ${sprints} WHERE key = $1
         ON CONFLICT DO NOTHING`,
        [keyOf(id), message.id, toJson(message)],
      );
    },
    messages: async (id) => {
      const text = `SELECT message FROM ${messages} WHERE key = $1 ORDER BY position`;
      return (await query<{ message: string }>(text, [keyOf(id)])).map(({ message }) => JSON.parse(message));
    },
    removeMessage: async (id, messageId) => {
      await query(`DELETE FROM ${messages} WHERE key = $1 AND id = $2`, [keyOf(id), messageId]);
    },
  };
}
