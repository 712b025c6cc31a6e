import {
  ActivityCancellationType,
  ActivityFailure,
  ApplicationFailure,
  condition,
  defineUpdate,
  isCancellation,
  proxyActivities,
  setHandler,
  upsertMemo,
} from "@temporalio/workflow";
import {
  type Activities,
  ANSWER,
  type JobStatus,
  RESUME,
  type SentAnswer,
  STATUS,
  type Turn,
  type WorkflowInput,
} from "./protocol.js";

/** About a quarter of an hour of tries. A job that crashes every worker must not be retried for ever. */
const RETRY = { initialInterval: "1s", maximumInterval: "1m", maximumAttempts: 20 } as const;

function refuseUnlessAnswerable({ status, reason, bestAttempt }: JobStatus, { decision, hasOutput }: SentAnswer): void {
  if (reason !== "needs-human") {
    throw ApplicationFailure.nonRetryable(`it is not waiting for an answer (${reason ?? status})`, "WRONG_STATUS");
  }
  if (decision === "accept" && bestAttempt === undefined && !hasOutput) {
    throw ApplicationFailure.nonRetryable(
      "it has no reviewed attempt to accept; give an output, reject it or retry",
      "WRONG_STATUS",
    );
  }
}

/** Runs the sprint until it is finished. Each pause is a wait in Temporal, which holds no worker. */
export async function harnessKitSprint({ heartbeatTimeoutMs }: WorkflowInput): Promise<JobStatus> {
  const { harnessKitRunSprint } = proxyActivities<Activities>({
    // Temporal demands a limit. The sprint has its own, and the heartbeat finds a dead worker.
    startToCloseTimeout: "365d",
    heartbeatTimeout: heartbeatTimeoutMs,
    cancellationType: ActivityCancellationType.WAIT_CANCELLATION_COMPLETED,
    retry: RETRY,
  });
  let job: JobStatus = { status: "running" };
  let answers = 0;
  let answer: Turn["answer"];
  let goOn = true;

  const publish = (status: JobStatus): void => {
    job = status;
    upsertMemo({ [STATUS]: status });
  };
  const resume = (): void => {
    goOn = true;
    publish({ status: "running" });
  };
  const takeAnswer = (sent: SentAnswer): void => {
    answer = { ...sent, answersBefore: answers };
    resume();
  };
  setHandler(defineUpdate(RESUME), resume);
  setHandler(defineUpdate<void, [SentAnswer]>(ANSWER), takeAnswer, {
    validator: (sent) => refuseUnlessAnswerable(job, sent),
  });

  for (;;) {
    await condition(() => goOn);
    goOn = false;
    let ended: JobStatus;
    try {
      // An answer stays until the next replaces it: a run that errored may not have applied it.
      ({ job: ended, answers } = await harnessKitRunSprint({ answer }));
    } catch (error) {
      if (isCancellation(error) || !(error instanceof ActivityFailure)) throw error;
      const code = error.cause instanceof ApplicationFailure ? error.cause.type : undefined;
      ended = { status: "errored", code: code ?? "worker-lost" };
    }
    const isFinished = ended.status !== "paused" && ended.status !== "errored";
    if (isFinished || !goOn) publish(ended);
    if (isFinished) return ended;
  }
}
