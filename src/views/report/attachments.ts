import { readFile, stat } from "node:fs/promises";
import { join } from "node:path";
import { secretScrubber } from "../../core/secrets.js";
import { clip } from "../../core/text.js";
import { materialOf } from "../../models/material.js";
import { realPathInside } from "../../system/files/paths.js";
import { evidencePath } from "../../system/files/work-dir.js";
import type { AttemptView } from "../sprint-view.js";
import { oneLine } from "../words.js";
import { type Budget, type Content, firstOf, Html, html, leftOut } from "./html.js";

const MAX_BYTES = 4_000_000;
const MAX_PER_ITEM = 12;
const MAX_LOG_LENGTH = 20_000;
const PICTURE = /\.(png|jpe?g|gif|webp)$/i;

async function embed(workDir: string, attempt: number, name: string, budget: Budget): Promise<Html> {
  const omitted = (why: string) => leftOut(`${evidencePath(attempt)}/${name} is left out: ${why}.`);
  if (!workDir) return omitted("this store keeps no files");
  try {
    // Both paths are checked, since the evidence directory could itself be a link out of the sprint.
    const directory = await realPathInside(workDir, join(workDir, evidencePath(attempt)));
    const path = directory && (await realPathInside(directory, name));
    if (!path) return omitted("it leads out of the evidence directory");
    const stats = await stat(path);
    if (!stats.isFile()) return omitted("it is not a file");
    if (stats.size > MAX_BYTES) return omitted(`it is over ${MAX_BYTES / 1e6} MB`);
    if (stats.size > budget.attachmentBytes) return omitted("the report has no room for more attachments");
    const material = materialOf(name, await readFile(path));
    if (material && "text" in material) {
      // An attachment that an earlier release stored may still hold a secret.
      const text = clip(secretScrubber()(material.text), MAX_LOG_LENGTH);
      budget.attachmentBytes -= text.length;
      return html`<details><summary><code>${name}</code></summary><pre>${text}</pre></details>`;
    }
    if (!material?.mediaType.startsWith("image/")) return omitted("it is neither text nor an image");
    budget.attachmentBytes -= stats.size;
    const data = new Html(Buffer.from(material.data).toString("base64"));
    // A checkbox enlarges it, since a report has no script.
    return html`<figure><label><img src="data:${material.mediaType};base64,${data}" alt="Screenshot from attempt ${attempt}">
      <input type="checkbox"> Enlarge</label>
      <figcaption class="quiet">Attempt ${attempt}: ${name}</figcaption></figure>`;
  } catch {
    return omitted("it is missing or cannot be read");
  }
}

/** An item's screenshots and logs, inside the page. */
export async function attachments(workDir: string, attempt: number, names: string[], budget: Budget): Promise<Content> {
  const [shown, more] = firstOf(names, MAX_PER_ITEM, "attachments");
  const embedded: Html[] = [];
  for (const name of shown) embedded.push(await embed(workDir, attempt, name, budget));
  return embedded.length > 0 && html`<div class="shots">${embedded}</div>${more}`;
}

/** Each screenshot that several attempts have, side by side. They are matched by criterion and by order. */
export async function screenshotsByAttempt(workDir: string, attempts: AttemptView[], budget: Budget): Promise<Content> {
  const series = new Map<string, [attempt: number, name: string][]>();
  for (const { number, review } of attempts) {
    for (const { criterionId, attachments: names = [] } of review?.items ?? []) {
      for (const [index, name] of names.filter((one) => PICTURE.test(one)).entries()) {
        const title = index === 0 ? criterionId : `${criterionId}, screenshot ${index + 1}`;
        series.set(title, [...(series.get(title) ?? []), [number, name]]);
      }
    }
  }
  const comparable = [...series].filter(([, shots]) => shots.length > 1);
  const [shown, more] = firstOf(comparable, MAX_PER_ITEM, "comparisons");
  const rows: Html[] = [];
  for (const [title, shots] of shown) {
    const figures: Html[] = [];
    for (const [attempt, name] of shots) figures.push(await embed(workDir, attempt, name, budget));
    rows.push(html`<p class="label">${oneLine(title)}</p><div class="shots compared">${figures}</div>`);
  }
  return rows.length > 0 && [rows, more];
}
