import * as z from "zod";
import { endlessReply } from "./bounds.js";

/** This bounds a body that holds no reply at all, such as one endless line. */
const MAX_BODY_MIB = 64;

interface Dispatcher {
  dispatch: (options: object, handler: unknown) => boolean;
}

/**
 * Node's fetch gives up on a server that is silent for five minutes. This lifts that limit, as each request has its own,
 * and still goes through the process's dispatcher, which may be the user's proxy.
 */
export const patientDispatcher: Dispatcher = {
  dispatch: (options, handler) => {
    const current: Dispatcher = Reflect.get(globalThis, Symbol.for("undici.globalDispatcher.1"));
    return current.dispatch({ ...options, headersTimeout: 0, bodyTimeout: 0 }, handler);
  },
};

/** `fetch` for a model's server: it waits as long as its signal allows, and reads a bounded body. */
export async function modelFetch(url: string | URL | Request, init?: RequestInit): Promise<Response> {
  const response = await fetch(url, { ...init, dispatcher: patientDispatcher } as RequestInit);
  let bytes = 0;
  const counter = new TransformStream<Uint8Array, Uint8Array>({
    transform(chunk, controller) {
      bytes += chunk.length;
      if (bytes > MAX_BODY_MIB * 2 ** 20) throw endlessReply(`${MAX_BODY_MIB} MiB`);
      controller.enqueue(chunk);
    },
  });
  return response.body ? new Response(response.body.pipeThrough(counter), response) : response;
}

export const isLoopback = ({ hostname }: URL): boolean => /^(localhost|127(\.\d+){3}|\[::1\])$/.test(hostname);

/** An address without its login and query, which may hold a key. */
export const withoutKeys = (address: string): string => address.replace(/(?<=\/\/)[^/]*@|\?.*/g, "");

/** The options that say which model of which server. */
export const serverOptionsShape = {
  model: z.string({ error: "use the name of a model" }).min(1),
  baseURL: z.url({ protocol: /^https?$/, error: 'use a URL such as "http://localhost:8080"' }).optional(),
  headers: z.record(z.string(), z.string()).optional(),
};
