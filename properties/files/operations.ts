/** What the suite's actors can be told to do, and what each command means to the model. */
import fc from "fast-check";
import type { Binding, Operations } from "../../fuzz/suite/suite.js";
import type { Edit, Meeting, Operation as Modelled, Result } from "../../model/files.js";
import type { Program } from "../../model/runtime.js";
import { formOf, inBothForms, isAlone, options, YES, type Manner } from "../public-calls.js";
import type { System } from "./systems.js";
import { FORGERIES, userNamed, type Forgery } from "./users.js";

/** What the model does not care about. */
interface Particulars extends Manner {
  /** Which function it is, where the model has one operation for two. */
  readonly by?: "updateText" | "lock";
  readonly encoding?: BufferEncoding;
  readonly asBytes?: true;
  /** The callback leaves a promise in its value. */
  readonly unawaited?: true;
  /** Another writer's clean-up takes the staged file, just before it is renamed. */
  readonly overtaken?: true;
  /** It begins when every lease is over. */
  readonly later?: true;
  /** Its process has written into the folder before, and then another writer has died there. */
  readonly lasting?: true | "with a stopped clock";
  readonly mode?: number;
  readonly chown?: { readonly uid: number; readonly gid: number };
  readonly durability?: "process";
  readonly on?: System;
  /** The user who carries it out. */
  readonly uid?: number;
  /** The one name that a stranger takes. */
  readonly only?: Forgery;
}

export type Operation = Modelled & Particulars;
/** `tasks` are the calls of one process, which have a model of their own. */
export type Bound = Operation | ({ readonly op: "tasks" } & Program & Particulars);
export type Answer = Result | { readonly broken: string | null; readonly detail?: string };

const timeoutMs = fc.constant(0);
const savedDuring = fc.constantFrom("commit", "callback");
const holding = { args: options({ appends: YES, timeoutMs }) };

export const PUBLIC: Operations = {
  ...inBothForms({
    updateJson: { args: options({ edit: fc.constantFrom("none", "throws", "unawaited"), timeoutMs }) },
    writeAtomic: { args: options({ asBytes: YES, encoding: fc.constantFrom("base64", "latin1"), timeoutMs }) },
    updateText: { args: options({ edit: fc.constantFrom("none", "throws") }) },
    withLock: holding,
    lock: holding,
    isLocked: {},
  }),
  writeStream: { args: options({ fails: YES, overtaken: YES }) },
};

/** An editor reads or saves, by itself or in the middle of an update. */
export const EDITORS: Operations = {
  save: {},
  read: {},
  updateSaved: { args: fc.record({ savedDuring }, { noNullPrototype: true }) },
};

export const operations: Operations = { ...PUBLIC, ...EDITORS };

export const STRANGERS: Operations = { plant: { args: options({ only: fc.constantFrom(...FORGERIES) }) } };

export const TOGETHER: Operations = { together: { args: options({ mixed: YES }) } };

interface Given extends Particulars {
  readonly edit?: "none" | "throws" | "unawaited";
  readonly savedDuring?: Meeting["during"];
  readonly appends?: true;
  readonly fails?: true;
  readonly mixed?: true;
  readonly timeoutMs?: 0;
  /** Names a long text with which the content begins. */
  readonly prefix?: string;
  readonly user?: string;
  /** From this start nobody holds the lock, or only the first actor does. */
  readonly among?: "askers" | "one who tries";
}

function actionOf(name: string, label: string, { edit, savedDuring, appends, fails, mixed, prefix }: Given): Operation {
  const content = prefix ? `${prefix}+${label}` : label;
  const edits: Edit[] = [edit === undefined ? label : edit === "none" && null];
  switch (name) {
    case "writeAtomic":
      return { op: "write", label: content };
    case "writeStream":
      return fails ? { op: "writeFailing" } : { op: "write", label: content, streams: true };
    case "updateJson":
    case "updateText":
      return {
        op: "update",
        edits,
        ...(name === "updateText" && { by: name }),
        ...(edit === "unawaited" && { unawaited: true }),
      };
    case "updateSaved":
      return { op: "update", edits, meets: { label: `${label}s`, during: savedDuring ?? "commit" } };
    case "together":
      return { op: name, edits: mixed ? [label, false, null, `${label}é`] : [label, `${label}é`] };
    case "withLock":
    case "lock":
      return { ...(appends ? { op: "appendLocked", label } : { op: "hold" }), ...(name === "lock" && { by: name }) };
    case "save":
    case "appendLine":
    case "updateLog":
      return { op: name, label };
    default:
      return { op: name as "read" };
  }
}

export function bind(command: string, binding: Binding<Answer>): Bound {
  const { label, actor, args } = binding;
  if (command === "tasks") return { op: command, ...(args as unknown as Program) };
  const { name, manner } = formOf(command, args);
  const {
    edit: _,
    savedDuring: _s,
    appends: _a,
    fails: _f,
    mixed: _m,
    prefix: _p,
    timeoutMs,
    user,
    among,
    ...rest
  } = args as Given;
  // Only one actor tries the lock there, so nothing but a question could make it fail.
  const action = among && actor !== "A" ? actionOf("isLocked", label, {}) : actionOf(name, label, args);
  const tries = timeoutMs === 0 && action.op !== "isLocked";
  const couldMeet = tries || action.op === "isLocked" || name === "writeStream";
  const alone = (isAlone(binding) && !rest.overtaken) || among === "askers" || (among !== undefined && tries);
  const uid = user === undefined ? undefined : userNamed(user, actor);
  return {
    ...action,
    ...rest,
    ...manner,
    ...(tries && { tries }),
    ...(couldMeet && alone && { alone }),
    ...(uid !== undefined && { uid }),
  };
}
