import assert from "node:assert/strict";
import { readdirSync } from "node:fs";
import { accessible, flow, noConsoleErrors, noOverflow } from "harness-kit/browser";
import { describe, expect, it } from "vitest";
import { hasChromium } from "../support/chromium.js";
import { tempDir } from "../support/temp.js";
import { html, onPages, review, site } from "./support.js";

describe.skipIf(!hasChromium)("browser checks", () => {
  it("noOverflow names what sticks out, and lets be what is meant to scroll or hide", async () => {
    const pages = {
      "wide.html": html('<main><div class="card" style="width:600px"><p>Wide</p></div></main>'),
      "word.html": html(`<p id="long">${"w".repeat(50)}</p>`),
      "hidden.html": html(
        '<p id="cut" style="white-space:nowrap">Words that go on and on past the edge of any small phone, and then some more</p>',
        "body{overflow-x:hidden}",
      ),
      "wrapped.html": html(
        '<div style="overflow-x:hidden"><h1>Shop</h1><p id="cut" style="white-space:nowrap">Words that go on and on past the edge of any small phone, and then some more</p><nav id="bar" style="position:fixed;width:700px;text-align:right">Cart</nav></div>',
      ),
      "pseudo.html": html('<p id="owner">Hi</p>', '#owner::after{content:"";display:block;width:600px;height:5px}'),
      "fine.html": html(`<div style="overflow-x:auto"><table style="width:900px"><td>Cell</table></div>
        <a href="#" style="position:absolute;left:-999px">Skip</a>
        <nav style="position:fixed;left:100%;width:300px">Closed drawer</nav>`),
    };
    const results = await onPages(site(pages), Object.keys(pages), noOverflow());

    expect(results["wide.html"].evidence).toBe(
      'At 375px:\n- main > div.card ("Wide") is 600px wide and sticks out 233px on the right',
    );
    expect(results["word.html"].evidence).toContain("the text in p#long");
    expect(results["hidden.html"].evidence).toMatch(/p#cut.*cut off/);
    expect(results["wrapped.html"].evidence).toMatch(/nav#bar.*cut off\n.*p#cut.*cut off/);
    expect(results["pseudo.html"].evidence).toContain("p#owner");
    expect(results["fine.html"]).toEqual({ status: "pass", evidence: "Nothing sticks out at 375px, 768px, 1280px." });
  });

  it("reports console errors, failed requests and axe's violations, and never passes a blank page", async () => {
    const evidenceDir = tempDir();
    const dir = site({
      "index.html": html(`<img src="gone.png"><script>console.error("first"); console.error("known noise");
        Promise.reject(new Error("second")); fetch("/api")</script>`),
      "blank.html": html(
        '<div id="root" style="height:100vh"></div><p>Soon</p><script>render()</script>',
        "body{opacity:0}",
      ),
    });
    const checks = {
      "../console": noConsoleErrors({ ignore: [/noise/g] }),
      axe: accessible(),
      blank: noOverflow({ path: "/blank.html", widths: [375] }),
    };
    const items = await review(dir, { static: true, checks }, { evidenceDir });

    expect(Object.values(items).map(({ status }) => status)).toEqual(["fail", "fail", "fail"]);
    expect(items["../console"].evidence).toContain("4 errors");
    for (const part of ["console.error: first", "exception: second", "GET /gone.png answered 404", "GET /api"]) {
      expect(items["../console"].evidence).toContain(part);
    }
    expect(items.axe.evidence).toMatch(/image-alt.*gone.png/);
    expect(items.blank.evidence).toMatch(/blank[\s\S]*render is not defined/);
    expect(readdirSync(evidenceDir).sort()).toEqual(
      Object.values(items)
        .flatMap((item) => item.attachments)
        .sort(),
    );
  });

  it("accessible reads from pixels the contrast that axe cannot decide, and passes nothing undecided", async () => {
    const onGradient = (colour, more = "") =>
      html(`<p style="color:${colour};background:linear-gradient(#fff,#ddd)">Some words</p>${more}`);
    const pages = {
      "faint.html": onGradient("#eee"),
      "dark.html": onGradient(
        "#000",
        '<button aria-haspopup="dialog" aria-controls="d">Open</button><dialog id="d"></dialog><table><thead><tr><th>Name<th>Price<tbody></table>',
      ),
      "doubt.html": html('<input aria-label="Name" aria-describedby="nowhere">'),
    };
    const results = await onPages(site(pages), Object.keys(pages), accessible());
    expect(Object.values(results).map(({ status }) => status)).toEqual(["fail", "pass", "error"]);
    expect(results["doubt.html"].evidence).toContain("aria-valid-attr-value");
  });

  it("records and answers dialogs, gives each check a fresh context, and tells a failed journey from a broken check", async () => {
    const dir = site({
      "index.html": html(`<button onclick="out.textContent = confirm('Sure?') + ' ' + prompt('Name?', 'Bo')">Go</button>
        <p id="out"></p><script>alert("Visit " + (localStorage.visits = +(localStorage.visits ?? 0) + 1))</script>`),
    });
    const answers = [];
    const browsers = new Set();
    const go = async (page) => {
      browsers.add(page.context().browser());
      await page.click("button");
      answers.push(await page.textContent("#out"));
    };
    const checks = {
      journey: flow(async (page, { dialogs, answerDialogs }) => {
        await go(page);
        answerDialogs({ text: "Ada" });
        await go(page);
        page.once("dialog", (dialog) => dialog.dismiss());
        await go(page);
        assert.deepEqual(dialogs.slice(-2), [
          { type: "confirm", message: "Sure?", accepted: false },
          { type: "prompt", message: "Name?", accepted: true, text: "Ada" },
        ]);
      }),
      wrong: flow((page) => go(page).then(() => assert.fail("nothing was deleted")), { dialogs: "dismiss" }),
      absent: flow((page) => page.$("#no-such-thing")),
      silent: async () => {},
    };
    const items = await review(dir, { static: true, checks });

    expect(answers).toEqual(["true Bo", "true Ada", "false Ada", "false null"]);
    expect(browsers.size).toBe(1);
    expect(items.journey.status, items.journey.evidence).toBe("pass");
    expect(items.wrong).toMatchObject({ status: "fail", attachments: ["wrong.png"] });
    expect(items.wrong.evidence).toMatch(/nothing was deleted[\s\S]*alert "Visit 1" was dismissed/);
    expect(items.absent).toMatchObject({ status: "fail", evidence: expect.stringContaining("it returned null") });
    expect(items.silent).toMatchObject({ status: "error", retry: { retryable: false } });
  });
});
