import type { Page } from "playwright";
import { hashOfCode } from "../../core/fingerprint.js";
import { aFunction, parseOptions } from "../../core/validate.js";
import { type BrowserCheck, type CheckOptions, type CheckResult, defineCheck, listed, type Visit } from "../check.js";
import { isVerdict } from "../run-check.js";
import { reasonOf } from "../tab.js";

/**
 * A user's journey from the loaded page. It passes when `journey` ends, and fails when that throws or returns a
 * message, `false`, `null` or 0. It can also return another check's verdict. Throw a `StepError` to say that it could
 * not be judged.
 */
export function flow(journey: (page: Page, visit: Visit) => unknown, options: CheckOptions = {}): BrowserCheck {
  parseOptions("flow", aFunction(), journey, "journey");
  const check = defineCheck("flow", {}, options, () => async (page, visit): Promise<CheckResult> => {
    let result: unknown;
    try {
      result = await journey(page, visit);
    } catch (thrown) {
      if (/^(Step|Harness)Error$/.test((thrown as Error | undefined)?.name ?? "")) throw thrown;
      result = reasonOf(thrown);
    }
    if (isVerdict(result)) return result;
    await visit.screenshot().catch(() => {});
    // Null or 0 is what a look-up or a count gives when it finds nothing.
    if (result === undefined || (result && typeof result !== "string"))
      return { status: "pass", evidence: "The journey ran to its end." };
    const where = URL.canParse(page.url()) ? new URL(page.url()).pathname : page.url();
    const errors = visit.errors.length > 0 ? `\nThe console shows:\n${listed(visit.errors)}` : "";
    return {
      status: "fail",
      evidence: `The journey stopped at ${where}: ${result || `it returned ${JSON.stringify(result)}.`}${errors}`,
      fix: `Make this work in the browser: ${visit.criterion.description}`,
    };
  });
  return { ...check, version: hashOfCode(journey), onTimeout: "fail" };
}
