import { mkdir, writeFile } from "node:fs/promises";
import { join } from "node:path";
import type { Page } from "playwright";
import { errnoOf } from "../core/errors.js";

/** Taller images are refused by models, or shrunk until they cannot be read. */
const MAX_HEIGHT = 4000;
const SCREENSHOT_TIMEOUT_MS = 10_000;

export function capture(page: Page, fullPage = false): Promise<Buffer> {
  const clip = { x: 0, y: 0, width: page.viewportSize()?.width ?? MAX_HEIGHT, height: MAX_HEIGHT };
  return page.screenshot({ timeout: SCREENSHOT_TIMEOUT_MS, ...(fullPage && { fullPage, clip }) });
}

/** Never overwrites: resolves to the name that the file got. */
export async function saveScreenshot(evidenceDir: string, label: string, png: Uint8Array): Promise<string> {
  const stem = (label.match(/[a-z\d]+/gi) ?? ["page"]).join("-").toLowerCase().slice(0, 80);
  await mkdir(evidenceDir, { recursive: true });
  for (let copy = 1; ; copy++) {
    const name = `${stem}${copy > 1 ? `-${copy}` : ""}.png`;
    try {
      await writeFile(join(evidenceDir, name), png, { flag: "wx" });
      return name;
    } catch (error) {
      if (errnoOf(error) !== "EEXIST") throw error;
    }
  }
}
