import * as z from "zod";
import type { Criterion } from "../core/contract.js";
import { fingerprintOf, hashOfCode } from "../core/fingerprint.js";
import type { Evaluator, ReviewItem } from "../core/roles.js";
import { parseOptions } from "../core/validate.js";
import { hashNamedFiles } from "../system/process/named-files.js";
import type { BrowserCheck, CheckFunction } from "./check.js";
import { accessible } from "./checks/accessible.js";
import { contrast } from "./checks/contrast.js";
import { flow } from "./checks/flow.js";
import { noConsoleErrors } from "./checks/no-console-errors.js";
import { noOverflow } from "./checks/no-overflow.js";
import { type AppOptions, appSchema, identityOf, longForm } from "./options.js";
import { runCheck, verdictOfThrow } from "./run-check.js";
import { openSession, type Session } from "./session.js";
import { Tab } from "./tab.js";

type AnyCheck = BrowserCheck | CheckFunction;

/** Give `checks`, `check` or both. */
export interface BrowserOptions extends AppOptions {
  /** By criterion id, or a function that chooses. Only criteria that get a check are covered. */
  checks?: Readonly<Record<string, AnyCheck>> | ((criterion: Criterion) => AnyCheck | undefined);
  /** For every criterion that `checks` leaves out. Default: none. */
  check?: AnyCheck;
}

const FACTORIES = [accessible, contrast, flow, noConsoleErrors, noOverflow];
const anyCheck = z
  .custom<AnyCheck>(
    (value) => typeof value === "function" || typeof (value as BrowserCheck | undefined)?.run === "function",
    { error: "use a check such as contrast(), a function, or an object with run" },
  )
  .superRefine((value, context) => {
    const uncalled = FACTORIES.find((factory) => factory === (value as unknown));
    if (uncalled) context.addIssue({ code: "custom", message: `call it: ${uncalled.name}()` });
  });
const checkTable = z.record(z.string(), anyCheck, { error: "use { [criterionId]: check }, or a function" });
const schema = appSchema.safeExtend({ checks: z.unknown().optional(), check: anyCheck.optional() });

function identityOfCheck(check: AnyCheck | undefined): unknown {
  if (typeof check !== "object") return undefined;
  const { fingerprint, path, viewport, dialogs } = check;
  return { fingerprint, path, viewport, dialogs };
}

function codeOf(check: AnyCheck | undefined): unknown {
  if (typeof check !== "object") return check;
  return [identityOfCheck(check), check.version, check.run, check.timeoutMs, check.onTimeout];
}

/**
 * Judges a web app in real Chromium: one launch for the review, and a fresh context for each check, one at a time.
 * An app that will not start or load is `fail`; no Chromium, or a `url` that is down, is `error`. Throws
 * `INVALID_OPTIONS` at once for bad options.
 */
export function browser<Output = unknown>(options: BrowserOptions): Evaluator<Output> {
  const { check: fallback, checks: _, ...app } = parseOptions("browser", schema, options);
  const { checks } = options;
  if (typeof checks !== "function" && (checks !== undefined || !fallback)) {
    const hasOne = (table: object) => fallback !== undefined || Object.keys(table).length > 0;
    parseOptions("browser", checkTable.refine(hasOne, { error: "give at least one check" }), checks, "checks");
  }
  const table = new Map(typeof checks === "object" ? Object.entries(checks) : []);
  const checkFor = (criterion: Criterion) =>
    (typeof checks === "function" ? checks(criterion) : table.get(criterion.id)) ?? fallback;
  const identities = Object.fromEntries([...table].map(([id, check]) => [id, identityOfCheck(check)]));

  return {
    fingerprint: fingerprintOf(["browser", identityOf(app), identities, identityOfCheck(fallback)]),
    version: ({ outputDir }) => {
      const scripts = app.start && hashNamedFiles(longForm(app.start), outputDir);
      const code = [typeof checks === "function" && checks, [...table].map(([id, check]) => [id, codeOf(check)])];
      return hashOfCode({ ...app, url: undefined }, identityOf(app), scripts, code, codeOf(fallback));
    },
    needsDirectory: true,
    covers: (criterion) => checkFor(criterion) !== undefined,
    evaluate: async (submission) => {
      const { criteria, signal } = submission;
      const items: ReviewItem[] = [];
      let opening: Promise<Session> | undefined;
      const prepare = (criterion: Criterion) => {
        const open = async () => {
          const given = parseOptions("browser", anyCheck, checkFor(criterion), `the check for "${criterion.id}"`);
          const check: BrowserCheck = typeof given === "function" ? { run: given } : given;
          opening ??= openSession(app, submission);
          const session = await opening;
          const tab = await Tab.open(session, check);
          return () => runCheck(session, tab, check, criterion, submission);
        };
        return open().catch((thrown) => () => Promise.reject(thrown));
      };
      try {
        let next: ReturnType<typeof prepare> | undefined;
        for (const [index, criterion] of criteria.entries()) {
          const run = await (next ?? prepare(criterion));
          // Opening a context is most of a quick check's time, so the next one opens while this one runs.
          const following = criteria[index + 1];
          next = following && prepare(following);
          const verdict = await run().catch(verdictOfThrow);
          signal.throwIfAborted();
          items.push({ ...verdict, criterionId: criterion.id });
        }
        return items;
      } finally {
        await (await opening?.catch(() => undefined))?.close();
      }
    },
  };
}
