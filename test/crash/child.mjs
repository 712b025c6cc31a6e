// Runs the sprint from dist/, and gets SIGKILL at the chosen moment: the nth time that it is in the given phase.
import fs from "node:fs";
import { syncBuiltinESMExports } from "node:module";
import { setTimeout as sleep } from "node:timers/promises";
import { sprintOptions } from "./sprint.mjs";

const { workDir, ending, phase, nth, fraction } = JSON.parse(process.argv[2]);
const report = (message) => fs.writeSync(1, `${JSON.stringify(message)}\n`);
const counts = {};

function reach(name, path, lastAct) {
  counts[name] = (counts[name] ?? 0) + 1;
  if (name !== phase || counts[name] !== nth) return;
  lastAct?.();
  report({ killedAt: path });
  process.kill(process.pid, "SIGKILL");
}

const { writeFileSync, renameSync } = fs;
fs.writeFileSync = (file, text, options) => {
  const bytes = Buffer.from(text);
  const writePart = () => writeFileSync(file, bytes.subarray(0, Math.ceil(fraction * (bytes.length - 1))), options);
  const isJournal = typeof file === "number";
  reach(isJournal ? "journal write" : file.includes(".lock") ? "lock write" : "view write", file, writePart);
  writeFileSync(file, text, options);
  if (isJournal) reach("after an event", text);
};
fs.renameSync = (path, to) => {
  renameSync(path, to);
  if (path.startsWith(`${workDir}/output/`)) reach("restore", path);
};
const { copyFile, writeFile } = fs.promises;
fs.promises.copyFile = async (from, to, mode) => {
  await copyFile(from, to, mode);
  reach(to.includes(".snapshots") ? "snapshot" : "restore", to);
};
fs.promises.writeFile = async (path, text, options) => {
  await writeFile(path, text, options);
  reach("snapshot", path);
};
syncBuiltinESMExports();

const { runSprint } = await import("harness-kit");
const moment = async (name) => {
  reach(name, "");
  await sleep(1);
};
report({ loaded: true });
try {
  report({ result: await runSprint(sprintOptions(workDir, ending, { report, moment })), counts });
} catch (error) {
  report({ error: { code: error.code, message: error.message } });
}
