import { isUtf8 } from "node:buffer";
import { Misuse } from "./misuse.js";

/** A user's file as text, without its byte order mark. */
export function decoded(bytes: Buffer, name: string): string {
  if (isUtf8(bytes) && !bytes.includes(0)) return new TextDecoder().decode(bytes);
  throw new Misuse(`${name} is not UTF-8 text. Save it as UTF-8 (in Excel: "CSV UTF-8").`);
}
