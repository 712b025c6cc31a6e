import { readFile, stat } from "node:fs/promises";
import { join } from "node:path";
import { realPathInside } from "../../core/paths.js";
import { secretScrubber } from "../../core/secrets.js";
import { clip } from "../../core/text.js";
import { materialOf } from "../../models/material.js";
import { evidencePath } from "../../stores/directory/layout.js";
import type { Budget } from "./budget.js";
import { type Content, Html, html } from "./html.js";
import { firstOf, leftOut } from "./parts.js";

const MAX_BYTES = 4_000_000;
const MAX_PER_ITEM = 12;
const MAX_LOG_LENGTH = 20_000;

async function embed(workDir: string, attempt: number, name: string, budget: Budget): Promise<Html> {
  const omitted = (why: string) => leftOut(`${evidencePath(attempt)}/${name} is left out: ${why}.`);
  try {
    // Twice, since the evidence directory could itself be a link out of the sprint.
    const directory = await realPathInside(workDir, join(workDir, evidencePath(attempt)));
    const path = directory && (await realPathInside(directory, name));
    if (!path) return omitted("it leads out of the evidence directory");
    const stats = await stat(path);
    if (!stats.isFile()) return omitted("it is not a file");
    if (stats.size > MAX_BYTES) return omitted(`it is over ${MAX_BYTES / 1e6} MB`);
    if (stats.size > budget.attachmentBytes) return omitted("the report has no room for more attachments");
    const material = materialOf(name, await readFile(path));
    if (material && "text" in material) {
      // Version 0.1 stored attachments as they were written.
      const text = clip(secretScrubber()(material.text), MAX_LOG_LENGTH);
      budget.attachmentBytes -= text.length;
      return html`<details><summary><code>${name}</code></summary><pre>${text}</pre></details>`;
    }
    if (!material?.mediaType.startsWith("image/")) return omitted("it is neither text nor an image");
    budget.attachmentBytes -= stats.size;
    const data = new Html(Buffer.from(material.data).toString("base64"));
    return html`<figure><img src="data:${material.mediaType};base64,${data}" alt="Screenshot from attempt ${attempt}">
      <figcaption class="quiet">${name}</figcaption></figure>`;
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
