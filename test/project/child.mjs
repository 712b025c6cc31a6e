// Runs a project from dist/, and gets SIGKILL at the chosen moment: a named one, or the nth write or spawn.
import childProcess from "node:child_process";
import fs from "node:fs";
import { syncBuiltinESMExports } from "node:module";
import { join } from "node:path";

const [dir, moment] = process.argv.slice(2);
const reach = (name) => name === moment && process.kill(process.pid, "SIGKILL");

let steps = 0;
const { writeFileSync } = fs;
fs.writeFileSync = (file, text, options) => {
  writeFileSync(file, text, options);
  if (typeof file === "number") reach(/"type":"([^"]+)"/.exec(text)?.[1]);
  if (typeof file === "number" || !file.includes(".git")) reach(`${++steps}`);
  if (String(file).endsWith("current-task.md") && text.includes("passed after")) reach("before-commit");
};
const { spawn } = childProcess;
let hasCommitted = false;
childProcess.spawn = (command, args, options) => {
  if (hasCommitted) reach("after-commit");
  hasCommitted = args.includes("commit");
  reach(`${++steps}`);
  return spawn(command, args, options);
};
syncBuiltinESMExports();

const { runProject } = await import("harness-kit/project");
const log = (line) => fs.writeSync(1, `${line}\n`);
const git = (...args) =>
  childProcess.execFileSync("git", ["-c", "user.name=T", "-c", "user.email=t@example.com", ...args], { cwd: dir });
const list = join(dir, "feature_list.json");

const { status } = await runProject({
  dir,
  limits: { maxAttempts: 1 },
  onEvent: ({ event, featureId }) => event?.type === "generation-finished" && featureId && log(`built ${featureId}`),
  generator: {
    generate: async ({ contract, checkpoint }) => {
      const [{ id }] = contract.criteria;
      fs.writeFileSync(join(dir, `${id}.txt`), id === "never" ? "bad" : "ok");
      fs.writeFileSync(join(dir, "cache.log"), id);
      await checkpoint({ completed: [`Wrote ${id}.txt`] });
      reach("working");
      fs.writeFileSync(list, fs.readFileSync(list, "utf8").replaceAll("false", "true"));
      reach("tampered");
      git("commit", "-am", "All done");
      reach("tampered-and-committed");
      return { output: "" };
    },
  },
  evaluator: {
    version: () => "1",
    evaluate: async ({ criteria }) => {
      reach("reviewing");
      const works = (id) => fs.readFileSync(join(dir, `${id}.txt`), "utf8") === "ok";
      return criteria.map(({ id }) => ({ criterionId: id, status: works(id) ? "pass" : "fail" }));
    },
  },
});
log(status);
