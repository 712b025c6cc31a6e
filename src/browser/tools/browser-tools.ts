import type { Locator, Page } from "playwright";
import * as z from "zod";
import { fingerprintOf } from "../../core/fingerprint.js";
import { type Tool, type Toolset, tool } from "../../core/tool.js";
import { parseOptions } from "../../core/validate.js";
import { AppFault } from "../app/app.js";
import { listed } from "../check.js";
import { describeDialog } from "../dialogs.js";
import { type AppOptions, appSchema, DEFAULT_VIEWPORT, identityOf, pixels, webUrl } from "../options.js";
import { openSession, type Session } from "../session.js";
import { capture, saveScreenshot, type Tab } from "../tab.js";
import { Driver } from "./driver.js";

const MAX_LISTED = 50;

const target = z.object({
  ref: z.string().regex(/^\w+$/).optional().describe('The element\'s ref in the latest snapshot, such as "e5".'),
  role: z.string().optional().describe('Instead of ref: its role, such as "button".'),
  name: z.string().optional().describe("Instead of ref: its accessible name, label or text, in full."),
});
const answer = z.object({
  dialog: z.enum(["accept", "dismiss"]).optional().describe("How to answer a native dialog that this action opens."),
  promptText: z.string().optional().describe("What to type into a native prompt that this action opens."),
});

function locate(page: Page, { ref, role, name }: z.infer<typeof target>): Locator {
  const exact = true;
  if (ref) return page.locator(`aria-ref=${ref}`);
  if (role) return page.getByRole(role as Parameters<Page["getByRole"]>[0], { name, exact });
  if (!name) throw new Error("Say which element: give ref, or name with or without role.");
  const labelled = page.getByLabel(name, { exact }).or(page.getByPlaceholder(name, { exact }));
  return labelled
    .or(page.getByText(name, { exact }).and(page.locator(":not(label, label *)")))
    .filter({ visible: true });
}

/** The tools over one driver. `driver` throws if the app did not start, so that every tool reports it. */
function toolList(driver: () => Driver): Tool[] {
  const act = ({ dialog, promptText }: z.infer<typeof answer>, action: (page: Page) => Promise<unknown>) =>
    driver().use(async (page, tab) => {
      const usual = tab.dialogs.answer;
      tab.dialogs.answer = dialog !== "dismiss" && promptText !== undefined ? { text: promptText } : (dialog ?? usual);
      try {
        await action(page);
        await tab.settle();
        return await driver().report(tab);
      } finally {
        tab.dialogs.answer = usual;
      }
    });

  return [
    tool({
      name: "browser_navigate",
      description: "Open or reload a page of the running app, and see its accessibility snapshot.",
      input: z.object({ url: z.string().optional().describe('A path such as "/cart". Default: the start page.') }),
      run: async ({ url }) => {
        const { app, origins, options } = driver().session;
        const address = webUrl(url ?? options.path ?? app.url, app.url);
        if (!address || origins.blocks(address.href)) {
          throw new Error(`Refused: only the app's own pages can be opened. Use a path such as "/".`);
        }
        const go = (page: Page, tab: Tab) => tab.visit(address.href, page).then(() => driver().report(tab));
        return driver().use(go, { navigates: true });
      },
    }),
    tool({
      name: "browser_click",
      description:
        "Click an element as a user would. Reports the dialogs and errors that followed, and the page after.",
      input: target.extend(answer.shape),
      run: async (input) => act(input, (page) => locate(page, input).click()),
    }),
    tool({
      name: "browser_type",
      description: "Replace the text in a field, or choose the option with this label in a drop-down list.",
      input: target.extend({
        text: z.string(),
        submit: z.boolean().optional().describe("Press Enter afterwards."),
        ...answer.shape,
      }),
      run: async (input) =>
        act(input, async (page) => {
          const field = locate(page, input);
          if (await field.evaluate((element) => element.localName === "select")) await field.selectOption(input.text);
          else await field.fill(input.text);
          if (input.submit) await field.press("Enter");
        }),
    }),
    tool({
      name: "browser_press",
      description: 'Press a key where the focus is, such as "Tab", "Escape", "ArrowDown" or "Control+z".',
      input: answer.extend({ key: z.string() }),
      run: async (input) => act(input, (page) => page.keyboard.press(input.key)),
    }),
    tool({
      name: "browser_snapshot",
      description: "Read the page as an accessibility tree, with a ref for each element.",
      input: z.object({ offset: z.number().int().min(0).optional().describe("Where to go on in a long snapshot.") }),
      run: async ({ offset }) => driver().use((_page, tab) => driver().report(tab, offset)),
    }),
    tool({
      name: "browser_screenshot",
      description: "See the page as a user does.",
      input: z.object({
        width: pixels.optional().describe("Resize the window first, such as 375 for a phone. It stays that wide."),
        fullPage: z.boolean().optional().describe("Include what lies below the window, down to 4,000 pixels."),
      }),
      run: async ({ width, fullPage }, { evidenceDir }) =>
        driver().use(async (page) => {
          const size = page.viewportSize() ?? DEFAULT_VIEWPORT;
          if (width) await page.setViewportSize({ ...size, width });
          const data = await capture(page, fullPage);
          return {
            text: `Screenshot of ${page.url()}, ${width ?? size.width}px wide.`,
            images: [{ mediaType: "image/png", data }],
            attachments: evidenceDir === undefined ? [] : [await saveScreenshot(evidenceDir, "screenshot", data)],
          };
        }),
    }),
    tool({
      name: "browser_console",
      description: "List the console errors, uncaught exceptions, failed requests and other console messages so far.",
      input: z.object({}),
      run: async () =>
        driver().use(async (_page, { console: { errors, messages } }) => {
          const others =
            messages.length > 0 ? `\nLatest other messages:\n${listed(messages.slice(-MAX_LISTED), MAX_LISTED)}` : "";
          return `${errors.length > 0 ? `Errors:\n${listed([...new Set(errors)], MAX_LISTED)}` : "No errors."}${others}`;
        }),
    }),
    tool({
      name: "browser_dialogs",
      description: "List the native alert, confirm and prompt dialogs so far, which no snapshot or screenshot shows.",
      input: z.object({}),
      run: async () =>
        driver().use(async (_page, { dialogs: { records } }) =>
          records.length > 0
            ? listed(records.slice(-MAX_LISTED).map(describeDialog), MAX_LISTED)
            : "No dialogs have opened.",
        ),
    }),
  ];
}

/**
 * A browser on the running app, for a model to drive. Opening it throws when nothing can be judged: no Chromium, or a
 * `url` that is down. An app that will not start is the work's fault, so then it opens, and every tool throws with the log.
 */
export function browserTools(options: AppOptions): Toolset {
  const app = parseOptions("browserTools", appSchema, options);
  return {
    fingerprint: fingerprintOf(["browserTools", identityOf(app)]),
    open: async (context) => {
      let session: Session | undefined;
      try {
        session = await openSession(app, context);
        const driver = new Driver(session, context.signal);
        // Only a `url` can be down through no fault of the work, and that must be known before a model is paid.
        const unlessFault = (error: unknown) => error instanceof AppFault || Promise.reject(error);
        if (app.url) await driver.use(async () => {}).catch(unlessFault);
        return { tools: toolList(() => driver), close: session.close };
      } catch (error) {
        await session?.close();
        if (!(error instanceof AppFault)) throw error;
        const refuse = () => {
          throw error;
        };
        return { tools: toolList(refuse), close: async () => {} };
      }
    },
  };
}
