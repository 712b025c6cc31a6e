import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { appendRows, readRows } from "../../system/files/durable.js";
import { osPath } from "../../system/files/paths.js";
import { statsOf } from "../../system/files/tree.js";
import { SnapshotStore } from "../copies/store.js";
import type { FileIndex } from "../git/file-index.js";

const LOG = "forms.jsonl";
/** Past this, one listing of every file is safer than a command line of names. */
const MAX_PATHS_NAMED = 100;
const ATTRIBUTES = ".gitattributes";

interface Row {
  path: string;
  blob: string;
  onDisk: string;
}

/**
 * Remembers the line ends that files were written with. A project's trees hold text as git will commit it, so with
 * `core.autocrlf` or a `text` attribute a checkout would bring a file back with other line ends.
 */
export class LineEndings {
  /** Whether git may convert anything here. If not, nothing is asked or stored. */
  isActive = false;
  readonly #index: FileIndex;
  readonly #directory: string;
  readonly #store: SnapshotStore;
  /** By blob and path: "lf", "crlf", or the digest of a copy where the two are mixed. */
  readonly #forms = new Map<string, string>();

  constructor(index: FileIndex, directory: string) {
    this.#index = index;
    this.#directory = directory;
    this.#store = new SnapshotStore(directory);
  }

  /** Reads what earlier calls noted, and then the files as they are. */
  async start(): Promise<void> {
    this.isActive ||= await this.#mayConvert();
    if (!this.isActive) return;
    for (const [key = "", form = ""] of readRows(join(this.#directory, LOG))) this.#forms.set(key, form);
    await this.#note(await this.#list());
  }

  /** Call it once the paths have been staged. */
  async noteStaged(paths: readonly string[]): Promise<void> {
    this.isActive ||= paths.some((path) => path.endsWith(ATTRIBUTES));
    if (!this.isActive || paths.length === 0) return;
    await this.#store.prepare();
    appendRows(join(this.#directory, LOG), await this.#note(await this.#list(paths)));
  }

  /** Call it once git has written the paths. */
  async putBack(paths: readonly string[]): Promise<void> {
    if (!this.isActive || paths.length === 0) return;
    const rewritten: string[] = [];
    for (const { path, blob, onDisk } of await this.#list(paths)) {
      const form = this.#forms.get(`${blob} ${path}`);
      if (form === undefined || form === onDisk || !statsOf(this.#index.git.dir, path)?.isFile()) continue;
      const file = osPath(this.#index.git.dir, path);
      const lineEnd = { lf: "\n", crlf: "\r\n" }[form];
      const converted = lineEnd && Buffer.from(readFileSync(file, "latin1").replace(/\r?\n/g, lineEnd), "latin1");
      writeFileSync(file, converted || (await this.#store.read(form)));
      rewritten.push(path);
    }
    // The files are staged again, or git would take their new size for a change.
    await this.#index.stage(rewritten);
  }

  async #mayConvert(): Promise<boolean> {
    const { git } = this.#index;
    const [settings = "", tracked, own] = await Promise.all([
      git.ask(["config", "--get-regexp", String.raw`^core\.(autocrlf|attributesfile)$`]),
      this.#index.run(["ls-files", "--", `*${ATTRIBUTES}`]),
      git.run(["rev-parse", "--path-format=absolute", "--git-path", "info/attributes"]),
    ]);
    const global = join(process.env.XDG_CONFIG_HOME || join(homedir(), ".config"), "git", "attributes");
    return !/^(core\.autocrlf false)?$/.test(settings) || tracked !== "" || existsSync(own) || existsSync(global);
  }

  async #list(paths?: readonly string[]): Promise<Row[]> {
    const canName = paths && paths.length <= MAX_PATHS_NAMED && paths.every((path) => typeof osPath(path) === "string");
    const names = canName ? paths.map((path) => `:(literal)${path}`) : [];
    const wanted = paths && new Set(paths);
    return (await this.#index.list(["ls-files", "--stage", "--eol", "-z", "--", ...names])).flatMap((row) => {
      const [, blob = "", onDisk = "", path = ""] = /^\d+ (\w+) \d\ti\/\S* +w\/(\S*)[^\t]*\t(.*)$/s.exec(row) ?? [];
      return ["lf", "crlf", "mixed"].includes(onDisk) && (wanted?.has(path) ?? true) ? { path, blob, onDisk } : [];
    });
  }

  async #note(rows: readonly Row[]): Promise<[string, string][]> {
    const noted: [string, string][] = [];
    for (const { path, blob, onDisk } of rows) {
      if (onDisk === "mixed") await this.#store.prepare();
      const form = onDisk === "mixed" ? await this.#store.addFile(osPath(this.#index.git.dir, path)) : onDisk;
      this.#forms.set(`${blob} ${path}`, form);
      noted.push([`${blob} ${path}`, form]);
    }
    return noted;
  }
}
