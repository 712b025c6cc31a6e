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
