import { implementing, trueOrFalse } from "../../core/validate.js";

/** Where progress goes: `process.stderr`, or anything with a `write`. */
export interface ProgressStream {
  write: (text: string) => unknown;
  isTTY?: boolean;
  columns?: number;
}

const TICK_MS = 100;
const SPINNER = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏";
const CLEAR_LINE = "\r\x1b[2K";
const COLOURS = { good: 32, bad: 31, warning: 33, quiet: 2 };

export interface Line {
  text: string;
  tone?: keyof typeof COLOURS;
}

export const toneOfEnding = (status: string): Line["tone"] =>
  status === "failed" ? "bad" : status === "passed" || status === "accepted" ? "good" : "warning";

/** Where and how progress is shown. */
export interface ScreenOptions {
  /** Default: `process.stderr`. */
  stream?: ProgressStream;
  /** Whether the last line is redrawn, to show how it stands now. Default: true on a terminal. */
  live?: boolean;
}

export const screenOptions = {
  stream: implementing<ProgressStream>("write").optional(),
  live: trueOrFalse.optional(),
};

/** Lines that stay and, on a terminal, one below them that is redrawn. */
export class Screen {
  readonly #stream: ProgressStream;
  readonly isLive: boolean;
  readonly #hasColour: boolean;
  #status: (() => string) | undefined;
  #timer: NodeJS.Timeout | undefined;
  #frame = 0;

  constructor({ stream = process.stderr, live }: ScreenOptions) {
    this.#stream = stream;
    this.isLive = live ?? (stream.isTTY === true && process.env.TERM !== "dumb");
    this.#hasColour = this.isLive && !process.env.NO_COLOR;
  }

  print(lines: Line[]): void {
    if (lines.length === 0) return;
    const painted = lines.map(({ text, tone }) =>
      tone && this.#hasColour ? `\x1b[${COLOURS[tone]}m${text}\x1b[0m\n` : `${text}\n`,
    );
    this.#stream.write(`${this.#status ? CLEAR_LINE : ""}${painted.join("")}`);
    this.#draw();
  }

  /** Keeps `status` on the last line until `hide`. */
  show(status: () => string): void {
    if (!this.isLive) return;
    const wasHidden = !this.#status;
    this.#status = status;
    if (!wasHidden) return;
    this.#timer = setInterval(() => this.#draw(), TICK_MS).unref();
    this.#draw();
  }

  hide(): void {
    if (this.#status) this.#stream.write(CLEAR_LINE);
    clearInterval(this.#timer);
    this.#status = undefined;
  }

  #draw(): void {
    if (!this.#status) return;
    const line = [...`${SPINNER[this.#frame++ % SPINNER.length]} ${this.#status()}`];
    const fitted = line.slice(0, (this.#stream.columns || 80) - 1).join("");
    // Wrapping is off for the write: wide characters could still overflow, and a wrapped line cannot be cleared.
    this.#stream.write(`${CLEAR_LINE}\x1b[?7l${fitted}\x1b[?7h`);
  }
}
