/** The app under review, answering at `url`. */
export interface App {
  url: string;
  /** What a started app has printed. */
  log?: () => string;
  close: () => Promise<void>;
}

/** The work is wrong, as opposed to a check that could not be made. */
export class AppFault extends Error {
  readonly fix: string;

  constructor(message: string, fix: string) {
    super(message);
    this.fix = fix;
  }
}
