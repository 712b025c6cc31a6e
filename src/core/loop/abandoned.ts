// A function cannot be killed, so one that ignored its signal outlives its call to runSprint and can still write files.
const stillRunning = new Map<string, number>();

export function noteAbandoned(outputDir: string, work: Promise<unknown>): void {
  stillRunning.set(outputDir, (stillRunning.get(outputDir) ?? 0) + 1);
  const forget = (): void => {
    const left = (stillRunning.get(outputDir) as number) - 1;
    if (left > 0) stillRunning.set(outputDir, left);
    else stillRunning.delete(outputDir);
  };
  work.then(forget, forget);
}

/** Whether a step that this process stopped waiting for, and that was given `outputDir`, has yet to end. */
export function hasAbandonedStep(outputDir: string): boolean {
  return stillRunning.has(outputDir);
}
