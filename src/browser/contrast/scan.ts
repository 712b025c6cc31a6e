import type { CDPSession, ElementHandle, Frame, JSHandle } from "playwright";
import { pageCall } from "../in-page.js";
import { makeGeometry } from "./geometry.js";
import { type Picture, type Pictures, type Point, type Reading, readSample } from "./measure.js";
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

type Clip = Record<"x" | "y" | "width" | "height", number>;

/** Most of the cost is in encoding and decoding pixels, so the screenshot covers only the text. */
function clipAround(samples: Sample[]): Clip {
  const [left, top, right, bottom] = samples
    .flatMap(({ boxes }) => boxes)
    .reduce(
      (a, b) => [Math.min(a[0], b[0]), Math.min(a[1], b[1]), Math.max(a[2], b[2]), Math.max(a[3], b[3])],
      samples[0]?.boxes[0] ?? [0, 0, 1, 1],
    );
  const [x, y] = [Math.floor(left), Math.floor(top)];
  return { x, y, width: Math.ceil(right) - x, height: Math.ceil(bottom) - y };
}

function contentOrigin(owner: ElementHandle): Promise<Point> {
  return owner.evaluate((element: Element): Point => {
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
  const { PNG } = (await import("pngjs")).default;
  const survey: JSHandle<Survey> = await frame.evaluateHandle(
    pageCall(makeSurvey, findPieces, makePainter, makeGeometry, exclude),
  );
  const picture = async (how: Paint, clip: Clip): Promise<Picture> => {
    await survey.evaluate((it, how) => it.paint(how), how);
    const timeout = 0;
    return PNG.sync.read(await (owner ? owner.screenshot({ timeout }) : frame.page().screenshot({ clip, timeout })));
  };
  const pauseScripts = (value: boolean) => devtools.send("Emulation.setScriptExecutionDisabled", { value });

  const findings = new Map<number, Finding>();
  let hasMovingText = false;
  let screenfuls = 0;
  while ((await survey.evaluate((it) => it.advance())) && ++screenfuls <= MAX_SCREENFULS) {
    // Timers that fall due meanwhile are lost, so scripts are paused only on a page whose text has been seen to move.
    const hold = hasMovingText && !owner;
    if (hold) await pauseScripts(true);
    // The samples travel as one string, since Playwright is slow to carry thousands of small arrays.
    const samples: Sample[] = JSON.parse(await survey.evaluate((it) => JSON.stringify(it.look())));
    const clip = clipAround(samples);
    const origin: Point = owner ? await contentOrigin(owner) : [-clip.x, -clip.y];
    const pictures: Pictures = {
      hidden: await picture("hidden", clip),
      solid: await picture("solid", clip),
      normal: await picture("normal", clip),
    };
    const moved = await survey.evaluate((it) => it.finish());
    if (hold) await pauseScripts(false);
    hasMovingText ||= moved.length > 0;

    for (const sample of samples.filter(({ id }) => !moved.includes(id))) {
      const reading = readSample(pictures, sample, origin);
      const before = findings.get(sample.id)?.reading;
      if (!before || (reading && reading.ratio < before.ratio)) findings.set(sample.id, { sample, reading });
    }
  }
  await survey.evaluate((it) => it.restore());
  return { findings: [...findings.values()], isComplete: screenfuls <= MAX_SCREENFULS, survey };
}
