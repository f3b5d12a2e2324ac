/** The parts of the network that lead nowhere, which libraries use as they load: an idle socket or resolver, and a `data:` URL. */
import { running } from "../guest.js";
import { newPromise } from "../promises.js";
import { realHolder } from "./holders.js";
import type { Members } from "./sorting.js";

type Options = { readonly fd?: unknown; readonly isServer?: unknown } | undefined;
type Class = new (...args: unknown[]) => object;

const refusing = (what: string) => (): never => running().unseen(`uses the network (${what})`);

/** `vet` sees the arguments of each `new`, and of each call from a subclass. */
const vetted = (real: Class, vet: (args: unknown[]) => void, own: Members = {}): Class =>
  new Proxy(real, {
    construct: (_, args, kind) => (vet(args), Object.assign(Reflect.construct(real, args, kind) as object, own)),
    apply(_, self: object | undefined, args: unknown[]) {
      vet(args);
      const made = Reflect.apply(real, self, args) as object | undefined;
      return Object.assign(made ?? self ?? {}, own);
    },
  });

const Socket = vetted((realHolder("net") as Members)["Socket"] as Class, ([options]) => {
  // A descriptor would be one of the real process.
  if (typeof options === "number" || (options as Options)?.fd !== undefined) refusing("net.Socket")();
});

export const SOCKETS: Members = { Socket, Stream: Socket };

const refuseTls = refusing("tls.TLSSocket");
let TLSSocket: Class | undefined;

/** A getter, since `node:tls` is slow to load. A handshake would go on in the real event loop. */
export const TLS: Members = {
  get TLSSocket() {
    return (TLSSocket ??= vetted(
      (realHolder("tls") as Members)["TLSSocket"] as Class,
      ([stream, options]) => void ((!stream || (options as Options)?.isServer) && refuseTls()),
      { _start: refuseTls, _writeGeneric: refuseTls },
    ));
  },
};

/** A resolver's own methods all send a query. Those that it inherits only keep its settings. */
export const resolverMethods = (): (readonly [holder: object, standIns: Members])[] =>
  ["dns", "dns/promises"].map((holder) => {
    const { prototype } = (realHolder(holder) as Members)["Resolver"] as { prototype: object };
    const queries = Object.getOwnPropertyNames(prototype).filter((name) => name !== "constructor");
    return [prototype, Object.fromEntries(queries.map((name) => [name, refusing(`${holder}.Resolver.${name}`)]))];
  });

/** Emscripten's code gets its own WebAssembly in this way. */
export function fetchData(resource: unknown): Promise<unknown> {
  const url = String((resource as Partial<Request> | undefined)?.url ?? resource);
  const [, type, base64, data] = /^data:([^,]*?)(;base64)?,([^#]*)/is.exec(url) ?? [];
  if (data === undefined) return refusing("fetch")();
  const decoded = Buffer.from(data)
    .toString("latin1")
    .replace(/%([\da-f]{2})/gi, (_, hex: string) => String.fromCharCode(parseInt(hex, 16)));
  const body = base64 ? Buffer.from(decoded, "base64") : Buffer.from(decoded, "latin1");
  const headers = { "content-type": type || "text/plain;charset=US-ASCII" };
  return newPromise((resolve) => resolve(new Response(body, { headers, statusText: "OK" })));
}
