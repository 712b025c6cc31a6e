/** One file of an attempt. */
export interface SnapshotFile {
  /** Relative to `outputDir`, with forward slashes. */
  path: string;
  size: number;
  /** SHA-256, in hex. */
  digest: string;
  read: () => Promise<Uint8Array>;
}
