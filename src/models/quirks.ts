import type { TurnReply } from "../core/model.js";
import { refusesWith } from "./failures.js";

/** Mistral's models, whoever serves them, take no user message straight after a tool's result. */
export const MISTRAL = /(mis|mix|minis|magis|devs|codes|pix)tral/i;
export const USER_AFTER_TOOL = /role '?user'? after role '?tool|roles must alternate/i;

type Send<Quirk> = (quirks: ReadonlySet<Quirk>) => Promise<TurnReply>;

/**
 * Learns how a server differs from the protocol. `refusals` has the words in which a server asks for each quirk. A
 * refused request is sent again with that quirk, which is kept once it has helped.
 */
export function learningQuirks<Quirk extends string>(
  refusals: Record<Quirk, RegExp>,
  known: readonly Quirk[],
): (send: Send<Quirk>) => Promise<TurnReply> {
  const learned = new Set(known);
  async function sendWith(quirks: ReadonlySet<Quirk>, send: Send<Quirk>): Promise<TurnReply> {
    try {
      return await send(quirks);
    } catch (thrown) {
      const untried = (Object.keys(refusals) as Quirk[]).filter((quirk) => !quirks.has(quirk));
      const quirk = untried.find((one) => refusesWith(refusals[one], thrown));
      if (!quirk) throw thrown;
      const reply = await sendWith(new Set([...quirks, quirk]), send);
      learned.add(quirk);
      return reply;
    }
  }
  return (send) => sendWith(new Set(learned), send);
}
