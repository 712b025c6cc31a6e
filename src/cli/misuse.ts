/** The command was given something that it cannot use. The message is printed as it is, with no stack. */
export class Misuse extends Error {
  override readonly name = "Misuse";
}
