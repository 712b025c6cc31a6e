import { readFileSync } from "node:fs";
import { join } from "node:path";
import { contrast } from "harness-kit/browser";
import { describe, expect, it } from "vitest";
import { hasChromium } from "../support/chromium.js";
import { outsideData } from "../support/outside-data.js";
import { html, onPages, site } from "./support.js";

const act = outsideData("act-contrast");
const GAP = '<div style="height:1500px"></div>';
const faint = (id, style = "") => `<p id="${id}" style="color:#aaa;${style}">Faint words</p>`;

/** In each page, every element with an id that starts with "bad" must be named, and nothing else. */
const PAGES = {
  paint: `
    <p id="bad-edge" style="color:#777">Just under</p>
    <button id="bad-camouflaged" style="color:#fff;background:#fff">White on white</button>
    <p id="bad-opacity" style="opacity:.3">Faded</p>
    <p id="bad-filter" style="filter:opacity(.4)">Filtered</p>
    <p id="bad-oklch" style="color:oklch(.8 .05 200)">Modern</p>
    <p id="bad-split" style="color:#666;background:linear-gradient(90deg,#fff 30px,#000 30px)">Half on black</p>
    <h1 id="bad-gradient" style="width:200px;background:linear-gradient(90deg,#000,#fff);background-clip:text;color:transparent">Gradient text</h1>
    <h1 id="bad-hollow" style="color:transparent;-webkit-text-stroke:1px #ccc">Hollow</h1>
    <input id="bad-submit" type="submit" value="Send" style="color:#999;background:#fff">
    <input id="bad-placeholder" placeholder="Name"><style>#bad-placeholder::placeholder{color:#bbb}</style>
    <a id="bad-page" href="#" aria-label="Page 2" style="color:#a0a0a0">2</a>`,
  scrolled: `
    <footer style="position:fixed;inset:auto 0 0;height:200px;background:#fff"></footer>
    <p>Fine</p><div style="height:650px"></div>${faint("bad-under-bar")}
    <div style="height:100px;overflow:auto">${GAP}${faint("bad-in-scroller")}</div>${GAP}
    ${faint("bad-revealed", "color:#bbb;opacity:0;transition:opacity 60s")}${GAP}
    <script>new IntersectionObserver(([e]) => e.isIntersecting && (e.target.style.opacity = 1)).observe(document.getElementById("bad-revealed"))</script>`,
  nested: `
    <div id="host">Slotted</div><iframe srcdoc='${faint("bad-framed")}'></iframe>
    <script>host.attachShadow({ mode: "open" }).innerHTML = '<slot id="bad-slot" style="color:#999"></slot>'</script>`,
  generated: `<p id="bad-badge">Dark</p><p id="bad-step">Dark</p><p class="dark">Dark</p>
    <style>#bad-badge::after{content:"Sale";color:#555;background:#000;position:absolute;right:0}
    #bad-step::before{content:counter(step);color:#bbb}
    .dark::before{content:"New";color:#fff;background:#000}.dark::after{content:"→" / "next";color:#eee}</style>`,
  moving: `<p id="bad-clock" style="color:#aaa">0</p>
    <script>(function tick() { document.getElementById("bad-clock").textContent = performance.now(); requestAnimationFrame(tick) })()</script>`,
  fine: `
    <p style="color:#767676;font-size:9px">Thin ill text at the limit</p>
    <p style="color:#949494;font-size:18pt">Large</p><p style="color:#949494;font:bold 14pt serif">Large and bold</p>
    <style>@keyframes enter{from{opacity:0}}</style><p style="animation:enter 60s">Fading in</p>
    <h1 style="color:#fff;-webkit-text-stroke:1px #000">Outlined</h1>
    <input placeholder="Name"><select><option>One</select><textarea>Some</textarea>
    <span style="position:absolute;width:1px;height:1px;overflow:hidden;color:#aaa">For screen readers</span>
    <p aria-hidden="true" style="color:#fff">Hidden on purpose</p>
    <details><summary>More</summary>${faint("closed")}</details>
    <button disabled style="color:#aaa">Off</button><svg><text y="20" fill="#ccc">Drawn</text></svg>
    <span id="pet" style="color:#aaa">Pet</span><div role="textbox" aria-labelledby="pet" aria-disabled="true"></div>
    <b class="logo" style="color:#ccc">Brand</b>`,
  modal: `<p>Behind</p><dialog id="box">Sure?</dialog><style>::backdrop{background:#000c}</style><script>box.showModal()</script>`,
};

describe.skipIf(!hasChromium)("contrast", { timeout: 180_000 }, () => {
  it.skipIf(!act.present)("fails exactly the W3C pages that are marked failed, and passes the rest", async () => {
    const cases = JSON.parse(readFileSync(join(act.dir, "expected.json"), "utf8"));
    const results = await onPages(
      act.dir,
      cases.map(({ file }) => file),
      contrast(),
    );
    expect(cases.map(({ file }) => [file, results[file].status])).toEqual(
      cases.map(({ file, expected }) => [file, expected === "failed" ? "fail" : "pass"]),
    );
  });

  it("names all faint text however it is painted or placed, and calls what it cannot decide an error", async () => {
    const pages = { ...PAGES, ghost: '<p style="color:transparent;text-shadow:0 0 1px #ccc">Ghost</p>' };
    const dir = site(Object.fromEntries(Object.entries(pages).map(([name, body]) => [`${name}.html`, html(body)])));
    const results = await onPages(dir, Object.keys(pages), contrast({ exclude: [".logo"] }));

    for (const [name, body] of Object.entries(PAGES)) {
      const bad = [...body.matchAll(/id="(bad-[\w-]+)"/g)].map(([, id]) => id);
      const { status, evidence } = results[name];
      expect(status, evidence).toBe(bad.length > 0 ? "fail" : "pass");
      for (const id of bad) expect(evidence).toMatch(new RegExp(`#${id}(::before|::after)? `));
      if (bad.length > 0) expect(evidence).toContain(`in ${bad.length} piece`);
    }
    expect(results.paint.evidence).toContain(
      'p#bad-edge ("Just under"): #777777 on #ffffff is 4.47:1, and needs 4.5:1',
    );
    expect(results.paint.fix).toContain("#767676 would reach 4.5:1 on #ffffff");
    expect(results.fine.evidence).toMatch(
      /^Measured 9 pieces of text; the lowest contrast is 3.03:1.\nNot judged.*\n.*Hidden on purpose"\)$/,
    );
    expect(results.ghost).toMatchObject({ status: "error", retry: { retryable: false } });
  });
});
