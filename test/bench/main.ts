// Runs every benchmark in this folder, or those named: npm run bench -- loop batch
import { execFileSync } from "node:child_process";
import { readdirSync } from "node:fs";
import { availableParallelism } from "node:os";
import { join } from "node:path";

const all = readdirSync(import.meta.dirname)
  .filter((name) => name.endsWith(".ts") && name !== "main.ts")
  .map((name) => name.slice(0, -3));
const words = process.argv.slice(2);
// What follows "real" is its own parts and flags.
const realArguments = words.includes("real") ? words.splice(words.indexOf("real") + 1) : [];
const chosen = words.length > 0 ? words : all;
const unknown = chosen.find((name) => !all.includes(name));
if (unknown) throw new Error(`There is no benchmark named ${unknown}; choose from ${all.join(", ")}.`);

console.log(`Node ${process.versions.node}, ${process.platform}, ${availableParallelism()} cores`);
for (const name of chosen) {
  console.log(`\n## ${name}\n`);
  const script = [join(import.meta.dirname, `${name}.ts`), ...(name === "real" ? realArguments : [])];
  execFileSync(process.execPath, ["--import", "tsx", ...script], { stdio: "inherit" });
}
