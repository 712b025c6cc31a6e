import PQueue from "p-queue";
import type { Page } from "playwright";
import { clip } from "../../core/text.js";
import { leadsToNotes } from "../../workspace/project-notes.js";
import { listed } from "../check.js";
import { describeDialog } from "../dialogs.js";
import type { Session } from "../session.js";
import { reasonOf, Tab, TIMED_OUT, within } from "../tab.js";

const SNAPSHOT_PAGE_LENGTH = 12_000;

/** An app that serves its own folder would hand a judge the generator's reasoning. */
function isNotes({ pathname }: URL): boolean {
  const decoded = pathname.replace(/%([0-7][\da-f])/gi, (_, hex) => String.fromCharCode(Number.parseInt(hex, 16)));
  const path = new URL(`http://app/${decoded}`).pathname.replace(/\/+/g, "/");
  return leadsToNotes(path) || /\/\.git\//i.test(path);
}

/** One tab that lasts across a model's tool calls, which run one at a time and each within the time limit. */
export class Driver {
  readonly session: Session;
  readonly #signal: AbortSignal;
  #tab: Tab | undefined;
  readonly #queue = new PQueue({ concurrency: 1 });
  #told = { dialogs: 0, errors: 0 };

  constructor(session: Session, signal: AbortSignal) {
    this.session = session;
    this.#signal = signal;
  }

  /** `action` gets the newest page, so a popup takes over until it closes. With `navigates`, a fresh tab stays empty. */
  use<T>(action: (page: Page, tab: Tab) => Promise<T>, { navigates = false } = {}): Promise<T> {
    return this.#queue.add(() => this.#run(action, navigates));
  }

  /** Where the browser is, what happened since the last report, and what the page holds. */
  async report(tab: Tab, offset = 0): Promise<string> {
    const page = tab.context.pages().at(-1) ?? tab.page;
    await page.waitForLoadState();
    const snapshot = await page.ariaSnapshot({ mode: "ai", timeout: 0 });
    const end = offset + SNAPSHOT_PAGE_LENGTH;
    const dialogs = tab.dialogs.records.slice(this.#told.dialogs).map(describeDialog);
    const errors = tab.console.errors.slice(this.#told.errors);
    this.#told = { dialogs: tab.dialogs.records.length, errors: tab.console.errors.length };
    return [
      `Page: ${clip(page.url(), 500)} ${JSON.stringify(clip(await page.title(), 200))}`,
      dialogs.length > 0 && `New dialogs:\n${listed(dialogs)}`,
      errors.length > 0 && `New errors:\n${listed(errors)}`,
      // The text goes through bytes, so that a cut cannot leave half a character.
      `Snapshot:\n${Buffer.from(snapshot.slice(offset, end)).toString() || "(empty)"}`,
      snapshot.length > end && `[The snapshot goes on: call browser_snapshot with offset ${end}.]`,
    ]
      .filter(Boolean)
      .join("\n");
  }

  async #run<T>(action: (page: Page, tab: Tab) => Promise<T>, navigates: boolean): Promise<T> {
    this.#signal.throwIfAborted();
    const { options } = this.session;
    const isFresh = this.#tab === undefined;
    const tab = this.#tab ?? (await this.#openTab());
    const act = async () => {
      if (isFresh && !navigates) await tab.visit(options.path);
      return action(tab.context.pages().at(-1) ?? tab.page, tab);
    };
    const result = await within(tab.timeoutMs, act(), this.#signal).catch((error: Error) => {
      this.#signal.throwIfAborted();
      throw Object.assign(error, { message: reasonOf(error) });
    });
    if (result !== TIMED_OUT) return result;
    // A stuck page never recovers, so the next call starts over.
    const overdue = tab.overdue();
    this.#tab = undefined;
    await tab.close();
    overdue.message += " The tab was closed; the next call opens a fresh one.";
    throw overdue;
  }

  async #openTab(): Promise<Tab> {
    const tab = await Tab.open(this.session);
    if (!this.session.options.static) await tab.context.route(isNotes, (route) => route.abort("accessdenied"));
    this.#told = { dialogs: 0, errors: 0 };
    this.#tab = tab;
    return tab;
  }
}
