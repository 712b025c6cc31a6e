import { readdirSync } from "node:fs";
import { pathToFileURL } from "node:url";
import { browserTools } from "harness-kit/browser";
import { describe, expect, it, onTestFinished } from "vitest";
import { hasChromium } from "../support/chromium.js";
import { tempDir } from "../support/temp.js";
import { html, otherServer, site } from "./support.js";

async function open(outputDir, options) {
  const context = { outputDir, evidenceDir: tempDir(), signal: new AbortController().signal };
  const { tools, close } = await browserTools(options).open(context);
  onTestFinished(close);
  const call = (name, input = {}) => {
    const found = tools.find((tool) => tool.name === `browser_${name}`);
    return found.run(found.input.parse(input), context);
  };
  return { call, evidenceDir: context.evidenceDir };
}

const NOTES_APP = html(`
  <form onsubmit="event.preventDefault(); out.textContent = 'Added ' + note.value + ' as ' + kind.value">
    <label for="note">Note</label><input id="note"><select id="kind" aria-label="Kind"><option>idea<option>task</select>
  </form>
  <button onclick="if (confirm('Delete all?')) removeAll()">Delete</button>
  <button onclick="out.textContent = 'Hello ' + prompt('Name?')">Greet</button>
  <a href="/help.html" target="_blank">Help</a><p id="out"></p><script>console.log("ready")</script>`);

describe.skipIf(!hasChromium)("browserTools", () => {
  it("lets a model use the app, and shows it a button that breaks behind a confirm dialog", async () => {
    const dir = site({ "index.html": NOTES_APP, "help.html": html("<h1>Help page</h1>") });
    const { call, evidenceDir } = await open(dir, { static: true });

    const ref = /button "Delete" \[ref=(\w+)\]/.exec(await call("snapshot"))[1];
    const dismissed = await call("click", { ref, dialog: "dismiss" });
    expect(dismissed).toContain('confirm "Delete all?" was dismissed');
    expect(dismissed).not.toContain("removeAll");
    expect(await call("click", { role: "button", name: "Delete" })).toMatch(/accepted[\s\S]*removeAll is not defined/);
    expect(await call("click", { name: "Greet", promptText: "Ada" })).toContain("Hello Ada");
    await call("type", { name: "Kind", text: "task" });
    await call("type", { name: "Note", text: "milk" });
    expect(await call("press", { key: "Enter" })).toContain("Added milk as task");
    expect(await call("console")).toMatch(/removeAll[\s\S]*console.log: ready/);
    expect((await call("dialogs")).split("\n")).toHaveLength(3);

    const shot = await call("screenshot", { width: 375, fullPage: true });
    expect(shot.images[0].data.readUInt32BE(16)).toBe(375);
    expect(readdirSync(evidenceDir)).toEqual(shot.attachments);
    expect(await call("click", { name: "Help" })).toContain("Help page");
    await expect(call("navigate", { url: "/missing" })).rejects.toThrow("404");
  });

  it("opens nothing but the app's pages, and not the generator's notes even if the app serves them", async () => {
    const other = await otherServer();
    const app = await otherServer((request, response) => response.end(`served ${request.url}`));
    const file = pathToFileURL(`${site({ "plan.md": "reasoning" })}/plan.md`).href;
    const { call } = await open(site(), { url: app.origin });

    for (const url of [file, `view-source:${app.origin}`, "javascript:1", other.origin]) {
      await expect(call("navigate", { url })).rejects.toThrow("Refused");
    }
    for (const url of ["/claude-progress.txt", "/tasks//current%2Dtask.md?raw", "/.git/HEAD"]) {
      await expect(call("navigate", { url })).rejects.toThrow("ACCESS_DENIED");
    }
    expect(await call("navigate", { url: "/tasks" })).toContain("served /tasks");
    expect(other.seen.connections).toBe(0);
  });

  it("reports an app that will not start through every tool, with its log", async () => {
    const { call } = await open(site({ "app.js": "throw new Error('no database')" }), { start: ["node", "app.js"] });
    await expect(call("snapshot")).rejects.toThrow(/did not start[\s\S]*no database/);
  });

  it("does not open on a url that is down", async () => {
    const gone = await otherServer();
    gone.close();
    await expect(open(site(), { url: gone.origin })).rejects.toMatchObject({ name: "StepError" });
  });
});
