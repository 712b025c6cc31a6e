import { isUtf8 } from "node:buffer";
import { Misuse } from "./misuse.js";

/** A user's file as text, without its byte order mark. */
export function decoded(bytes: Buffer, name: string): string {
  if (isUtf8(bytes) && !bytes.includes(0)) return new TextDecoder().decode(bytes);
  const inExcel = /\.csv$/i.test(name) ? ' (in Excel: "CSV UTF-8")' : "";
  throw new Misuse(`${name} is not UTF-8 text. Save it as that${inExcel}.`);
}
