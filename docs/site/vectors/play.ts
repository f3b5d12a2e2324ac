/** Runs one public function in a real folder, with a clock that stands still and randomness that counts. */
import { seam } from "../../../fuzz/disk/seam.js";
import { runWith } from "../../../impl/sys/driver.js";
import { HoldfastError } from "../../../impl/sys/errors.js";
import { perform } from "../../../impl/sys/perform.js";
import { Failure, type Call } from "../../../spec/syscalls.js";
import { filesIn, inFolder, ROOT, type Files } from "./folder.js";
import type { Answer, Args, Script } from "./script.js";

export interface Move {
  readonly operation: string;
  readonly arguments: Args;
  readonly now: number;
}

export interface Manner {
  /** The first random number, in place of the one that the vectors state. */
  readonly random?: bigint;
  /** As on a system that has only the plain `rename`. */
  readonly isPlain?: boolean;
  /** Gets each folder that a kill could leave, and the call that comes next. */
  readonly onKill?: (files: Files, next: Call) => void;
}

export interface Played {
  readonly answer: Answer;
  readonly exit: number;
  readonly files: Files;
}

const FIRST_RANDOM = 0xf000000000000001n;
const CUT_LIMIT_BYTES = 40;
/** No sync changes what a folder holds. */
const SETTINGS = { durable: false, timeoutMs: 0 };

const respelled = <T>(value: T, from: string, to: string): T =>
  JSON.parse(
    JSON.stringify(value, (_, part: unknown) => (typeof part === "bigint" ? String(part) : part)).replaceAll(from, to),
  ) as T;

export const argumentsOf = (script: Script, move: Move, root: string): Args =>
  respelled({ ...script.common, ...move.arguments }, ROOT, root);

/** What the vectors keep of an answer that was given in `root`. */
export function kept(script: Script, answer: object, root: string): Answer {
  const plain = respelled(answer as Answer, root, ROOT);
  return "code" in plain ? { code: plain["code"] } : script.essence(plain);
}

const folderAt = (script: Script, root: string): Files => script.tidy?.(filesIn(root)) ?? filesIn(root);

function driverFor(script: Script, root: string, now: number, manner: Manner): (call: Call) => unknown {
  const { isPlain, onKill } = manner;
  let { random = FIRST_RANDOM } = manner;
  function make(call: Call): unknown {
    if (call.name === "now") return now;
    if (call.name === "sleep") return undefined;
    if (call.name === "random") return (random++).toString(16).padStart(16, "0");
    if (isPlain && (call.name === "exchange" || call.name === "renameNoReplace")) return new Failure("EINVAL");
    if (isPlain && call.name === "can" && call.capability === "exchange") return false;
    return perform(call, SETTINGS);
  }
  if (!onKill) return make;
  const CHANGING = /^(open|write|ftruncate|mkdir|rmdir|unlink|symlink|link|rename.*|exchange|run)$/;
  return (call) => {
    if (!CHANGING.test(call.name)) return make(call);
    onKill(folderAt(script, root), call);
    if (call.name !== "write") return make(call);
    // A write can be cut short. Not in its middle, which a long text has elsewhere if a path or a pid in it is longer.
    const cut = Math.min(call.bytes.length >> 1, CUT_LIMIT_BYTES);
    make({ ...call, bytes: call.bytes.subarray(0, cut) });
    onKill(folderAt(script, root), call);
    make({ ...call, bytes: call.bytes.subarray(cut) });
    return call.bytes.length;
  };
}

/** Makes an answer of a failure, as the command does. */
export function failureOf(error: unknown): Answer {
  if (error instanceof HoldfastError) return { code: error.code };
  throw error;
}

export function play(script: Script, files: Files, move: Move, manner: Manner = {}): Promise<Played> {
  const run = script.operations[move.operation];
  if (!run) throw new Error(`there is no operation ${move.operation}`);
  return inFolder(files, async (root) => {
    const answerCall = driverFor(script, root, move.now, manner);
    seam.take = (work) => runWith(work.begin(), answerCall);
    try {
      const args = argumentsOf(script, move, root) as never;
      const answer = await Promise.resolve(args)
        .then(run)
        .then((given) => kept(script, given, root), failureOf);
      const fails = "code" in answer || script.isRefusal(move.operation, answer);
      return { answer, exit: answer["code"] === "bad-input" ? 2 : Number(fails), files: folderAt(script, root) };
    } finally {
      seam.take = undefined;
    }
  });
}
