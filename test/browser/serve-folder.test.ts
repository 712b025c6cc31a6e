import { symlinkSync } from "node:fs";
import { get } from "node:http";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { describe, expect, it, onTestFinished } from "vitest";
import { serveFolder } from "../../src/browser/app/serve-folder.js";
import { site } from "./support.js";

async function serve(outputDir, folder = ".") {
  const { url, close } = await serveFolder(outputDir, folder);
  onTestFinished(close);
  // Not fetch, which tidies a path before it is sent.
  return (path) =>
    new Promise((resolve, reject) => {
      get(url, { path }, async (response) => resolve(`${response.statusCode} ${await text(response)}`)).on(
        "error",
        reject,
      );
    });
}

describe("the static server", () => {
  it("serves pages by the names that links use", async () => {
    const request = await serve(
      site({ "dist/index.html": "home", "dist/café 100%.html": "menu", "dist/docs/index.html": "docs" }),
      "dist",
    );
    expect(await request("/?tab=1")).toBe("200 home");
    expect(await request("/caf%C3%A9%20100%25")).toBe("200 menu");
    expect(await request("/docs")).toBe("302 ");
    expect(await request("/docs/")).toBe("200 docs");
    expect(await request("/%")).toBe("400 ");
  });

  it("serves nothing outside the folder, no dotfile and none of a project's notes, by any name", async () => {
    const notes = [".git/config", ".env", "claude-progress.txt", "tasks/current-task.md", "tasks/history/1.md"];
    const workDir = site({
      "plan.md": "secret",
      "output/tasks/list.html": "list",
      ...Object.fromEntries(notes.map((path) => [`output/${path}`, "secret"])),
    });
    const outputDir = join(workDir, "output");
    symlinkSync("../plan.md", join(outputDir, "out.txt"));
    symlinkSync("..", join(outputDir, "up"));
    symlinkSync("claude-progress.txt", join(outputDir, "alias.txt"));
    symlinkSync(".git", join(outputDir, "repo"));
    const request = await serve(outputDir);

    const others = [
      "../plan.md",
      "..%2fplan.md",
      "out.txt",
      "up/plan.md",
      "alias.txt",
      "repo/config",
      "tasks//history/1.md",
    ];
    for (const path of [...notes, ...others]) expect(await request(`/${path}`), path).toBe("404 Not found");
    expect(await request("/tasks/list.html")).toBe("200 list");
    expect(await (await serve(outputDir, "tasks"))("/current-task.md")).toBe("404 Not found");
    await expect(serveFolder(outputDir, "up")).rejects.toThrow('no folder "up"');
  });
});
