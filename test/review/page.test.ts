import { writeFileSync } from "node:fs";
import { request } from "node:http";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { AxeBuilder } from "@axe-core/playwright";
import { answerSprint, check, readSprint, runBatch, runSprint } from "harness-kit";
import { grounded } from "harness-kit/evaluators";
import { readStatus, writeReport } from "harness-kit/observe";
import { serveReview } from "harness-kit/review";
import { type Browser, chromium } from "playwright";
import { PNG } from "pngjs";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { gate } from "../batch/support.js";
import { brokenBeforeAnyAttempt, eventfulSprint, smallProject } from "../observe/support.js";
import { chromiumPath, hasChromium } from "../support/chromium.js";
import { tempDir } from "../support/temp.js";
import { callBatch, itemsById, reportOf } from "./calls.js";

async function served(dir) {
  const server = await serveReview(dir, { port: 0, by: "Ana", runCommand: "harness-kit batch calls" });
  onTestFinished(server.close);
  return server.url;
}

async function servedBatch(size, options) {
  const root = tempDir();
  await callBatch(root, size, options);
  return { root, url: await served(root), recordOf: async (id) => (await itemsById(root))[id].record };
}

const statusOf = (url, options = {}, body = undefined) =>
  new Promise((resolve) => request(url, options, (reply) => resolve(reply.resume().statusCode)).end(body));

test("it needs the token, its own host and origin, and takes one answer to what was seen", async () => {
  const { url, recordOf } = await servedBatch(1, { isWrong: () => true });
  const { origin, search, hostname } = new URL(url);
  const [, key, seq] = /id="item" data-key="(\w+)" data-seq="(\d+)"/.exec(await (await fetch(url)).text());
  const answer = (action, headers = {}, token = search) =>
    statusOf(
      `${origin}/answer${token}`,
      { method: "POST", headers },
      JSON.stringify({ key, seq: Number(seq), action }),
    );
  expect(hostname).toBe("127.0.0.1");
  expect(await statusOf(origin)).toBe(403);
  expect(await statusOf(`${origin}/screen?token=other`)).toBe(403);
  expect(await statusOf(url, { headers: { host: "reviews.example" } })).toBe(403);
  expect(await answer("accept", { origin: "http://reviews.example" })).toBe(403);
  expect(await answer("accept", {}, "")).toBe(403);
  expect(await answer("publish")).toBe(400);
  expect((await recordOf("call-0")).answer).toBeUndefined();
  expect((await Promise.all([answer("accept"), answer("reject")])).sort()).toEqual([200, 409]);
});

test("the page lists a batch in the order of its input, and goes on from the item that was answered", async () => {
  const { root, url } = await servedBatch(3, { isWrong: () => true, id: (n) => "cab"[n] });
  const pageFor = async (query = "") => (await fetch(url + query)).text();
  const rowsIn = (page) => [...page.matchAll(/<li id="row-(\w+)">.*?<strong dir="auto">(\w)</g)];
  await expect.poll(async () => rowsIn(await pageFor()).map(([, , id]) => id)).toEqual(["c", "a", "b"]);
  const [, key] = rowsIn(await pageFor())[1];
  await answerSprint((await itemsById(root)).a.workDir, { decision: "reject" });
  await pageFor(`&item=${key}`);
  expect(await pageFor(`&after=${key}`)).toContain(">b</h2>");
});

test("a project's page shows each sprint's files, and offers no answer that the project would not follow", async () => {
  const { dir } = await smallProject(tempDir(), { onExhausted: "ask" });
  const url = await served(dir);
  const pageFor = async (query) => (await fetch(`${url}&${query}`)).text();
  const actionsIn = (page) => [...page.matchAll(/ id="do-(\w+)"/g)].map(([, action]) => action);
  await expect.poll(async () => actionsIn(await pageFor("view=waiting"))).toEqual(["accept", "retry", "reject"]);
  const passed = await pageFor("view=all&q=add+a+book&status=passed");
  expect(passed).toContain("<ins>+Add a book</ins>");
  expect(passed.split("<script>")[0]).not.toContain("The output is empty");
  expect(actionsIn(passed)).toEqual([]);
  const overview = await pageFor("view=overview");
  for (const words of [">Search by title</strong>", "feature 2: 2 attempts", "Features: 2 passed, 1 waiting", "2 of 3"])
    expect(overview).toContain(words);
});

describe.skipIf(!hasChromium)("in Chromium", () => {
  let browser: Browser;
  beforeAll(async () => {
    browser = await chromium.launch({ executablePath: chromiumPath });
  });
  afterAll(() => browser.close());

  async function open(url, options = {}) {
    const context = await browser.newContext(options);
    const page = await context.newPage();
    const problems = [];
    page.on("pageerror", (error) => problems.push(error.message));
    page.on("request", (one) => one.url().startsWith(new URL(url).origin) || problems.push(one.url()));
    onTestFinished(async () => {
      await context.close();
      expect(problems).toEqual([]);
    });
    page.setDefaultTimeout(20_000);
    await page.goto(url);
    const sees = (selector, text) => page.locator(selector).filter({ hasText: text }).first().waitFor();
    const press = async (...keys) => {
      for (const key of keys) await page.keyboard.press(key);
    };
    return { page, sees, press };
  }

  test("a pass that needs approval shows its values in the source, and the key confirms it or takes an edit", async () => {
    const root = tempDir();
    await runBatch(["one", "two"], {
      root,
      id: String,
      concurrency: 1,
      sprint: () => ({
        contract: { objective: "Read the bill", criteria: [{ id: "a", description: "It is right" }] },
        sources: { bill: `<b>ﬁrst</b> 1.234,55 €\n${"and more\n".repeat(30_000)}Summe 1.234,50 €` },
        generator: { generate: async () => ({ output: { total: 1234.5 } }) },
        evaluator: grounded(),
        approval: true,
      }),
    });
    const { page, sees, press } = await open(await served(root));
    await sees("h2", "one");
    await sees("[aria-label=Task]", "<b>ﬁrst</b>");
    expect(await page.locator("[aria-label=Task] mark[title=total]").allTextContents()).toEqual(["1.234,50 €"]);
    await press("a", "Enter");
    await sees("h2", "two");
    await press("e", "Control+a");
    await page.keyboard.type("7");
    await press("Escape", "a", "Enter");
    await sees("#notice", "Accepted the edited");
    const { one, two } = await itemsById(root);
    expect([one.status, two.status, two.record.output]).toEqual(["passed", "accepted", { total: 7 }]);
  });

  test("a reviewer works through the queue by keyboard, and an edit outlasts an update and a reload", async () => {
    const { root, url, recordOf } = await servedBatch(4, { isWrong: () => true });
    const { page, sees, press } = await open(url);
    await sees("h2", "call-0");
    expect(await page.locator("[aria-label=Task] mark.warn").textContent()).toBe("refund 20 euros\ntoday");
    expect(await page.locator("[aria-label=Output] mark.warn").textContent()).toBe("999 euros");

    await press("e", "Control+a");
    await page.keyboard.type("Half");
    await callBatch(root, 5, { isWrong: (n) => n < 4 });
    await sees("#standing", "1 passed");
    await page.keyboard.type(" typed");
    await page.reload();
    expect(await page.inputValue("[name=output]")).toBe("Half typed");
    await press("a", "Enter");
    await sees("h2", "call-1");

    await press("e");
    await page.fill("[name=output]", reportOf(1));
    await press("Escape", "v", "Enter");
    await sees("h2", "call-2");
    await press("n");
    await page.keyboard.type("Read the refund again");
    await press("Escape", "t", "Enter");
    await sees("h2", "call-3");
    await page.getByLabel("The verdict on amount is right").click();
    await press("r", "Enter");
    await sees("main", "Nothing is waiting");

    expect(await recordOf("call-0")).toMatchObject({ status: "accepted", output: "Half typed", editedBy: "Ana" });
    expect((await recordOf("call-2")).answer).toMatchObject({ decision: "retry", note: "Read the refund again" });
    expect((await recordOf("call-3")).answer).toMatchObject({ decision: "reject", marks: { amount: "right" } });
    await callBatch(root, 2);
    expect(await recordOf("call-1")).toMatchObject({ status: "passed", output: reportOf(1), editedBy: "Ana" });

    await press("/");
    await page.keyboard.type("ORDER 7004");
    await sees("h2", "call-4");
    await page.fill("[name=q]", "");
    await page.selectOption("[name=status]", "failed");
    await sees("h2", "call-3");
  });

  test("two reviewers are given different items, and one who is overtaken keeps their text", async () => {
    const { root, url, recordOf } = await servedBatch(2, { isWrong: () => true });
    const { page, sees, press } = await open(url);
    await press("e");
    await page.fill("[name=output]", "Mine");
    await page.waitForResponse(/\/screen/);
    expect(await (await fetch(url)).text()).toContain(">call-1</h2>");

    await page.route(/\/screen/, (route) => route.abort());
    await answerSprint((await itemsById(root))["call-0"].workDir, { decision: "reject", by: "Bo" });
    const reply = page.waitForResponse(/\/answer/);
    await press("Escape", "a", "Enter");
    expect(await (await reply).text()).toContain("not recorded, because the item has moved on. Bo rejected");
    await page.unrouteAll();
    await sees(".when-stale", "Your text is kept");
    expect(await page.inputValue("[name=output]")).toBe("Mine");
    expect(await recordOf("call-0")).toMatchObject({ status: "failed", answer: { by: "Bo" } });
  });

  test("whatever another reviewer does, typing stays in its field and decides nothing", async () => {
    const { url, recordOf } = await servedBatch(2, { isWrong: () => true });
    const ana = await open(url);
    await ana.press("e", "Control+a");
    await ana.page.keyboard.type("No notic.");
    await ana.press("ArrowLeft");
    await ana.page.evaluate("addEventListener('focusout', () => { window.blurs = (window.blurs ?? 0) + 1 })");
    const bo = await open(url);
    await bo.sees("h2", "call-1");
    await bo.press("r", "Enter");
    await ana.sees("#taken", "Someone else");
    await ana.page.keyboard.type("e was given");
    expect(await ana.page.inputValue("[name=output]")).toBe("No notice was given.");
    expect(await ana.page.evaluate("window.blurs")).toBeUndefined();

    await ana.press("Escape", "a", "Space", "n");
    await ana.page.keyboard.type("Half a ");
    await bo.sees("h2", "call-0");
    await bo.press("r", "Enter");
    await ana.sees(".callout", "rejected the work");
    await ana.page.keyboard.type("joke, try it ");
    expect(await ana.page.inputValue("[name=note]")).toBe("Half a joke, try it ");
    expect(await ana.page.locator("[name=note]").isVisible()).toBe(true);
    expect(await recordOf("call-0")).toMatchObject({ status: "failed", answer: { decision: "reject" } });

    await bo.sees("main", "Nothing is waiting");
    await bo.press("z", "Enter");
    await bo.sees(".callout", "took back an answer");
    await ana.sees("button", "Have my version judged");
    await ana.press("Escape", "v", "Enter");
    await bo.sees("[aria-label=Verdicts]", "not yet judged");
    await bo.sees(".callout", "To run it: harness-kit batch calls");
    await bo.press("u", "Enter");
    await bo.sees("[aria-label=Verdicts]", "999 euros");
    expect(await recordOf("call-0")).toMatchObject({ reason: "needs-human", output: reportOf(0, 999) });
  });

  test("a person chooses an attempt, fills its null fields by the schema's types, and sees a whole screenshot", async () => {
    const workDir = tempDir();
    const orNull = (schema) => ({ anyOf: [schema, { type: "null" }] });
    const properties = { days: orNull({ $ref: "#/$defs/days" }), code: { type: ["string", "null"] } };
    await runSprint({
      workDir,
      contract: { objective: "Read", criteria: [{ id: "a", description: "It is right" }] },
      generator: {
        outputShape: { json: { type: "object", properties, $defs: { days: { type: "integer" } } } },
        generate: async ({ attempt }) => ({ output: { attempt, days: null, code: null, other: null } }),
      },
      evaluator: {
        evaluate: async ({ evidenceDir, output }) => {
          writeFileSync(join(evidenceDir, "wide.png"), PNG.sync.write(new PNG({ width: 1280, height: 200 })));
          const askPerson = output.attempt === 2 || undefined;
          return [{ criterionId: "a", status: "fail", evidence: "Unsure.", attachments: ["wide.png"], askPerson }];
        },
      },
    });
    const { page, sees, press } = await open(await served(workDir));
    await sees("[aria-label=Verdicts]", "The review leaves this to you");
    const shot = page.locator(".pane img");
    await shot.click();
    expect(await shot.boundingBox()).toMatchObject({ x: 0, width: 1280 });
    await shot.click();
    expect(await page.innerText("#do-accept")).toContain("Accept attempt 2");
    await page.locator(".attempts a").first().click();
    await sees("#do-accept", "attempt 1");
    await press("e");
    for (const name of ["days", "code", "other"]) await page.locator(`[data-path*=${name}]`).pressSequentially("30");
    await press("Escape", "a", "Enter");
    await sees("#notice", "Accepted");
    const output = { attempt: 1, days: 30, code: "30", other: 30 };
    expect(await readSprint(workDir)).toMatchObject({ bestAttempt: 1, output });
  });

  test("a report's cost chart draws each attempt's priced usage to scale", async () => {
    const [{ workDir }, out] = [await eventfulSprint(tempDir()), join(tempDir(), "report.html")];
    await writeReport(workDir, { out });
    const page = await browser.newPage();
    onTestFinished(() => page.close());
    await page.goto(pathToFileURL(out).href);
    const chart = page.locator(".chart", { hasText: "Cost per attempt" });
    expect(await chart.locator(".y span").allTextContents()).toEqual(["$0.80", "$0.40", "$0.00"]);
    const { height } = await chart.locator("svg").boundingBox();
    const bars = await chart.locator("rect").evaluateAll((all) => all.map((bar) => bar.getBBox().height));
    expect(bars.map((bar) => Math.round((bar / height) * 80))).toEqual([62, 35, 21, 14, 14, 14]);
  });

  test("verdicts on a newer attempt can be marked while an older edit is kept", async () => {
    const workDir = tempDir();
    const options = {
      workDir,
      contract: { objective: "Write", criteria: [{ id: "a", description: "It is good" }] },
      generator: { generate: async () => ({ output: "Draft" }) },
      evaluator: check(() => false),
      limits: { maxAttempts: 1 },
      onExhausted: "ask",
    };
    await runSprint(options);
    const { page, sees, press } = await open(await served(workDir));
    await press("e");
    await page.fill("[name=output]", "Mine");
    await answerSprint(workDir, { decision: "edit", output: "Another's" });
    await runSprint(options);
    await sees("#item .title", "Attempt 2 of 2");
    await sees("button", "Accept");
    await page.getByLabel("The verdict on a is wrong").click();
    await press("a", "Enter");
    await sees("#notice", "Accepted the edited version of");
    expect(await readSprint(workDir)).toMatchObject({ output: "Mine", answer: { marks: { a: "wrong" } } });
  });

  test("spot checks deal out passes, and the marks give the false-pass rate", async () => {
    const { root, url } = await servedBatch(10);
    const { page, sees, press } = await open(`${url}&view=sample`);
    for (const checked of [1, 2]) {
      await sees("button", "The pass is right");
      await press("a", "Enter");
      await sees("#rate", `We checked ${checked} of 8 passes, and found 0 wrong`);
    }
    await page.getByLabel("The verdict on amount is wrong").click();
    await press("a", "Enter");
    await sees("#notice", "so the pass is wrong too");
    await press("r", "Enter");
    await sees("#rate", "found 1 wrong (33.3%). With 95% confidence, between 6.1% and 79.3%");
    expect(await readStatus(root)).toMatchObject({ counts: { passed: 7 }, spotChecks: { checked: 3, wrong: 1 } });
  });

  test("data is edited field by field on a phone, markup stays text, and axe finds nothing", async () => {
    const markup = `</textarea><img src=x onerror="throw 1">\u202e${"w".repeat(200)}`;
    const shape = (summary) => ({ summary, refund: { euros: 999, paid: false }, tags: [markup] });
    const { url, recordOf } = await servedBatch(1, { isWrong: () => true, shape, id: () => markup });
    const { page, sees } = await open(url, { viewport: { width: 360, height: 700 } });
    const expectSound = async () => {
      expect((await new AxeBuilder({ page }).analyze()).violations).toEqual([]);
      expect(await page.evaluate("[document.documentElement.scrollWidth, document.images.length]")).toEqual([360, 0]);
    };
    await expectSound();
    await page.emulateMedia({ colorScheme: "dark" });
    await page.getByRole("button", { name: "Edit", exact: true }).click();
    // An emptied number must neither come back nor let the old one be accepted.
    await page.getByLabel("refund › euros").fill("");
    await page.getByRole("button", { name: "Accept my version" }).click();
    await page.getByLabel("refund › paid").check();
    expect(await page.getByLabel("refund › euros").inputValue()).toBe("");
    await page.getByLabel("refund › euros").fill("20");
    await expectSound();
    await page.getByRole("button", { name: "Accept my version" }).click();
    await sees("main", "Nothing is waiting");
    expect((await recordOf(markup)).output).toEqual({ ...shape(reportOf(0, 999)), refund: { euros: 20, paid: true } });
  });

  test("where a step broke before any attempt, a person writes the output and accepts it", async () => {
    const workDir = tempDir();
    await runSprint({ ...brokenBeforeAnyAttempt(), workDir });
    const { page, sees, press } = await open(await served(workDir));
    await sees(".callout", "No reply fits the schema.");
    expect(await page.locator("[data-do=accept]").isVisible()).toBe(false);
    await press("e");
    await page.locator("[name=output]").fill('{ "sum": 12 }');
    await page.locator("[data-do=accept]").click();
    await sees("#notice", "does not fit");
    await page.locator("[name=output]").fill('{ "total": 12 }');
    await page.locator("[data-do=accept]").click();
    await sees("#notice", "Accepted the edited version");
    expect(await readSprint(workDir)).toMatchObject({ status: "accepted", output: { total: 12 }, editedBy: "Ana" });
  });

  test("a running sprint is followed live, and takes a note", async () => {
    const [workDir, began, noted] = [tempDir(), gate(), gate()];
    const generate = async ({ guidance = "A first draft" }) => {
      began.open();
      await noted.opened;
      return { output: guidance };
    };
    const contract = { objective: "Write", criteria: [{ id: "a", description: "It is in euros" }] };
    const running = runSprint({
      workDir,
      contract,
      generator: { generate },
      evaluator: check((text) => /euros/.test(text)),
    });
    await began.opened;
    const { page, sees } = await open(await served(workDir));
    await page.fill("[name=note]", "Use euros");
    await page.getByRole("button", { name: "Send the note" }).click();
    await sees("#notice", "Sent the note");
    noted.open();
    await running;
    await sees("[aria-label=Output]", "Use euros");
    expect((await readSprint(workDir)).status).toBe("passed");
  });
});
