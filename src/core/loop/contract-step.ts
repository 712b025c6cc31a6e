import * as z from "zod";
import { SprintContract } from "../contract.js";
import { firstHandoff } from "../handoff.js";
import type { Ending, EventBody } from "../journal/events.js";
import { copyData, throughJson } from "../json.js";
import { storeSources } from "../sources.js";
import { parseOptions } from "../validate.js";
import { assertCovered } from "../verdict.js";
import type { Run } from "./run.js";
import { withHooks } from "./run.js";
import { runStep } from "./step.js";

const messageSchema = z.strictObject({ from: z.string(), text: z.string(), data: z.unknown().optional() });

export async function settleContract(run: Run): Promise<Ending | undefined> {
  const { session, settings } = run;
  const { contract: given } = settings;
  const eventFor = (contract: SprintContract): EventBody => ({
    type: "contract-set",
    contract,
    handoff: firstHandoff(contract, copyData(settings.handoff, run.scrub)),
    ...(settings.sources && { sources: storeSources(settings.sources) }),
  });
  if (typeof given !== "function") {
    // It cost nothing, so it can wait for the next sync.
    session.append(eventFor(given));
    return undefined;
  }

  return runStep(run, "contract", 0, async (scope) => {
    const contract = await scope.call(() =>
      withHooks(
        settings.hooks?.map((one) => one.contract),
        given,
      )({
        signal: scope.signal,
        recordUsage: scope.recordUsage,
        retryRequest: scope.retryRequest,
        exchange: copyData(session.state.exchange),
        save: (saved) =>
          scope.commit(() => {
            const message = copyData(throughJson("message", parseOptions("save", messageSchema, saved)), run.scrub);
            return { type: "contract-message", message: { ...message, text: run.redact(message.text) } };
          }),
      }),
    );
    const valid = parseOptions("runSprint", SprintContract, contract, "contract()");
    await session.commit(eventFor(valid));
    assertCovered("runSprint", settings.evaluator, valid.criteria, settings.otherCriteria);
  });
}
