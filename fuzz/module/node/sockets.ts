/** Sockets that lead nowhere. Libraries make them as they load, and only to connect one is to use the network. */
import { running } from "../guest.js";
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
