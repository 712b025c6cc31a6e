import * as z from "zod";
import type { Criterion } from "../core/contract.js";
import { failureOf, StepError } from "../core/errors.js";
import type { Submission } from "../core/roles.js";
import { show } from "../core/validate.js";
import type { Verdict } from "../evaluators/verdict.js";
import { AppFault } from "./app/app.js";
import { type BrowserCheck, listed, type Visit } from "./check.js";
import { describeDialog } from "./dialogs.js";
import type { Session } from "./session.js";
import { capture, reasonOf, saveScreenshot, type Tab, TIMED_OUT, within } from "./tab.js";

const RESPONSE_WAIT_MS = 1500;
const verdictSchema = z.object({ status: z.enum(["pass", "fail", "error"]) });

export function isVerdict(value: unknown): value is Verdict {
  return verdictSchema.safeParse(value).success;
}

export function verdictOfThrow(thrown: unknown): Verdict {
  if (thrown instanceof AppFault) return { status: "fail", evidence: thrown.message, fix: thrown.fix };
  const { message: _, ...retry } = failureOf(thrown);
  return { status: "error", evidence: reasonOf(thrown), retry };
}

function verdictOf(result: unknown, criterion: Criterion): Verdict {
  if (result === true) return { status: "pass" };
  if (result === false || typeof result === "string") {
    const evidence = result || "The check returned false.";
    return { status: "fail", evidence, fix: `Make this true: ${criterion.description}` };
  }
  if (isVerdict(result)) return result;
  const fix = "return true, false, a message or { status }, or wrap it in flow()";
  throw new StepError(`The check's result is ${show(result)}; ${fix}.`, { retryable: false });
}

/** Runs one check within its time limit, and closes its tab. */
export async function runCheck(
  session: Session,
  tab: Tab,
  check: BrowserCheck,
  criterion: Criterion,
  { evidenceDir, signal }: Submission<unknown>,
): Promise<Verdict> {
  const { page, timeoutMs } = tab;
  const ended = new AbortController();
  const screenshots: string[] = [];
  const visit: Visit = {
    criterion,
    dialogs: tab.dialogs.records,
    answerDialogs: (answer) => {
      tab.dialogs.answer = answer;
    },
    errors: tab.console.errors,
    screenshot: async (name = "", { fullPage } = {}) => {
      const png = await capture(page, fullPage);
      screenshots.push(await saveScreenshot(evidenceDir, `${criterion.id.slice(0, 50)} ${name}`, png));
    },
    signal: ended.signal,
  };
  let loaded = false;
  let crashed = false;
  page.once("crash", () => {
    crashed = true;
  });
  const judge = async () => {
    await tab.visit(check.path ?? session.options.path);
    loaded = true;
    return verdictOf(await check.run(page, visit), criterion);
  };
  const overdue = async () => {
    const ping = (): Promise<unknown> => page.evaluate("0").catch(() => {});
    const responds = loaded && (await within(RESPONSE_WAIT_MS, ping(), signal)) !== TIMED_OUT;
    if (!responds || check.onTimeout === "fail") return tab.overdue();
    return new StepError(`The check did not finish within ${timeoutMs} ms, though the page responds. Raise timeoutMs.`);
  };

  try {
    const outcome = await within(timeoutMs, judge().catch(verdictOfThrow), signal);
    const verdict = outcome === TIMED_OUT ? verdictOfThrow(await overdue()) : outcome;
    if (crashed || !session.chromium.isConnected())
      throw new StepError("Chromium crashed or was closed during the check.");
    // No screenshot can be taken of a page that is stuck or closed, and the verdict stands without one.
    if (outcome !== TIMED_OUT && verdict.status !== "pass" && screenshots.length === 0) {
      await visit.screenshot().catch(() => {});
    }
    const dialogs = visit.dialogs.length > 0 && `Dialogs:\n${listed(visit.dialogs.map(describeDialog))}`;
    const evidence = [verdict.evidence, dialogs].filter(Boolean).join("\n");
    const attachments = [...screenshots, ...(verdict.attachments ?? [])];
    return { ...verdict, ...(evidence && { evidence }), ...(attachments.length > 0 && { attachments }) };
  } finally {
    ended.abort();
    await tab.close();
  }
}
