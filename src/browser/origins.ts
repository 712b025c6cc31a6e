import { createServer } from "node:http";
import { listen } from "../system/process/listen.js";

const portOf = (url: URL) => url.port || (/^(https|wss):/.test(url.protocol) ? "443" : "80");

/** The origins that a page may reach. A WebSocket counts as the origin of its host and port. */
export class Origins {
  readonly #allowed: URL[] | "all";

  constructor(origins: readonly string[]) {
    this.#allowed = origins.includes("*") ? "all" : origins.map((origin) => new URL(origin));
  }

  /** False for addresses that need no network, such as data: and blob:. */
  blocks(address: string): boolean {
    if (this.#allowed === "all" || !/^(http|ws)s?:/.test(address) || !URL.canParse(address)) return false;
    const url = new URL(address);
    const sameHost = ({ hostname }: URL) =>
      hostname.startsWith("*.") ? url.hostname.endsWith(hostname.slice(1)) : url.hostname === hostname;
    return !this.#allowed.some((allowed) => sameHost(allowed) && portOf(allowed) === portOf(url));
  }

  /**
   * Chromium's flags for sending everything else to a proxy that hangs up. This acts in the network stack, so it holds
   * for redirects, WebSockets, popups and service workers, which request interception misses.
   */
  async enforce(): Promise<{ args: string[]; close: () => Promise<void> }> {
    if (this.#allowed === "all") return { args: [], close: async () => {} };
    const proxy = await listen(createServer((request) => request.socket.destroy()));
    const direct = this.#allowed.map((url) => `${url.hostname}:${portOf(url)}`);
    return {
      args: [
        `--proxy-server=${new URL(proxy.url).host}`,
        // Without the first rule, every loopback port would be reachable.
        `--proxy-bypass-list=<-loopback>;${direct.join(";")}`,
        "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
        "--webrtc-ip-handling-policy=disable_non_proxied_udp",
      ],
      close: proxy.close,
    };
  }
}
