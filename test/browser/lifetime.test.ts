import { spawn } from "node:child_process";
import { once } from "node:events";
import { readdirSync, readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { hasChromium } from "../support/chromium.js";
import { tempDir } from "../support/temp.js";
import { html, review, site } from "./support.js";

function read(pid, name) {
  try {
    return readFileSync(`/proc/${pid}/${name}`, "utf8");
  } catch {
    return "";
  }
}

/** Chromium's processes name their profile folder, which lies in the TMPDIR that the test gave. */
const chromiumIn = (tmp) =>
  readdirSync("/proc").filter((pid) => read(pid, "cmdline").includes(`--user-data-dir=${tmp}`));

describe.skipIf(!hasChromium || process.platform !== "linux")("Chromium's lifetime", () => {
  it("ends on an abort, which is rethrown, and leaves no profile folder", async () => {
    const [dir, evidenceDir, tmp] = [site({ "index.html": html("Hi") }), tempDir(), tempDir()];
    vi.stubEnv("TMPDIR", tmp);
    onTestFinished(() => vi.unstubAllEnvs());
    const controller = new AbortController();
    const reason = new Error("stop now");
    let running = [];
    const stuck = (page) => {
      running = chromiumIn(tmp);
      setTimeout(() => controller.abort(reason), 50);
      return page.evaluate("for (;;);");
    };
    const options = { static: true, timeoutMs: 600_000, checks: { stuck } };

    await expect(review(dir, options, { signal: controller.signal, evidenceDir })).rejects.toBe(reason);
    expect(running).not.toEqual([]);
    await expect.poll(() => chromiumIn(tmp), { timeout: 10_000 }).toEqual([]);
    expect(readdirSync(tmp)).toEqual([]);
  });

  it("ends when the harness is killed, and meanwhile has no keys and takes no signals", async () => {
    const tmp = tempDir();
    const harness = spawn(process.execPath, [fileURLToPath(new URL("stuck-review.mjs", import.meta.url))], {
      cwd: site({ "index.html": html("Hi") }),
      env: { ...process.env, TMPDIR: tmp, ANTHROPIC_API_KEY: "dummy-key" },
      stdio: ["ignore", "pipe", "inherit"],
    });
    onTestFinished(() => harness.kill("SIGKILL"));
    expect(String(await once(harness.stdout, "data"))).toContain("signals untouched");
    const environments = chromiumIn(tmp).map((pid) => read(pid, "environ"));
    expect(environments.some((each) => each.includes("TMPDIR="))).toBe(true);
    expect(environments.some((each) => each.includes("dummy-key"))).toBe(false);

    const main = chromiumIn(tmp)
      .map((pid) => read(pid, "cmdline"))
      .find((line) => !line.includes("--type="));
    const [playwrights, ours] = [...main.matchAll(/--disable-features=([\w,]+)/g)].map(([, list]) => list.split(","));
    expect(ours, "every feature that Playwright turns off").toEqual(expect.arrayContaining(playwrights));

    harness.kill("SIGKILL");
    await expect.poll(() => chromiumIn(tmp), { timeout: 20_000 }).toEqual([]);
  });
});
