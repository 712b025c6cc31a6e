import * as z from "zod";
import type { ModelTool } from "../../core/model.js";
import { clip } from "../../core/text.js";
import { type ToolContext, tool } from "../../core/tool.js";
import { isAttachment, readMaterial } from "../../models/material.js";
import { bindTool } from "../../models/toolbox.js";
import type { FindVisible, VisibleFile } from "./visible-files.js";

const MAX_MATCHES = 500;
const MAX_LINE_LENGTH = 400;

const where = z.string().default(".").describe("A directory or file, relative to the work's root");

/** Read-only tools over the files that a judge may see. None repeats its arguments, which could then be "quoted". */
export function readOnlyTools(findVisible: FindVisible, context: ToolContext): ModelTool[] {
  async function find(path: string): Promise<VisibleFile[]> {
    const files = await findVisible(path, "node_modules");
    if (!files) throw new Error("There is no such path in the work.");
    return files;
  }

  const list = tool({
    name: "list_files",
    description: "Lists the files of the work at any depth, apart from node_modules.",
    input: z.object({ path: where }),
    run: async ({ path }) => (await find(path)).map(({ name }) => name).join("\n") || "No files.",
  });

  const search = tool({
    name: "search_files",
    description: "Finds the lines of text files that contain some text, in any letter case. It is not a pattern.",
    input: z.object({ text: z.string().min(1), path: where }),
    run: async ({ text, path }, { signal }) => {
      const wanted = text.toLowerCase();
      const found: string[] = [];
      for (const { name, realPath } of await find(path)) {
        signal.throwIfAborted();
        const file = await readMaterial(name, realPath).catch(() => undefined);
        if (!file) found.push(`${name}: not searched, as it is too large or is not text`);
        if (!file || isAttachment(file)) continue;
        for (const [index, line] of file.text.split("\n").entries()) {
          if (line.toLowerCase().includes(wanted)) found.push(`${name}:${index + 1}: ${clip(line, MAX_LINE_LENGTH)}`);
          if (found.length >= MAX_MATCHES) return `${found.join("\n")}\nThere may be more: narrow the search.`;
        }
      }
      return found.join("\n") || "No matches.";
    },
  });

  const read = {
    name: "read_file",
    description: "Reads one file of the work: text, an image or a PDF.",
    input: z.object({ path: z.string() }),
    run: async ({ path }: { path: string }) => {
      const [file, ...others] = await find(path);
      if (!file || others.length > 0) throw new Error("That is a directory: use list_files.");
      const material = await readMaterial(file.name, file.realPath);
      return isAttachment(material) ? { text: `${file.name} is attached.`, images: [material] } : material.text;
    },
  };

  return [list, read, search].map((one) => bindTool(one, context));
}
