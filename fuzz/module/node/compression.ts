/**
 * Every form of compression, Node's and the web's, hands its chunks to one native method, which works on the thread
 * pool. Here that method does the work at once, and tells of it from the guest's event loop.
 */
import zlib from "node:zlib";
import { running } from "../guest.js";
import type { Members } from "./sorting.js";

type Method = (this: Handle, ...args: unknown[]) => unknown;

interface Handle {
  init: Method;
  writeSync: Method;
  onerror: Method;
}

type Codec = zlib.Gzip & { readonly _handle: Handle };

const CREATORS = ["Gzip", "BrotliCompress", "BrotliDecompress", "ZstdCompress", "ZstdDecompress"];

/** The class of a stream's native handle, and the function that Node has it call after each piece of work. */
function internalsOf(create: () => Codec): { readonly prototype: Handle; readonly afterWork: Method } {
  const first = create();
  const prototype = Object.getPrototypeOf(first._handle) as Handle;
  const { init } = prototype;
  let afterWork: unknown;
  prototype.init = function (...args) {
    afterWork = args.find((argument) => typeof argument === "function");
    return init.apply(this, args);
  };
  try {
    for (const stream of [first, create()]) stream.close();
  } finally {
    prototype.init = init;
  }
  return { prototype, afterWork: afterWork as Method };
}

function writer(afterWork: Method): Method {
  return function (...args) {
    const [guest, { onerror }] = [running(), this];
    let tell = (): unknown => afterWork.call(this);
    this.onerror = (...error) => void (tell = () => onerror.apply(this, error));
    try {
      this.writeSync(...args);
    } finally {
      this.onerror = onerror;
    }
    guest.soon(guest.bound(tell));
  };
}

export function compressionMethods(): (readonly [object, Members])[] {
  const creators = CREATORS.flatMap((name) => (Reflect.get(zlib, `create${name}`) as (() => Codec) | undefined) ?? []);
  return creators.map(internalsOf).map(({ prototype, afterWork }) => [prototype, { write: writer(afterWork) }]);
}
