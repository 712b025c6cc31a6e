import { existsSync } from "node:fs";
import { fileURLToPath } from "node:url";

/** The path of a public data set kept beside the checkout, and whether it is there. Says so when it is not. */
export function outsideData(name: string) {
  const dir = fileURLToPath(new URL(`../../../shared/data/${name}`, import.meta.url));
  const present = existsSync(dir);
  if (!present) console.warn(`Skipping the tests on ${name}: there is no ../shared/data/${name} beside this checkout.`);
  return { dir, present };
}
