import type { Attributes, Tracer } from "@opentelemetry/api";
import * as z from "zod";
import type { SprintEvent } from "../../core/journal/events.js";
import { implementing, parseOptions } from "../../core/validate.js";
import type { ProjectEvent } from "../../project/index.js";
import { CallSpans } from "./call-spans.js";

/** The options of `traces`. */
export interface TracesOptions {
  /** Default: one from the global provider, which records nothing until you register an SDK. */
  tracer?: Tracer;
  /** Also record the objective, outputs, evidence, notes and error messages. Default: false. */
  content?: boolean;
  /** Added to the sprint's span, such as the id of a job. Default: none. */
  attributes?: Attributes;
}

/** An `onEvent` listener for a project, or for one sprint at a time. */
export interface TracesListener {
  (event: SprintEvent | ProjectEvent): void;
  /** Ends any open spans as errors. A sprint's ending closes them itself; call it if `runSprint` throws. */
  close: () => void;
}

const optionsSchema = z.strictObject({
  tracer: implementing<Tracer>("startSpan").optional(),
  content: z.boolean({ error: "use true or false" }).default(false),
  attributes: z.record(z.string(), z.custom<Attributes[string]>(), { error: "use an object" }).default({}),
});

/**
 * Records OpenTelemetry spans for the sprint, each attempt, and each try at a generation or a review, under the span
 * that is active when `runSprint` is called. Pass it as `onEvent`; sprints that run at once each need their own.
 */
export function traces(options: TracesOptions = {}): TracesListener {
  const settings = parseOptions("traces", optionsSchema, options);
  let sprintId: string | undefined;
  let call: CallSpans | undefined;

  function close(): void {
    call?.abandon();
    call = undefined;
  }

  function listen(given: SprintEvent | ProjectEvent): void {
    const inProject = given.type === "sprint-event" ? given : undefined;
    const event = inProject?.event ?? given;
    if (!("seq" in event)) return;
    if (event.type === "sprint-started") sprintId = event.sprintId;
    if (event.type === "run-started") {
      close();
      const place = { "harness_kit.sprint.kind": inProject?.kind, "harness_kit.feature.id": inProject?.featureId };
      call = new CallSpans({ ...settings, attributes: { ...settings.attributes, ...place } }, sprintId);
      sprintId = undefined;
    }
    call?.record(event);
    if (event.type === "sprint-ended") call = undefined;
  }

  return Object.assign(listen, { close });
}
