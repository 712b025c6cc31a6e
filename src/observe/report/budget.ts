/** How much room one page has left for its large parts, over all its sprints. */
export class Budget {
  attachmentBytes = 20_000_000;
  diffMs = 2000;
  diffCharacters = 1_500_000;
  /** Evidence, fixes, notes and handoffs. */
  textCharacters = 4_000_000;
}
