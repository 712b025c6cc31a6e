import { existsSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { optional } from "./prerequisite.js";

/** The path of a public data set kept beside the checkout, and whether it is there. */
export function outsideData(name: string) {
  const dir = fileURLToPath(new URL(`../../../shared/data/${name}`, import.meta.url));
  const present = optional(`The data set ${name}`, existsSync(dir), `Put a copy in ../shared/data/${name}.`);
  return { dir, present };
}
