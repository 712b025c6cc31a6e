import type { ElementHandle, Frame, JSHandle, Page } from "playwright";
import { groupBy } from "../../core/lists.js";
import { plural } from "../../core/text.js";
import { type BrowserCheck, type CheckOptions, type CheckResult, defineCheck, listed } from "../check.js";
import { hex, nearestPassing } from "../contrast/colour.js";
import type { Reading } from "../contrast/measure.js";
import { type Finding, type Scan, scanFrame } from "../contrast/scan.js";
import { addStandIns, type StandIns } from "../contrast/stand-ins.js";
import { pageCall } from "../in-page.js";
import { selectors } from "../options.js";
import { unlessBlank } from "./blank.js";

/** The options of `contrast`. */
export interface ContrastOptions extends CheckOptions {
  /** CSS selectors of parts that WCAG exempts and no program can recognise, such as logos. Default: none. */
  exclude?: readonly string[];
}

const neededBy = ({ sample }: Finding) => (sample.isLarge ? 3 : 4.5);
const isTooLow = (finding: Finding): finding is Required<Finding> =>
  finding.reading !== undefined && finding.reading.ratio < neededBy(finding);
/** Rounded down, so that 4.499 does not read as enough. */
const shown = ({ ratio }: Reading) => `${(Math.floor(ratio * 100) / 100).toFixed(2)}:1`;

async function scanPage(page: Page, exclude: readonly string[]) {
  const devtools = await page.context().newCDPSession(page);
  const scans: Scan[] = [];
  const standIns: JSHandle<StandIns>[] = [];
  const scanWithGeneratedText = async (frame: Frame, owner?: ElementHandle) => {
    scans.push(await scanFrame(frame, owner, devtools, exclude));
    const added: JSHandle<StandIns> = await frame.evaluateHandle(pageCall(addStandIns));
    if ((await added.evaluate((it) => it.count)) === 0) return;
    standIns.push(added);
    scans.push(await scanFrame(frame, owner, devtools, exclude));
  };
  await scanWithGeneratedText(page.mainFrame());
  for (const frame of page.frames().slice(1)) {
    if (frame.isDetached() || frame.url() === "" || frame.url().startsWith("chrome-error:")) continue;
    const owner = await frame.frameElement();
    const isExcluded = await owner.evaluate((it: Element, all) => all.some((one) => it.closest(one)), exclude);
    if (!isExcluded && (await owner.isVisible())) await scanWithGeneratedText(frame, owner);
  }
  await devtools.detach();
  return { scans, standIns };
}

/** One line for each pair of colours, since one CSS rule is usually behind it. */
function failure(failures: Required<Finding>[]): CheckResult {
  const groups = groupBy(failures, (each) => [each.reading.text, each.reading.background, neededBy(each)].join());
  const lines = [...groups.values()].map((group) => {
    const first = group[0] as Required<Finding>;
    const { text, background } = first.reading;
    const names = group.slice(0, 3).map(({ sample }) => sample.label);
    const where = `${names.join(", ")}${group.length > 3 ? ` and ${group.length - 3} more` : ""}`;
    const needed = `${neededBy(first)}:1`;
    return {
      evidence: `${where}: ${hex(text)} on ${hex(background)} is ${shown(first.reading)}, and needs ${needed}`,
      fix: `${names[0]}: opaque ${hex(nearestPassing(text, background, neededBy(first)))} would reach ${needed} on ${hex(background)}`,
    };
  });
  return {
    status: "fail",
    evidence: `Too little contrast in ${plural(failures.length, "piece")} of text:\n${listed(lines.map((line) => line.evidence))}`,
    fix: `Change the text colour or what lies behind it (the screenshot outlines them in pink):\n${listed(lines.map((line) => line.fix))}`,
  };
}

function verdictOn(scans: Scan[]): CheckResult {
  const findings = scans.flatMap((scan) => scan.findings);
  const failures = findings.filter(isTooLow);
  if (failures.length > 0) return failure(failures);
  const undecided = [
    ...findings.flatMap(({ sample }) => (sample.isShadowOnly ? `${sample.label} is drawn only by its shadow` : [])),
    ...(scans.every((scan) => scan.isComplete) ? [] : ["the page is too long, or its text keeps moving"]),
  ];
  if (undecided.length > 0) {
    const evidence = `Contrast could not be decided; leave such parts out with exclude:\n${listed(undecided)}`;
    return { status: "error", evidence, retry: { retryable: false } };
  }
  const readings = findings.flatMap(({ reading }) => reading ?? []).sort((a, b) => a.ratio - b.ratio);
  const unseen = findings.flatMap(({ reading, sample }) => (reading ? [] : sample.label));
  const summary = readings[0]
    ? `Measured ${plural(readings.length, "piece")} of text; the lowest contrast is ${shown(readings[0])}.`
    : "The page shows no text that the contrast rule applies to.";
  const note = unseen.length > 0 ? `\nNot judged, being covered or hidden:\n${listed(unseen, 3)}` : "";
  return { status: "pass", evidence: `${summary}${note}` };
}

/**
 * Text contrast to WCAG AA: 4.5:1, or 3:1 for large text. Every letter is read from rendered pixels, so gradients,
 * images, shadows and opacity count. What cannot be decided is `error`.
 */
export function contrast(options: ContrastOptions = {}): BrowserCheck {
  return defineCheck("contrast", { exclude: selectors.default([]) }, options, ({ exclude }) =>
    unlessBlank(async (page, visit) => {
      const { scans, standIns } = await scanPage(page, exclude);
      const failing = scans.find(({ findings }) => findings.some(isTooLow));
      const ids = failing?.findings.filter(isTooLow).map(({ sample }) => sample.id) ?? [];
      await failing?.survey.evaluate((it, ids) => it.mark(ids), ids);
      await visit.screenshot();
      if (failing) await Promise.all(scans.map(({ survey }) => survey.evaluate((it) => it.restore())));
      await Promise.all(standIns.map((added) => added.evaluate((it) => it.remove())));
      return verdictOn(scans);
    }),
  );
}
