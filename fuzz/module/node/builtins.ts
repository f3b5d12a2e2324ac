/** The built-in modules, as a guest gets them. */
import { isBuiltin } from "node:module";
import { remembered } from "../../base/remembered.js";
import { perGuest } from "../guest.js";
import { audit, borrow } from "../patches.js";
import { namesIn, realHolder } from "./holders.js";
import { guestProcess } from "./process.js";
import { standInsOf } from "./simulated.js";
import { refusal, reasonFor, type Members } from "./sorting.js";
import { sharedMembers } from "./stand-ins.js";

const bare = (name: string): string => name.replace(/^node:/, "");

const templates = new Map<string, Members>();

/** The members that all guests share, of which each gets a copy. */
export const builtinTemplate = (name: string): Members =>
  remembered(templates, name, () => sharedMembers(name, standInsOf(name)));

const hidden = new Map<string, PropertyDescriptorMap>();

/** What a spread leaves out. */
const hiddenIn = (name: string): PropertyDescriptorMap =>
  remembered(hidden, name, () =>
    Object.fromEntries(
      Object.entries(Object.getOwnPropertyDescriptors(builtinTemplate(name))).filter(
        ([, { enumerable }]) => !enumerable,
      ),
    ),
  );

const exportedNames = new Map<string, readonly string[]>();

/** Those that an `import` may name. */
export const builtinNames = (name: string): readonly string[] =>
  remembered(exportedNames, name, () => namesIn(bare(name)));

/** What `import { … }` gives, whatever the guest has done to its copy. Undefined if the copy is all there is. */
export function namedExports(given: string): Members | undefined {
  const name = bare(given);
  if (!isCopied(name) || provided().has(name) || name === "process") return undefined;
  // Through the copy, so that each way to `fs.promises` leads to the same object.
  return remembered(named, name, () => ({ ...builtinTemplate(name), promises: undefined }));
}

const named = new Map<string, Members>();
const copied = new Map<string, boolean>();

/** A module with stand-ins is copied for each guest, since libraries such as graceful-fs change theirs. */
const isCopied = (name: string): boolean =>
  remembered(copied, name, () => typeof realHolder(name) === "object" && Object.keys(standInsOf(name)).length > 0);

const provided = perGuest(() => new Map<string, () => unknown>());
const copies = perGuest(() => new Map<string, unknown>());

/** For a module that is made anew for each guest. */
export const provideBuiltin = (name: string, make: () => unknown): void => void provided().set(name, make);

function copyOf(name: string): unknown {
  const real = realHolder(name);
  if (name === "process") return guestProcess();
  // A module that is itself a function has its members replaced in place.
  if (typeof real === "function")
    return reasonFor(name, "") ? refusal(real, `${reasonFor(name, "")} (${name})`) : borrow(audit(real));
  if (!isCopied(name)) return borrow(audit(real));
  const copy = Object.defineProperties({ ...audit(builtinTemplate(name)) }, hiddenIn(name));
  if ("promises" in copy && isBuiltin(`${name}/promises`)) copy["promises"] = builtin(`${name}/promises`);
  return name === "cluster" ? Object.setPrototypeOf(copy, Object.getPrototypeOf(real) as object) : copy;
}

export function builtin(given: string): unknown {
  const name = bare(given);
  return remembered(copies(), name, provided().get(name) ?? (() => copyOf(name)));
}

export const getBuiltinModule = (name: string): unknown => (isBuiltin(name) ? builtin(name) : undefined);
