import type { CDPSession, ElementHandle, Frame, JSHandle } from "playwright";
import { pageCall } from "../in-page.js";
import { SCREENSHOT_TIMEOUT_MS } from "../screenshots.js";
import { makeGeometry } from "./geometry.js";
import { type Picture, type Pictures, type Reading, readSample } from "./measure.js";
import { makePainter, type Paint } from "./painter.js";
import { findPieces } from "./pieces.js";
import { makeSurvey, type Sample, type Survey } from "./survey.js";

const MAX_SCREENFULS = 100;

/** A piece of text and its worst letter. With no reading, it is not visible. */
export interface Finding {
  sample: Sample;
  reading?: Reading;
}

export interface Scan {
  findings: Finding[];
  /** False if there was text left after the most screenfuls that are read. */
  isComplete: boolean;
  survey: JSHandle<Survey>;
}

function contentOrigin(owner: ElementHandle): Promise<[number, number]> {
  return owner.evaluate((element: Element): [number, number] => {
    const { paddingLeft, paddingTop } = getComputedStyle(element);
    return [element.clientLeft + Number.parseFloat(paddingLeft), element.clientTop + Number.parseFloat(paddingTop)];
  });
}

/** Reads the contrast of all the text in one frame from its pixels. `owner` is the frame's element, if it has one. */
export async function scanFrame(
  frame: Frame,
  owner: ElementHandle | undefined,
  devtools: CDPSession,
  exclude: readonly string[],
): Promise<Scan> {
  const { PNG } = await import("pngjs");
  const survey: JSHandle<Survey> = await frame.evaluateHandle(
    pageCall(makeSurvey, findPieces, makePainter, makeGeometry, exclude),
  );
  const origin: [number, number] = owner ? await contentOrigin(owner) : [0, 0];
  const picture = async (how: Paint): Promise<Picture> => {
    await survey.evaluate((it, how) => it.paint(how), how);
    if (owner) return PNG.sync.read(await owner.screenshot({ timeout: SCREENSHOT_TIMEOUT_MS }));
    const { data } = await devtools.send("Page.captureScreenshot", { optimizeForSpeed: true });
    return PNG.sync.read(Buffer.from(data, "base64"), { checkCRC: false });
  };
  const holdScripts = (value: boolean) => devtools.send("Emulation.setScriptExecutionDisabled", { value });

  const findings = new Map<number, Finding>();
  let isRestless = false;
  for (let screenful = 0; await survey.evaluate((it) => it.advance()); screenful++) {
    if (screenful === MAX_SCREENFULS) return { findings: [...findings.values()], isComplete: false, survey };
    // Timers that fall due meanwhile are lost, so scripts are held only on a page whose text has been seen to move.
    const hold = isRestless && !owner;
    if (hold) await holdScripts(true);
    const samples = await survey.evaluate((it) => it.look());
    const pictures: Pictures = {
      hidden: await picture("hidden"),
      solid: await picture("solid"),
      normal: await picture("normal"),
    };
    const moved = await survey.evaluate((it) => it.finish());
    if (hold) await holdScripts(false);
    isRestless ||= moved.length > 0;

    for (const sample of samples.filter(({ id }) => !moved.includes(id))) {
      const reading = readSample(pictures, sample, origin);
      const before = findings.get(sample.id)?.reading;
      if (!before || (reading && reading.ratio < before.ratio)) findings.set(sample.id, { sample, reading });
    }
  }
  return { findings: [...findings.values()], isComplete: true, survey };
}
