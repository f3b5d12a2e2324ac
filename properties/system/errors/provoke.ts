/** Makes a public function fail in every way that we know, and collects the codes that come out. */
import { cpSync, existsSync, mkdirSync, rmSync, statSync, symlinkSync, truncateSync, writeFileSync } from "node:fs";
import { dirname, join, relative, resolve } from "node:path";
import { seam } from "../../../fuzz/disk/seam.js";
import { takeSlot, type Slot } from "../../../impl/runtime/slots.js";
import { runWith } from "../../../impl/sys/driver.js";
import { HoldfastError } from "../../../impl/sys/errors.js";
import { perform } from "../../../impl/sys/perform.js";
import { Failure, type Call, type Stat } from "../../../spec/syscalls.js";
import { scratch } from "../../tests/support/index.js";

/** A way to call a function that, unprovoked, does its work. The options come last, if it has any. */
export interface Use {
  /** Fills the folder. */
  readonly arrange?: (root: string) => unknown;
  readonly args: (root: string) => unknown[] | Promise<unknown[]>;
  /** It is a part of a protocol, and leaves its arguments and its turn to the public function. */
  readonly isOperation?: true;
  /** Failures that only this function has. */
  readonly own?: Readonly<Record<string, Provocation>>;
}

export interface Provocation {
  /** Changes the folder before the call. */
  readonly damage?: (root: string) => unknown;
  readonly args?: (usual: unknown[], root: string) => unknown[] | Promise<unknown[]>;
  /** A reply in place of the system's, or undefined to make the call. `real` makes it. */
  readonly answer?: (call: Call, index: number, real: () => unknown) => unknown;
  /** Other calls of the process have every descriptor. */
  readonly crowded?: true;
}

type Provocations = [string, Provocation][];
type Callable = (...args: unknown[]) => unknown;

export const withOptions = (more: object): Provocation => ({
  args: (usual) => usual.with(-1, { ...(usual.at(-1) as object), ...more }),
});

const isBelow = (root: string, path: string) => resolve(path).startsWith(`${root}/`);

export const replace = (name: string, make: (path: string) => unknown) => (root: string) => {
  const path = join(root, name);
  if (!isBelow(root, path)) throw new Error(`${path} is not ours to damage`);
  rmSync(path, { recursive: true, force: true });
  mkdirSync(dirname(path), { recursive: true });
  make(path);
};

export const huge = (path: string) => (writeFileSync(path, ""), truncateSync(path, 2 ** 31));

const DAMAGES: Record<string, (path: string) => unknown> = {
  "holds rubbish": (path) => writeFileSync(path, Buffer.from([0x7b, 0xff, 0x0a])),
  "is a folder": (path) => mkdirSync(join(path, "inner"), { recursive: true }),
  "is a dangling link": (path) => symlinkSync("nowhere", path),
  "is huge": huge,
};

const failing = (errno, at: (call: Call, index: number) => boolean): Provocation => ({
  answer: (call, index) => (at(call, index) ? new Failure(errno) : undefined),
});

/** Changes what each `stat`, `lstat` and `fstat` finds. */
export const amending = (fields: (found: Stat, call: Call, index: number) => Partial<Stat>): Provocation => ({
  answer(call, index, real) {
    if (!call.name.endsWith("stat")) return undefined;
    const found = real();
    return found instanceof Failure ? found : { ...(found as Stat), ...fields(found as Stat, call, index) };
  },
});

const canFail = (call: Call) => "path" in call || "program" in call || ("fd" in call && call.name !== "close");

function badArguments(usual: unknown[]): Provocations {
  const wrong = usual.flatMap((_, place) =>
    [null, 7, Symbol("odd")].map((value): Provocations[number] => [
      `argument ${place + 1} is ${String(value)}`,
      { args: (args) => args.with(place, value) },
    ]),
  );
  if (typeof usual.at(-1) !== "object") return wrong;
  return [...wrong, ["the signal has fired", withOptions({ signal: AbortSignal.abort() })]];
}

function faults(calls: readonly Call[]): Provocations {
  const first = calls.findIndex(canFail);
  if (first === -1) return [];
  const last = (names: RegExp) => calls.findLastIndex(({ name }) => names.test(name));
  const places = new Set([first, last(/^(open|run)$/), last(/^(rename|exchange|link)/), last(/^fsync$/)]);
  places.delete(-1);
  return [
    ...[...places].map((place): Provocations[number] => [
      `call ${place}, ${calls[place]!.name}, fails with EIO`,
      failing("EIO", (_, index) => index === place),
    ]),
    ["the system lacks every call", failing("ENOSYS", canFail)],
    ["every lock is taken", { answer: (call) => (call.name === "flock" ? false : undefined) }],
    ["a stranger owns every file", amending(({ kind }) => (kind === "folder" ? { mode: 0o1777 } : { uid: 54321 }))],
    ["every file keeps being replaced", amending((_found, _call, index) => ({ inode: `new ${index}` }))],
  ];
}

function isWorthTrying(what: string, path: string): boolean {
  if (!/huge|folder/.test(what)) return true;
  // The gate's stream and hold's journal have no limit, and would be read to their ends.
  if (what === "is huge" && /\.(jsonl|hold\.lock)$/.test(path)) return false;
  return statSync(path, { throwIfNoEntry: false })?.isFile() === true;
}

/** For each name that the call has looked at, there or not, but for the names that it drew at random. */
function damages(calls: readonly Call[], root: string, template: string): Provocations {
  const paths = calls.flatMap((call) => ("path" in call && isBelow(root, call.path) ? [call.path] : []));
  const isLasting = (name: string) => !/[0-9a-f]{16}/.test(name) || existsSync(join(template, name));
  return [...new Set(paths.map((path) => relative(root, path)))].filter(isLasting).flatMap((name) =>
    Object.entries(DAMAGES)
      .filter(([what]) => isWorthTrying(what, join(template, name)))
      .map(([what, make]): Provocations[number] => [`${name} ${what}`, { damage: replace(name, make) }]),
  );
}

function takeEverySlot(): Slot[] {
  const slots: Slot[] = [];
  for (let granted = 0; granted === slots.length; slots.at(-1)!.setWaiting(true)) {
    slots.push(takeSlot({ within: undefined }, () => granted++));
  }
  return slots;
}

/** Takes the driver's place. The steps of a sync and of a wait are taken, without their time. */
function answering(answer: Provocation["answer"]): typeof seam.take {
  let count = 0;
  const real = (call: Call) =>
    call.name === "sleep" ? undefined : call.name === "durable" || perform(call, { durable: false, timeoutMs: 0 });
  return ({ begin }) => runWith(begin(), (call) => answer?.(call, count++, () => real(call)) ?? real(call));
}

/** For each form of one function, every code that it threw, with the first provocation that made it. */
export async function provoke(forms: Record<string, Callable>, use: Use) {
  const [root, template] = [scratch(), scratch()];
  await use.arrange?.(root);
  const copy = (from, to) => cpSync(from, to, { recursive: true, verbatimSymlinks: true });
  copy(root, template);
  const usual = await use.args(root);
  let isSpoiled = false;

  async function attempt(form: Callable, { damage, args, answer, crowded }: Provocation): Promise<string | null> {
    if (isSpoiled) {
      rmSync(root, { recursive: true });
      copy(template, root);
    }
    isSpoiled = true;
    await damage?.(root);
    const given = (await args?.(usual, root)) ?? usual;
    const slots = crowded ? takeEverySlot() : [];
    seam.take = answer || damage ? answering(answer) : undefined;
    try {
      const result = await form(...given);
      result?.[Symbol.dispose]?.();
      return null;
    } catch (error) {
      // Refused arguments leave the folder as it was.
      isSpoiled = Boolean(damage || answer);
      return error instanceof HoldfastError ? error.code : `a plain ${error.name}`;
    } finally {
      seam.take = undefined;
      for (const slot of slots) slot.free();
    }
  }

  const [[name, main], ...twins] = Object.entries(forms) as [[string, Callable], ...[string, Callable][]];
  const calls: Call[] = [];
  const unprovoked = await attempt(main, { answer: (call) => void calls.push(call) });
  if (unprovoked !== null) throw new Error(`${name} fails unprovoked, with ${unprovoked}`);

  const crowd: Provocations = calls.length > 0 ? [["no descriptor is left", { crowded: true }]] : [];
  const all = [
    ...(use.isOperation ? [] : badArguments(usual)),
    ...faults(calls),
    ...damages(calls, root, template),
    ...Object.entries(use.own ?? {}),
    ...crowd,
  ];
  const thrown = Object.fromEntries(Object.keys(forms).map((form) => [form, new Map<string, string>()]));
  for (const [what, provocation] of all) {
    const code = await attempt(main, provocation);
    if (code === null) continue;
    if (!thrown[name]!.has(code)) thrown[name]!.set(code, what);
    // The Sync form runs the same operation, so it is tried only until it has thrown this code too.
    for (const [twin, form] of twins.filter(([twin]) => !thrown[twin]!.has(code))) {
      const own = await attempt(form, provocation);
      if (own !== null && !thrown[twin]!.has(own)) thrown[twin]!.set(own, what);
    }
  }
  return thrown;
}
