import { findChromium } from "../../src/browser/chromium.js";
import { prerequisite } from "./prerequisite.js";

/** Where the library itself finds Chromium, if it does. */
export const chromiumPath = await findChromium().catch(() => undefined);

/** For `describe.skipIf(!hasChromium)`. */
export const hasChromium = prerequisite(
  "Chromium",
  chromiumPath !== undefined,
  "Install it with `apt-get install chromium` or `npx playwright install chromium`.",
);
