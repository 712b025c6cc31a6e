import type { Browser } from "playwright";
import which from "which";
import { messageOf, StepError } from "../core/errors.js";
import { clip } from "../core/text.js";
import { cleanEnvironment } from "../system/process/environment.js";

const NAMES = [
  "chromium",
  "chromium-browser",
  "google-chrome",
  "google-chrome-stable",
  "chrome",
  "/Applications/Chromium.app/Contents/MacOS/Chromium",
  "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
];
const HOW_TO_GET_ONE =
  "Install one with `npx playwright install chromium` or your package manager (`apt-get install chromium`), " +
  "or point executablePath or HARNESS_KIT_CHROMIUM at one.";
const QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"];
/** Each context would otherwise start two more processes, for an address bar and a spare. */
const UNUSED_FEATURES = "WebUIOmniboxPopup,WebUIOmniboxAimPopup,WebUIOmniboxFullPopup,SpareRendererForSitePerProcess";
/** Chromium reads only the last such list, so ours must repeat Playwright's. A test fails if theirs grows. */
const PLAYWRIGHT_FEATURES = [
  "AimEnabled,AvoidCorsURLLoaderRestartOnRedirect,AvoidUnnecessaryBeforeUnloadCheckSync,DestroyProfileOnBrowserClose",
  "HttpsFirstBalancedModeAutoEnable,HttpsUpgrades,LensOverlay,MediaRouter,NetworkTimeServiceQuerying,OptimizationHints",
  "PaintHolding,PreconnectToSearch,SuppressFullscreenFromUnfocusedView,TcpPortRandomizationWin",
  "ThirdPartyStoragePartitioning,msEdgeUpdateLaunchServicesPreferredVersion,msForceBrowserSignIn",
].join();

/** A setting that points at nothing is refused rather than passed over. */
export async function findChromium(executablePath?: string): Promise<string> {
  const setting = executablePath ?? (process.env.HARNESS_KIT_CHROMIUM || undefined);
  for (const name of setting === undefined ? NAMES : [setting]) {
    const found = await which(name, { nothrow: true });
    if (found) return found;
  }
  if (setting === undefined) {
    const { chromium } = await import("playwright");
    const own = await which(chromium.executablePath(), { nothrow: true });
    if (own) return own;
  }
  const where = setting === undefined ? "on PATH or among Playwright's browsers" : `at ${setting}`;
  throw new StepError(`There is no Chromium ${where}. ${HOW_TO_GET_ONE}`, { retryable: false });
}

/** Playwright drives it through a pipe, and Chromium exits when that closes, so it cannot outlive a killed harness. */
export async function launchChromium(executablePath: string, args: string[]): Promise<Browser> {
  const { chromium } = await import("playwright");
  const features = `--disable-features=${PLAYWRIGHT_FEATURES},${UNUSED_FEATURES}`;
  try {
    return await chromium.launch({
      executablePath,
      // Greyscale smoothing draws text alike on every machine, without coloured fringes.
      args: [...QUIET, "--disable-gpu", "--disable-lcd-text", features, ...args],
      env: cleanEnvironment(),
      timeout: 60_000,
      handleSIGINT: false,
      handleSIGTERM: false,
      handleSIGHUP: false,
    });
  } catch (cause) {
    const reason = clip(messageOf(cause).replace(/<launching>.*/g, ""), 1500);
    throw new StepError(`Chromium at ${executablePath} did not start. ${HOW_TO_GET_ONE}\n${reason}`, { cause });
  }
}
