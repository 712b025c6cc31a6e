import { cpSync, existsSync, mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { hasPostgres, usePostgres } from "../stores/support.js";
import { folderWith } from "./support.js";

const TASK = "# Answer\n\n## Criteria\n\n- It is right\n";
const PASSWORD = "hunter2-pass";
const CONFIG = `import { check } from "harness-kit";
export default {
  root: "calls", items: ["good", "bad"], id: String,
  sprint: (id) => ({
    contract: { objective: "Say it", criteria: [{ id: "c", description: "It is good" }] },
    generator: { generate: async () => ({ output: id }) },
    evaluator: check((output) => output !== "bad"),
  }),
};`;

describe.runIf(hasPostgres)("with HARNESS_KIT_POSTGRES_URL", () => {
  const server = usePostgres();
  const folderOnPostgres = (files) =>
    folderWith(files, { HARNESS_KIT_POSTGRES_URL: server.url.replace("@", `:${PASSWORD}@`) });

  test("one folder runs a batch, and another answers, reads and purges it, with nothing on disk", async () => {
    const [worker, desk] = [folderOnPostgres({ "job.mjs": CONFIG }), folderOnPostgres({ "mine.txt": "mine\n" })];
    const first = await worker.cli("batch", "job.mjs", "--ask", "--max-attempts", "1");
    expect([first.code, first.stdout]).toEqual([
      3,
      expect.stringContaining("harness-kit answer calls accept --item=bad"),
    ]);
    expect((await desk.cli("purge", "calls", "--item", "bad")).stderr).toContain("Accept or reject it first.");
    expect((await desk.cli("answer", "calls", "edit", "--item", "bad", "--output", "mine.txt")).code).toBe(0);
    expect((await desk.cli("status", "calls")).stdout).toContain("rerun the command that started it");
    expect((await worker.cli("batch", "job.mjs", "--ask")).code).toBe(0);
    expect((await worker.cli("regrade", "calls", "job.mjs")).stdout).toContain("Regraded: 2.");
    expect((await desk.cli("purge", "calls", "--item", "good")).code).toBe(0);

    const review = desk.cli("review", "calls", "--port", "0");
    const [status, exported] = await Promise.all([
      desk.cli("status", "calls", "--json"),
      desk.cli("export", "calls"),
      desk.cli("report", "calls"),
    ]);
    expect(JSON.parse(status.stdout)).toMatchObject({ dir: "calls", inStore: true, counts: { passed: 2 } });
    expect(exported.stdout).toMatch(/good,passed.*It was purged.\r\nbad,passed,,pass,mine,/);
    expect(readFileSync(join(desk.cwd, "report.html"), "utf8")).toContain("mine");
    await expect.poll(() => review.printed.stdout, { timeout: 30_000 }).toContain("http");
    const url = `${review.printed.stdout.match(/http\S+/)[0]}&view=all`;
    await expect.poll(async () => (await fetch(url)).text()).toContain("All (2)");
    expect(readdirSync(worker.cwd)).toEqual(["job.mjs"]);
  });

  test("a task's batch is named after its input, and is regraded by its stored schema and sources", async () => {
    const { cli, cwd } = folderOnPostgres({
      "task.md": TASK,
      "schema.json": JSON.stringify({ type: "object", properties: { total: { type: "number" } } }),
      "bills.csv": 'id,text,made\n1,Total 12,"{""total"":12}"\n2,Total 7,"{""total"":8}"\n',
    });
    const flags = ["--output-column", "made", "--schema", "schema.json", "--no-judge"];
    expect((await cli("batch", "task.md", "bills.csv", ...flags)).code).toBe(1);
    const [exported, regraded, withFiles] = await Promise.all([
      cli("export", "work/bills"),
      cli("regrade", "work/bills", "task.md", "--no-judge"),
      cli("batch", "task.md", "bills.csv", "--agent", "cat", "--check", "true", "--no-judge"),
    ]);
    expect(exported.stdout).toMatch(/1,passed,.*Total 12.*2,failed,.*Total 7/s);
    expect(regraded.stdout).toContain("Regraded: 2. Verdicts differ in 0");
    expect([withFiles.code, withFiles.stderr]).toEqual([2, expect.stringContaining("Postgres keeps no files")]);
    writeFileSync(join(cwd, "task.md"), `${TASK}- It is short\n`);
    expect((await cli("batch", "task.md", "bills.csv", ...flags)).stdout).toContain(
      "To do one again, give it a new id;",
    );
    expect(existsSync(join(cwd, "work"))).toBe(false);
  });

  test("an agent and a check do not get the URL, even with no password, and their directory can still be read", async () => {
    const { cli } = folderWith({ "task.md": TASK }, { HARNESS_KIT_POSTGRES_URL: server.url });
    const isUnset = 'test -z "$HARNESS_KIT_POSTGRES_URL"';
    const ran = await cli("run", "task.md", "--agent", `${isUnset} && echo done`, "--check", isUnset, "--no-judge");
    expect(ran.code).toBe(0);
    expect((await cli("purge", "work/task")).stdout).toContain("Purged work/task.");
  });

  test("a URL that cannot be used gets a clear error without its password", async () => {
    const urls = [`${server.url.replace("@", `:${PASSWORD}@`)}-missing`, `mysql://me:${PASSWORD}@127.0.0.1/db`];
    const [missing, foreign] = await Promise.all(
      urls.map((url) => folderWith({}, { HARNESS_KIT_POSTGRES_URL: url }).cli("status", "calls")),
    );
    expect([missing.code, missing.stderr]).toEqual([2, expect.stringContaining("Cannot use the Postgres database")]);
    expect([foreign.code, foreign.stderr]).toEqual([2, expect.stringContaining("is no Postgres URL")]);
    expect(JSON.stringify([missing, foreign])).not.toContain(PASSWORD);
  });

  test("a missing pg is named", async () => {
    const { cwd, node } = folderOnPostgres();
    const own = (path) => join(import.meta.dirname, "../..", path);
    for (const name of ["dist", "package.json"]) cpSync(own(name), join(cwd, name), { recursive: true });
    mkdirSync(join(cwd, "node_modules"));
    for (const name of readdirSync(own("node_modules")))
      if (name !== "pg") symlinkSync(own(`node_modules/${name}`), join(cwd, "node_modules", name));
    const { code, stderr } = await node("dist/cli.js", "status", "calls");
    expect([code, stderr]).toEqual([2, expect.stringContaining("npm install pg")]);
  });
});
