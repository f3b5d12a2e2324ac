/** What blame needs to know of the engine's runs, beyond their rows. */
import { fileURLToPath } from "node:url";
import { nameOfPath } from "../../disk/layout.js";
import { LEFT_OPEN } from "../../engine/execution.js";
import type { Run } from "../../engine/run.js";
import { isModelled, runsPrograms, type Subject } from "../../engine/subject.js";
import { isDeath, type Frame } from "../../suite/events.js";
import { isShared } from "./places.js";
import type { Called } from "./timeline.js";
import type { Indication } from "./wrong-step.js";

/** Where the sources of this package are, whether it runs from them or from its build. */
const PACKAGE = fileURLToPath(new URL("../../../", import.meta.url)).replace(/dist\/$/, "");
const PLUMBING = /\/impl\/(sys|runtime)\//;

const isChecker = ({ file }: Frame): boolean =>
  /^(dist\/)?fuzz\//.test(file.replace(PACKAGE, "")) || PLUMBING.test(file);

/** The frames of a generator's call that are neither the checker's nor the driver's, with the subject's own marked. */
function marked(frames: readonly Frame[], subject: Subject): Frame[] {
  const sources = "sources" in subject ? (subject.sources ?? []) : [];
  const isListed = (file: string): boolean => isShared(file) && sources.some((one) => isShared(String(one)));
  const isOwn = (file: string): boolean =>
    !isShared(file) &&
    (file.startsWith(PACKAGE)
      ? !/^(dist\/)?properties\//.test(file.slice(PACKAGE.length))
      : !file.includes("/node_modules/"));
  const end = frames.findIndex(({ file }) => /\/fuzz\/engine\/generator\./.test(file));
  return frames
    .slice(0, end === -1 ? undefined : end)
    .filter((frame) => !isChecker(frame))
    .map((frame) => ({ ...frame, isOwn: isOwn(frame.file) || isListed(frame.file) }));
}

/** One for each step. */
export function callsOf({ events, root }: Run, subject: Subject): Called[] {
  /** By actor and descriptor. */
  const open = new Map<
    string,
    { readonly actor: number; readonly path: string; readonly call: object; isLocked?: true }
  >();
  const calls: Called[] = [];
  const foreign: (boolean | undefined)[] = [];
  for (const event of events) {
    if (event.type === "clock") continue;
    const { actor } = event;
    const own = [...open].filter(([, one]) => one.actor === actor);
    if (event.type === "return" || event.type === "throw")
      for (const [, one] of own) Object.assign(one.call, { leaks: true });
    if (event.type === "begin") foreign[actor] = isModelled(subject) && subject.isForeign?.(event.operation);
    if (event.type === "begin" || isDeath(event)) for (const [key] of own) open.delete(key);
    if (event.type !== "call") continue;
    const { call, reply } = event;
    const frames = call.stack?.() ?? [];
    const called = {
      strand: `${actor} ${call.part}`,
      stack: runsPrograms(subject) ? frames : marked(frames, subject),
      isNested: !runsPrograms(subject),
      isForeign: foreign[actor] ?? false,
      holds: own.flatMap(([, { path, isLocked }]) => (isLocked ? path : [])),
    };
    calls.push(called);
    if (call.name === "open" && typeof reply === "number")
      open.set(`${actor} ${reply}`, { actor, path: nameOfPath(root, call.path), call: called });
    if (call.name === "flock" && reply === true)
      Object.assign(open.get(`${actor} ${call.fd}`) ?? {}, { isLocked: true });
    if (call.name === "close") open.delete(`${actor} ${call.fd}`);
  }
  return calls;
}

export function indicationOf({ events, breach }: Run, subject: Subject, isJudgedAtEnd: boolean): Indication {
  if (breach?.detail === LEFT_OPEN) return "leak";
  if (!isModelled(subject)) return breach?.harm === "wrong-answer" ? "some answer" : "state";
  if (events.findLast(({ type }) => type !== "clock")?.type === "call") return "step";
  return isJudgedAtEnd ? "files" : "answer";
}
