import { mkdir, writeFile } from "node:fs/promises";
import { dirname, isAbsolute, join } from "node:path";
import * as z from "zod";

/** Contents by relative path. Directories are made as needed. */
export type Files = Record<string, string | Uint8Array>;

const staysInside = (path: string): boolean => path !== "" && !isAbsolute(path) && !path.split(/[\\/]/).includes("..");

export const filesSchema: z.ZodType<Files> = z
  .record(z.string(), z.union([z.string(), z.instanceof(Uint8Array)], { error: "use a string or bytes" }))
  .superRefine((files, context) => {
    for (const path of Object.keys(files).filter((name) => !staysInside(name))) {
      context.addIssue({ code: "custom", path: [path], message: 'give it a relative path, with no ".."' });
    }
  });

export async function writeFiles(directory: string, files: Files = {}): Promise<void> {
  for (const [path, content] of Object.entries(files)) {
    await mkdir(dirname(join(directory, path)), { recursive: true });
    await writeFile(join(directory, path), content);
  }
}
