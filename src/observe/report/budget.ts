/** What is left for the costly parts of one page, whichever sprint they come from. */
export class Budget {
  attachmentBytes = 20_000_000;
  diffMs = 2000;
  diffCharacters = 1_500_000;
  /** Evidence, fixes, notes and handoffs. */
  textCharacters = 4_000_000;
}
