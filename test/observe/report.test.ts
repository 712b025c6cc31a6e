import { execFileSync } from "node:child_process";
import { mkdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { AxeBuilder } from "@axe-core/playwright";
import { answerSprint, check, purgeSprint, readBatch, runSprint } from "harness-kit";
import { accessible, browser, flow, noConsoleErrors, noOverflow } from "harness-kit/browser";
import { writeReport } from "harness-kit/observe";
import { runProject } from "harness-kit/project";
import { runEvaluator } from "harness-kit/testing";
import { describe, expect, test } from "vitest";
import { callBatch, itemsById } from "../review/calls.js";
import { hasChromium } from "../support/chromium.js";
import { tempDir } from "../support/temp.js";
import { contentsOf, driftingBatch, eventfulSprint, picture, smallProject } from "./support.js";

const MARKUP = `</pre></title><script>alert(1)</script><img src="x" onerror='alert(2)'>\u202e${"w".repeat(300)}`;
const WCAG = ["wcag2a", "wcag2aa", "wcag21a", "wcag21aa", "wcag22aa"];
const ONE = { objective: "Try", criteria: [{ id: "a", description: "a" }] };

async function reportOn(dir) {
  const out = join(tempDir(), "report.html");
  await writeReport(dir, { out });
  return readFileSync(out, "utf8");
}

const wordsOf = (page) =>
  page
    .replace(/<style>.*<\/style>/s, "")
    .replace(/<[^>]+>/g, " ")
    .replace(/\s+/g, " ");

async function sprintWith({ generate = async () => ({ output: "Done" }), evaluate, ...more }) {
  const evaluator = evaluate ? { evaluate } : check(() => false);
  const options = { workDir: tempDir(), contract: ONE, limits: { maxAttempts: 2 }, ...more };
  return (await runSprint({ ...options, generator: { generate }, evaluator })).workDir;
}

async function sprintFullOfMarkup() {
  const workDir = await sprintWith({
    contract: { objective: MARKUP, criteria: [{ id: MARKUP, description: MARKUP }], constraints: [MARKUP] },
    onExhausted: "ask",
    generate: async ({ attempt, outputDir, note, checkpoint, recordReset }) => {
      note(MARKUP);
      await checkpoint({ completed: [MARKUP], nextStep: MARKUP });
      await recordReset({ reason: MARKUP, changed: [MARKUP] });
      writeFileSync(join(outputDir, "a&b'.html"), MARKUP + attempt);
      return { output: MARKUP + attempt, plan: MARKUP };
    },
    evaluate: async ({ evidenceDir }) => {
      writeFileSync(join(evidenceDir, "shot.png"), `<svg onload="alert(3)">${MARKUP}</svg>`);
      return [
        { criterionId: MARKUP, status: "fail", evidence: MARKUP, fix: MARKUP, attachments: ["shot.png", MARKUP] },
      ];
    },
  });
  await answerSprint(workDir, { decision: "reject", by: MARKUP, note: MARKUP });
  return workDir;
}

test("a sprint's report has the grid, evidence, diffs, charts, resets and decisions, and changes nothing", async () => {
  const { workDir } = await eventfulSprint(tempDir());
  const before = contentsOf(workDir);
  const page = await reportOn(workDir);
  for (const words of [
    "with their prices plans ✓ pass ▼ regressed ✓ pass",
    "The Team plan has no price. Fix: Put $49 back",
    "generator $1.18, judge $0.42",
    "1: Generator $0.62",
    "3: Mean score 83%",
    "Decided Plain CSS (no framework)",
    "A table will line the prices up.",
    "The API is overloaded.",
    "on-call asked for a retry: Highlight the Team plan.",
  ]) {
    expect(wordsOf(page)).toContain(words);
  }
  expect(page).toContain("<del>-Team</del><ins>+Team, $49</ins>");
  expect(page).toContain(`data:image/png;base64,${picture().toString("base64")}`);
  expect(page.match(/(?:src|href)="(?!data:|#)/)).toBeNull();
  expect(contentsOf(workDir)).toEqual(before);
});

test("a failure after a skip is still a regression", async () => {
  const criteria = ["a", "b"].map((id) => ({ id, description: id }));
  const workDir = await sprintWith({
    contract: { objective: "Try", criteria },
    limits: { maxAttempts: 3 },
    generate: async ({ attempt }) => ({ output: attempt }),
    evaluate: async ({ output }) => [
      { criterionId: "a", status: ["pass", "skipped", "fail"][output - 1] },
      { criterionId: "b", status: "fail" },
    ],
  });
  expect(wordsOf(await reportOn(workDir))).toContain("✓ pass – skipped ▼ regressed");
});

test("text from users and models stays text", async () => {
  const page = await reportOn(await sprintFullOfMarkup());
  expect(page).not.toMatch(/<script|<img|<svg onload|\u202e/);
  expect(page).toContain("&#60;script&#62;alert(1)");
});

test("an attachment that links out of the evidence directory is not embedded", async () => {
  const outside = join(tempDir(), "private.txt");
  writeFileSync(outside, "not for the report");
  const workDir = await sprintWith({
    evaluate: async ({ evidenceDir }) => {
      symlinkSync(outside, join(evidenceDir, "shot.png"));
      return [{ criterionId: "a", status: "pass", attachments: ["shot.png"] }];
    },
  });
  const page = await reportOn(workDir);
  expect(page).not.toContain("not for the report");
  expect(page).toContain("shot.png is left out: it leads out");
});

test("diffs are bounded, and say what they leave out", async () => {
  const workDir = await sprintWith({
    generate: async ({ attempt, outputDir }) => {
      const lines = (length) =>
        Array.from({ length }, (_, line) => Math.floor(line ** (attempt + 0.5)) % 97).join("\n");
      writeFileSync(join(outputDir, "huge.txt"), String(attempt).repeat(1_100_000));
      writeFileSync(join(outputDir, "unlike.txt"), lines(200_000));
      writeFileSync(join(outputDir, "data.bin"), Buffer.from([0, attempt]));
      return { output: attempt === 1 ? "" : lines(500) };
    },
  });
  const page = await reportOn(workDir);
  expect(page).toMatch(/101 more lines left out.*data.bin is left out: it is not text/s);
  expect(page).toMatch(/huge.txt is left out: it is over 1 MB.*unlike.txt is left out: the two differ too much/s);
  expect(page.length).toBeLessThan(100_000);
});

test("diffs in a repository show a deleted file, and are bounded too", async () => {
  const outputDir = tempDir();
  execFileSync("git", ["init", "--quiet"], { cwd: outputDir });
  writeFileSync(join(outputDir, "gone.txt"), "old\n");
  const generate = async () => {
    writeFileSync(join(outputDir, "huge.txt"), "x".repeat(1_100_000));
    rmSync(join(outputDir, "gone.txt"));
    return { output: "Done" };
  };
  const words = wordsOf(await reportOn(await sprintWith({ outputDir, generate, limits: { maxAttempts: 1 } })));
  expect(words).toMatch(/gone.txt \(deleted\) \+0 −1 .* -old .*huge.txt \(new\) is left out: it is over 1 MB/);
});

test("of many attempts, the first, the best and the latest are shown", async () => {
  const words = wordsOf(await reportOn(await sprintWith({ limits: { maxAttempts: 24 } })));
  expect(words).toContain("Attempt 1 ★ Attempt 5 ");
  expect(words).toContain("3 earlier attempts left out");
});

test("a batch's report has its rates, queue and scores, whatever is damaged or purged", async () => {
  const root = tempDir();
  await driftingBatch(root, 11);
  const dirs = {};
  for await (const { id, workDir } of readBatch(root)) dirs[id] = workDir;
  await answerSprint(dirs["call-4"], { decision: "accept" });
  await purgeSprint(dirs["call-1"]);
  writeFileSync(join(dirs["call-0"], "events.jsonl"), "damaged\n");
  const words = wordsOf(await reportOn(root));
  expect(words).toContain("Pass rate 80% 8 of 10");
  expect(words).toContain("Human review rate 20% 2 asked, 1 waiting");
  expect(words).toMatch(/Waiting for a person .* call-9 Report on call 9 paused true: The total is invented\./);
  expect(words).toMatch(/call-0 errored Line 1 of/);
  expect(words).toMatch(/scores over time .* Mean score \d+%/);
});

test("a project's report has its features over time, and diffs that .gitattributes cannot hide", async () => {
  const dir = tempDir();
  writeFileSync(join(dir, ".gitattributes"), "* -diff\n");
  await smallProject(dir);
  const page = await reportOn(dir);
  const words = wordsOf(page);
  expect(words).toContain("Features passing 2 of 3");
  expect(words.match(/(?<=: Passing )\d/g)).toEqual(["0", "1", "2", "2"]);
  expect(words).toMatch(/Export to CSV failed 2 \$1\.00/);
  expect(words).toContain("app.txt +1 −0 @@ line 1 Add a book a stub +Search by title");
});

test("a batch's report has a row for every item, its objective, and links that outlast a rewrite", async () => {
  const root = tempDir();
  const linksIn = (page) =>
    [...page.matchAll(/<(?:a href="#|span id=")(item-call-\d+)">([^<]+)/g)].map(([, to, id]) => `${id} ${to}`);
  await callBatch(root, 1, { shape: () => " " });
  const first = await reportOn(root);
  expect(wordsOf(first)).toMatch(/Objective: Write a short report on the call\..*The output is empty/);
  await callBatch(root, 45, { isWrong: () => true });
  const page = await reportOn(root);
  expect(linksIn(page)).toHaveLength(45);
  // Only the items that are shown in full have a link.
  expect(page.match(/<a href="#item-call-\d+"/g)).toHaveLength(40);
  expect(linksIn(page)).toEqual(expect.arrayContaining(linksIn(first)));
  const ids = [...page.matchAll(/ id="([^"]+)"/g)].map(([, id]) => id);
  expect(new Set(ids).size).toBe(ids.length);
  expect([...page.matchAll(/href="#([^"]+)"/g)].filter(([, to]) => !ids.includes(to))).toEqual([]);
});

test("a project's report says which feature broke which, what fixed it and who tampered, with diffs", async () => {
  const dir = tempDir();
  const list = join(dir, "feature_list.json");
  const names = ["login", "search", "basket"];
  writeFileSync(
    list,
    JSON.stringify(
      names.map((description) => ({ description, steps: [], passes: false })),
      null,
      2,
    ),
  );
  const generate = async ({ contract: { objective } }) => {
    writeFileSync(join(dir, `${objective}.txt`), "works\n");
    if (objective === "search") writeFileSync(list, readFileSync(list, "utf8").replace("basket", "nothing"));
    if (objective === "basket") writeFileSync(join(dir, "search.txt"), "broken\n");
    return { output: "" };
  };
  const evaluate = async ({ criteria }) =>
    criteria.map(({ id, description }) => ({
      criterionId: id,
      status: readFileSync(join(dir, `${description}.txt`), "utf8") === "works\n" ? "pass" : "fail",
    }));
  await runProject({ dir, generator: { generate }, evaluator: { evaluate }, regressionSample: 0 });
  const words = wordsOf(await reportOn(dir));
  expect(words).toMatch(/Sprint 3 , on feature 3 \(“basket”\), broke feature 2 \(“search”\)\..* Sprint 5 fixed it\./);
  expect(words).toMatch(/What sprint 3 changed .* -works \+broken The fix in sprint 5 search.txt .* -broken \+works/);
  expect(words).toMatch(
    /Sprint 2 , on feature 2 \(“search”\), tampered .* What was undone feature_list.json .*\+ .*nothing/,
  );
  expect(words).toContain("search passed 1, and 1 later repair");
  expect(words).toContain("Changed files login.txt (new) +1 −0");
});

test("a report shows a person's version, their marks, and a pass that was overturned", async () => {
  const root = tempDir();
  await callBatch(root, 2, { isWrong: (n) => n === 1 });
  const items = await itemsById(root);
  await answerSprint(items["call-0"].workDir, { decision: "reject", by: "Bo", marks: { amount: "wrong" } });
  await answerSprint(items["call-1"].workDir, { decision: "edit", by: "Ana", output: "21 euros" });
  await callBatch(root, 2);
  const words = wordsOf(await reportOn(root));
  expect(words).toContain("Bo overturned the pass, and found the evaluator wrong on amount.");
  expect(words).toMatch(/Attempt 2 passed edited by Ana.*Their version 21 euros/);
});

test("it replaces an earlier report, and no other file", async () => {
  const workDir = await sprintWith({});
  const out = join(tempDir(), "new", "report.html");
  await writeReport(workDir, { out });
  await writeReport(workDir, { out });
  const before = contentsOf(workDir);
  await expect(writeReport(workDir, { out: join(workDir, "events.jsonl") })).rejects.toThrow(/is not a report/);
  expect(contentsOf(workDir)).toEqual(before);
});

describe.skipIf(!hasChromium)("in Chromium", () => {
  test("every kind of report passes the browser checks, unfolded, in light and dark", {
    timeout: 180_000,
  }, async () => {
    const root = tempDir();
    const kinds = ["sprint", "batch", "project"];
    for (const kind of kinds) mkdirSync(join(root, kind));
    await Promise.all([
      eventfulSprint(join(root, "sprint")),
      driftingBatch(join(root, "batch"), 5),
      smallProject(join(root, "project")),
    ]);
    const unfolded = async (dir) => (await reportOn(dir)).replaceAll("<details", "<details open");
    const files = { "markup.html": await unfolded(await sprintFullOfMarkup()) };
    const checks = { markup: noOverflow({ path: "/markup.html" }) };
    for (const kind of kinds) {
      files[`${kind}.html`] = await unfolded(join(root, kind));
      checks[`${kind} fits`] = noOverflow({ path: `/${kind}.html` });
    }
    const path = "/sprint.html";
    // `accessible` also reads contrast from pixels, which is slow. The pages share their styles, so one is enough.
    const expectNoViolation = async (page) => {
      expect((await new AxeBuilder({ page }).withTags(WCAG).setLegacyMode().analyze()).violations).toEqual([]);
    };
    files["folded.html"] = await reportOn(join(root, "sprint"));
    Object.assign(checks, {
      "a link unfolds its attempt, a screenshot grows, and print shows the failures": flow(
        async (page) => {
          const { y } = await page.locator("summary", { hasText: "Attempt 2" }).boundingBox();
          expect(y).toSatisfy((top) => top >= 0 && top < 200);
          expect(await page.getByText("The Team plan has no price.").isVisible()).toBe(true);
          const shots = page.locator(".compared img");
          expect(await shots.count()).toBe(3);
          await shots.first().click();
          expect((await shots.first().boundingBox()).width).toBeGreaterThan(2 * 240);
          const isShown = () => page.getByText("212px wider").evaluate((words) => words.checkVisibility());
          expect(await isShown()).toBe(false);
          await page.emulateMedia({ media: "print" });
          expect(await isShown()).toBe(true);
        },
        { path: "/folded.html#attempt-2" },
      ),
      quiet: noConsoleErrors({ path }),
      sprint: accessible({ path }),
      batch: flow(expectNoViolation, { path: "/batch.html" }),
      project: flow(expectNoViolation, { path: "/project.html" }),
      "follows the system's dark mode": flow(
        async (page) => {
          await page.emulateMedia({ colorScheme: "dark" });
          expect(await page.evaluate("getComputedStyle(document.body).backgroundColor")).toBe("rgb(18, 20, 23)");
          await expectNoViolation(page);
        },
        { path },
      ),
    });
    const criteria = Object.keys(checks).map((id) => ({ id, description: id }));
    const { items } = await runEvaluator(browser({ static: true, path, checks }), { criteria, output: null, files });
    expect(items.filter(({ status }) => status !== "pass")).toEqual([]);
  });
});
