// Runs a sprint from dist/ in a repository. At chosen moments a person saves a file or commits, or the process is killed.
import childProcess from "node:child_process";
import fs from "node:fs";
import { syncBuiltinESMExports } from "node:module";
import { dirname, join } from "node:path";

const { dir, workDir, ledger, actions, verdicts, run } = JSON.parse(process.argv[2]);
const { renameSync } = fs;
const { spawn, execFileSync } = childProcess;
const log = (entry) => fs.appendFileSync(ledger, `${JSON.stringify(entry)}\n`);
const git = (...args) =>
  execFileSync("git", ["-c", "user.name=T", "-c", "user.email=t@example.com", ...args], { cwd: dir, encoding: "utf8" });

function overwrite(by, path, text) {
  const file = join(dir, path);
  if (fs.existsSync(file)) log({ [`overwritten by the ${by}`]: fs.readFileSync(file, "utf8") });
  fs.mkdirSync(dirname(file), { recursive: true });
  fs.writeFileSync(file, text);
}

const seen = {};
function moment(phase) {
  seen[phase] = (seen[phase] ?? 0) + 1;
  for (const [index, { path, ...action }] of actions.entries()) {
    if (action.phase !== phase || action.nth !== seen[phase]) continue;
    log({ did: `${action.kind} in ${phase}` });
    if (action.kind === "kill") process.kill(process.pid, "SIGKILL");
    if (action.kind === "commit") {
      git("add", "-A");
      git("commit", "--allow-empty", "-m", "Mine");
      log({ commit: git("rev-parse", "HEAD").trim() });
    } else {
      overwrite("person", path, `person ${run}.${index}`);
      log({ saved: `person ${run}.${index}` });
    }
  }
}

fs.renameSync = (from, to) => {
  const isRestore = String(to).includes("set-aside");
  if (isRestore) moment("restore");
  renameSync(from, to);
  if (isRestore) moment("restore");
};
childProcess.spawn = (command, args, options) => {
  if (args.includes("checkout-index")) moment("restore");
  if (args.includes("update-index") || args.includes("write-tree")) moment("snapshot");
  return spawn(command, args, options);
};
syncBuiltinESMExports();

const { check, runSprint } = await import("harness-kit");
const result = await runSprint({
  workDir,
  outputDir: dir,
  contract: { objective: "Fix it", criteria: [{ id: "works", description: "It works" }] },
  limits: { maxAttempts: verdicts.length },
  generator: {
    generate: async ({ attempt }) => {
      moment("generation");
      for (const path of ["shared.txt", `made/${attempt}.txt`]) overwrite("generator", path, `attempt ${attempt}`);
      moment("generation");
      return { output: attempt };
    },
  },
  evaluator: check((attempt) => {
    moment("review");
    fs.writeFileSync(join(dir, "report.txt"), "left by the check");
    return verdicts[attempt - 1];
  }),
});
console.log(JSON.stringify(result));
