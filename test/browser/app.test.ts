import { flow, noConsoleErrors } from "harness-kit/browser";
import { describe, expect, it, vi } from "vitest";
import { hasChromium } from "../support/chromium.js";
import { html, otherServer, review, site } from "./support.js";

const checks = { loads: () => true };
const SERVER = `require("http").createServer((request, response) => {
  response.statusCode = { "/": 200, "/broken": 500 }[request.url] ?? 404;
  if (response.statusCode === 500) console.error("no such table");
  response.end("key: " + process.env.ANTHROPIC_API_KEY);
}).listen(process.env.PORT, "localhost")`;

it("is an error that asking again will not mend when there is no Chromium", async () => {
  const { loads } = await review(site(), { static: true, executablePath: "/no/such/chromium", checks });
  expect(loads).toMatchObject({ status: "error", retry: { retryable: false } });
  expect(loads.evidence).toContain("npx playwright install chromium");
});

describe.skipIf(!hasChromium)("the app under review", () => {
  it("is started without keys, fails on a 500 with its log, and is gone afterwards", async () => {
    vi.stubEnv("ANTHROPIC_API_KEY", "dummy");
    let url: string;
    const home = flow(async (page, visit) => {
      url = page.url();
      expect(await page.textContent("body")).toBe("key: undefined");
      return noConsoleErrors().run(page, visit);
    });
    const items = await review(site({ "server.js": SERVER }), {
      start: "node server.js",
      checks: { home, broken: { path: "/broken", run: () => true } },
    });
    vi.unstubAllEnvs();

    expect(items.home.status, items.home.evidence).toBe("pass");
    expect(items.broken).toMatchObject({ status: "fail", evidence: expect.stringMatching(/500[\s\S]*no such table/) });
    await expect(fetch(url)).rejects.toThrow();
  });

  it.each([
    [{ start: ["node", "-e", "console.log('bad config'); process.exit(3)"] }, "fail", /code 3[\s\S]*bad config/],
    [{ start: ["node", "-e", "setInterval(() => {}, 99)"], startTimeoutMs: 200 }, "fail", /did not answer/],
    [{ start: ["./run.sh"] }, "fail", /was not found/],
    [{ start: ["no-such-program"] }, "error", /Install it/],
    [{ start: "no-such-program --serve" }, "error", /Install it/],
    [{ static: "dist" }, "fail", /no folder "dist"/],
  ])("says why it did not start: %j", async (options, status, evidence) => {
    const { loads } = await review(site(), { ...options, checks });
    expect(loads).toMatchObject({ status, evidence: expect.stringMatching(evidence) });
  });

  it("is an error when a url is down", async () => {
    const gone = await otherServer();
    gone.close();
    const { loads } = await review(site(), { url: gone.origin, checks });
    expect(loads).toMatchObject({ status: "error", evidence: expect.stringContaining("ERR_CONNECTION_REFUSED") });
  });

  it("fails a page in an endless loop and a missing index.html, and goes on to the next check", async () => {
    const dir = site({ "loop.html": html("<script>for (;;);</script>"), "fine.html": html("Fine") });
    const items = await review(dir, {
      static: true,
      checks: {
        loop: { path: "/loop", timeoutMs: 700, run: () => true },
        missing: () => true,
        fine: { path: "/fine", run: () => true },
      },
    });
    expect(items.loop).toMatchObject({ status: "fail", evidence: expect.stringContaining("within 700 ms") });
    expect(items.missing).toMatchObject({ status: "fail", fix: expect.stringContaining("index.html") });
    expect(items.fine.status).toBe("pass");
  });

  it("reaches no other origin by request, redirect, WebSocket, popup or service worker, unless allowed", async () => {
    const [other, allowed] = [await otherServer(), await otherServer()];
    const app = await otherServer((request, response) => {
      if (request.url === "/away") return response.writeHead(302, { location: other.origin }).end();
      if (request.url !== "/worker.js") return response.setHeader("content-type", "text/html").end(html("App"));
      response.setHeader("content-type", "text/javascript");
      response.end(
        `onmessage = (e) => fetch(e.data, { mode: "no-cors" }).then(() => true, () => false).then((ok) => e.source.postMessage(ok))`,
      );
    });
    const reach = (origin) => `(async () => {
      const tryFetch = (url) => fetch(url, { mode: "no-cors" }).then(() => true, () => false);
      await new Promise((resolve) => (new WebSocket("${origin.replace("http", "ws")}").onclose = resolve));
      await navigator.serviceWorker.register("/worker.js");
      (await navigator.serviceWorker.ready).active.postMessage("${origin}");
      const byWorker = await new Promise((resolve) => (navigator.serviceWorker.onmessage = (e) => resolve(e.data)));
      return [await tryFetch("${origin}"), byWorker, await tryFetch("/away")];
    })()`;
    const reaches = flow(async (page, { errors }) => {
      expect(await page.evaluate(reach(other.origin))).toEqual([false, false, false]);
      expect(await page.evaluate(reach(allowed.origin))).toEqual([true, true, false]);
      const opened = page.waitForEvent("popup", { timeout: 20_000 });
      await page.evaluate(`void open("${other.origin}")`);
      await (await opened).waitForLoadState();
      expect(errors.join("\n")).toContain(`${other.origin}/ was blocked`);
    });
    const items = await review(site(), {
      url: app.origin,
      allowOrigins: [allowed.origin],
      checks: { reaches, away: { path: "/away", run: () => true } },
    });

    expect(items.reaches.status, items.reaches.evidence).toBe("pass");
    expect(items.away).toMatchObject({ status: "fail", evidence: expect.stringContaining("blocked") });
    expect(other.seen.connections).toBe(0);
  });
});
