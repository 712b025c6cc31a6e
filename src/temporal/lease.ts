import type { Context } from "@temporalio/activity";

const BEATS_PER_TIMEOUT = 4;

/** This attempt of the activity is no longer the one that Temporal counts on, or cannot show that it is. */
export class LeaseLost extends Error {}

export function startHeartbeat(context: Context): () => void {
  const timer = setInterval(() => context.heartbeat(), timeoutOf(context) / BEATS_PER_TIMEOUT);
  return () => clearInterval(timer);
}

const timeoutOf = ({ info }: Context): number => info.heartbeatTimeoutMs as number;

/**
 * Calls `lock`, which must take the work directory without delay, only while no later attempt can exist.
 * The server takes a heartbeat from the current attempt alone, and starts no other for a timeout after it. The
 * SDK's own heartbeat will not do: it is sent in the background, and a refusal arrives too late.
 */
export async function whileCurrent<T>(context: Context, lock: () => Promise<T>): Promise<T> {
  const [sentAt, sentAtByClock] = [performance.now(), Date.now()];
  try {
    await context.client.activity.heartbeat(context.info.taskToken);
  } catch (cause) {
    throw new LeaseLost("Temporal did not confirm this attempt.", { cause });
  }
  // Both clocks: one can be set back, and the other stands still while a machine is suspended.
  const ageMs = Math.max(performance.now() - sentAt, Date.now() - sentAtByClock);
  if (ageMs > timeoutOf(context) / 2) throw new LeaseLost("Temporal's confirmation of this attempt came too late.");
  return lock();
}
