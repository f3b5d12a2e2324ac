/** What a guest gets in place of each member of a holder that is not pure. */
import { namesIn, quietly, realHolder } from "./holders.js";
import { isData, isPure, reasonFor, refusalOf, type Members } from "./sorting.js";

/** The members that are made anew for each guest. */
const OF_EACH_GUEST: Readonly<Record<string, RegExp>> = {
  console: /./,
  module: /^(Module|_cache|_extensions|_load|_resolveFilename|createRequire|syncBuiltinESMExports)$/,
  process:
    /^(std(in|out|err)|env|_events|getBuiltinModule|mainModule|domain|_?(send|channel|disconnect)|connected|_handleQueue|_pendingMessage)$/,
};

const isOfEachGuest = (holder: string, name: string): boolean => OF_EACH_GUEST[holder]?.test(name) ?? false;

export type Sort = "simulated" | "pure" | "refused" | "unsorted";

export function sortOf(holder: string, name: string, simulated: Members): Sort {
  if (Object.hasOwn(simulated, name) || isOfEachGuest(holder, name)) return "simulated";
  if (isPure(holder, name)) return "pure";
  if (reasonFor(holder, name)) return "refused";
  return quietly(() => isData(Reflect.get(realHolder(holder) ?? {}, name))) ? "pure" : "unsorted";
}

/** Its own or an inherited one. */
export function descriptorOf(holder: object | null, name: string): PropertyDescriptor | undefined {
  if (holder === null) return undefined;
  return Object.getOwnPropertyDescriptor(holder, name) ?? descriptorOf(Object.getPrototypeOf(holder) as object, name);
}

/** `promisify` learns from a symbol on the real function what to call the results, as for `fs.read`. */
function copyResultNames(simulated: unknown, real: unknown): void {
  if (typeof simulated !== "function" || typeof real !== "function") return;
  const names = Object.getOwnPropertySymbols(real).filter((symbol) => Array.isArray(Reflect.get(real, symbol)));
  Object.assign(simulated, Object.fromEntries(names.map((symbol) => [symbol, Reflect.get(real, symbol)])));
}

/** What this Node lacks is lacking here too. A getter of Node's may load much, so it stays a getter. */
export function makeStandIns(holder: string, simulated: Members): Members {
  const [members, real] = [{}, realHolder(holder) ?? {}];
  for (const name of namesIn(holder)) {
    if (isOfEachGuest(holder, name) || sortOf(holder, name, simulated) === "pure") continue;
    const { get, value } = descriptorOf(real, name) as { get?: () => unknown; value?: unknown };
    const own = Object.getOwnPropertyDescriptor(simulated, name);
    let made: unknown;
    const refused = (): unknown => (made ??= quietly(() => refusalOf(holder, name, get ? get.call(real) : value)));
    copyResultNames(own?.value, value);
    Object.defineProperty(members, name, {
      ...(own ?? (get ? { get: refused } : { value: refused() })),
      enumerable: true,
    });
  }
  return members;
}

/** The members that all guests share, real where they are pure. */
export function sharedMembers(holder: string, standIns: Members): Members {
  const real = realHolder(holder) as Members;
  const shared = namesIn(holder).filter((name) => !isOfEachGuest(holder, name));
  const describe = (name: string): PropertyDescriptor => ({
    value: (Object.hasOwn(standIns, name) ? standIns : real)[name],
    enumerable: descriptorOf(real, name)?.enumerable ?? true,
    writable: true,
    configurable: true,
  });
  return quietly(() => Object.defineProperties({}, Object.fromEntries(shared.map((name) => [name, describe(name)]))));
}
