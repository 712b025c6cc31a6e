import { HarnessError, messageOf } from "../../core/errors.js";

/** The part of a `Pool` from `pg` that the store uses. */
export interface PostgresPool {
  query(text: string, values?: unknown[]): Promise<{ rows: unknown[] }>;
  on?(event: "error", listener: () => void): unknown;
}

/** Runs one statement on any connection, and resolves to its rows. Throws `STORE_UNAVAILABLE`. */
export type Query = <Row = unknown>(text: string, values?: unknown[]) => Promise<Row[]>;

const guardedPools = new WeakSet<PostgresPool>();

export function queryOn(pool: PostgresPool, timeoutMs: number): Query {
  // A pool with no listener ends the process when the server drops an idle connection.
  if (!guardedPools.has(pool)) pool.on?.("error", () => {});
  guardedPools.add(pool);
  return async <Row>(text: string, values?: unknown[]) => {
    let timer: NodeJS.Timeout | undefined;
    const late = new Promise<never>((_, reject) => {
      timer = setTimeout(() => reject(new Error(`no reply came within ${timeoutMs} ms`)), timeoutMs).unref();
    });
    try {
      return (await Promise.race([pool.query(text, values), late])).rows as Row[];
    } catch (cause) {
      // Where a host has several addresses, Node gathers the refusals in an error with no message.
      const reason = messageOf((cause as AggregateError).errors?.[0] ?? cause);
      const advice = "Every stored step is safe; call again once the database works.";
      throw new HarnessError("STORE_UNAVAILABLE", `Cannot use the Postgres database: ${reason}. ${advice}`, { cause });
    } finally {
      clearTimeout(timer);
    }
  };
}

const TABLES_VERSION = 1;
const UNDEFINED_TABLE = "42P01";

/**
 * Ids, events and messages are JSON in text columns: `text` and `jsonb` refuse a NUL, and JSON escapes it. The key is
 * a hash of the id, since an index takes no long value.
 */
function creation(prefix: string): string {
  const sprint = `key text NOT NULL REFERENCES ${prefix}_sprints ON DELETE CASCADE`;
  // One query is one transaction, so the lock also holds behind a pooler in transaction mode.
  return `
    SELECT pg_advisory_xact_lock(hashtext('harness-kit tables'));
    CREATE TABLE IF NOT EXISTS ${prefix}_sprints (
      key text PRIMARY KEY,
      id text NOT NULL,
      position bigint GENERATED ALWAYS AS IDENTITY,
      seq integer NOT NULL DEFAULT 0,
      status text NOT NULL DEFAULT 'running',
      reason text,
      updated_at text,
      token text,
      owner text,
      lease_until timestamptz NOT NULL,
      UNIQUE (status, position)
    );
    CREATE TABLE IF NOT EXISTS ${prefix}_events (${sprint}, seq integer, event text NOT NULL, PRIMARY KEY (key, seq));
    CREATE TABLE IF NOT EXISTS ${prefix}_messages (
      ${sprint},
      id text,
      position bigint GENERATED ALWAYS AS IDENTITY,
      message text NOT NULL,
      PRIMARY KEY (key, id)
    );
    CREATE TABLE IF NOT EXISTS ${prefix}_version (version integer PRIMARY KEY);
    INSERT INTO ${prefix}_version VALUES (${TABLES_VERSION}) ON CONFLICT DO NOTHING;`;
}

/** Makes the tables if they are missing. It looks first, so that a role that cannot create tables can use them. */
export async function prepareTables(query: Query, prefix: string): Promise<void> {
  const version = await query<{ version: number | null }>(`SELECT max(version) AS version FROM ${prefix}_version`).then(
    ([row]) => row?.version ?? 0,
    (error) => {
      if (error.cause?.code === UNDEFINED_TABLE) return 0;
      throw error;
    },
  );
  if (version > TABLES_VERSION) {
    throw new HarnessError(
      "STATE_TOO_NEW",
      `The tables ${prefix}_* have version ${version}, and this harness-kit reads up to ${TABLES_VERSION}; upgrade harness-kit.`,
    );
  }
  if (version < TABLES_VERSION) await query(creation(prefix));
}
