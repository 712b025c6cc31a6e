import { StringDecoder } from "node:string_decoder";

/** Collects a stream in bounded memory, keeping its head and its tail. */
export class BoundedOutput {
  readonly #maxBytes: number;
  readonly #head: Buffer[] = [];
  #tail: Buffer[] = [];
  #headBytes = 0;
  #tailBytes = 0;
  #totalBytes = 0;

  constructor(maxBytes: number) {
    this.#maxBytes = maxBytes;
  }

  get truncated(): boolean {
    return this.#totalBytes > this.#maxBytes;
  }

  add(chunk: Buffer): void {
    this.#totalBytes += chunk.length;
    const forHead = Math.min(chunk.length, Math.floor(this.#maxBytes / 2) - this.#headBytes);
    if (forHead > 0) this.#head.push(chunk.subarray(0, forHead));
    this.#headBytes += forHead;
    if (forHead === chunk.length) return;
    this.#tail.push(chunk.subarray(forHead));
    this.#tailBytes += chunk.length - forHead;
    if (this.#tailBytes > 2 * this.#maxBytes) this.#trimTail();
  }

  /** All of it, unless it is `truncated`. */
  bytes(): Buffer {
    return Buffer.concat([...this.#head, ...this.#tail]);
  }

  text(): string {
    if (!this.truncated) return this.bytes().toString();
    const tail = this.#trimTail();
    // Streaming holds back half a character at the end of the head; the other cut leaves half of one to drop.
    const start = new TextDecoder().decode(Buffer.concat(this.#head), { stream: true });
    const end = tail.toString().replace(/^\ufffd{1,3}/, "");
    return `${start}\n[… ${this.#totalBytes - this.#maxBytes} bytes left out …]\n${end}`;
  }

  #trimTail(): Buffer {
    const tail = Buffer.concat(this.#tail).subarray(this.#headBytes - this.#maxBytes);
    this.#tail = [tail];
    this.#tailBytes = tail.length;
    return tail;
  }
}

/** A longer line is dropped, so that a program that never ends one cannot fill the memory. */
const MAX_LINE_LENGTH = 32 * 1024 * 1024;

/** Gives a function that takes a stream's chunks. Call it with none at the end, for a last line that has no line end. */
export function splitLines(onLine: (line: string) => void): (chunk?: Buffer) => void {
  const decoder = new StringDecoder();
  let line: string | undefined = "";
  return (chunk) => {
    const parts = (chunk ? decoder.write(chunk) : `${decoder.end()}\n`).split("\n");
    for (const [index, part] of parts.entries()) {
      line = line === undefined || line.length > MAX_LINE_LENGTH ? undefined : line + part;
      if (index === parts.length - 1) return;
      if (line) onLine(line);
      line = "";
    }
  };
}
