/** A tool's own switches, kept under `hooks` in the state folder's `config.json`. */
import type { Op } from "../../spec/syscalls.js";
import { inside } from "../durable/names.js";
import { statOwn } from "../durable/own.js";
import { afterCommit, HoldfastError, refusal } from "../sys/errors.js";
import { valueOf } from "./formats/tree.js";
import type { Job } from "./job.js";
import { loadPatiently } from "./load.js";
import { merge } from "./merge.js";
import type { ValueRule } from "./plan/rules.js";
import type { CheckedPolicy } from "./schema.js";
import { requireSoundState } from "./store/state-folder.js";
import { fieldOf, isObject, type Json } from "./values.js";

export interface FlagsReport {
  /** Each flag of the policy, null if it is not set. */
  readonly flags: Readonly<Record<string, Json>>;
  readonly changed: boolean;
  /** Why the audit log is behind. */
  readonly pending: string | null;
}

/** A flag's value is the operator's choice, not a mistake in how the command was called. */
const badFlag = (message: string): HoldfastError<"bad-flag"> => new HoldfastError("bad-flag", message);

function ruleFor({ flags = {} }: CheckedPolicy, name: string, given: unknown): ValueRule {
  const type = Object.hasOwn(flags, name) ? flags[name] : undefined;
  if (type === undefined) {
    throw badFlag(`there is no flag named ${name}; the policy has ${Object.keys(flags).join(", ") || "none"}`);
  }
  const choices: readonly (string | boolean)[] = type === "boolean" ? [true, false] : type;
  const spelled = typeof given === "string" ? given.trim().toLowerCase() : undefined;
  const value = choices.find((choice) => choice === given || String(choice).toLowerCase() === spelled);
  if (value === undefined) throw badFlag(`${name} must be ${choices.join(" or ")}, not ${JSON.stringify(given)}`);
  return { kind: "value", path: ["hooks", name], policy: "own", value };
}

const unusable = (path: string, message: string): HoldfastError => new HoldfastError("invalid-json", message, { path });

function* storedFlags(policy: CheckedPolicy, job: Job): Op<FlagsReport["flags"]> {
  const path = job.target;
  const loaded = yield* loadPatiently(path, job);
  if (loaded && "refused" in loaded) throw unusable(path, loaded.error);
  const config = loaded && !loaded.document.root.value.vacant ? valueOf(loaded.document.root.value) : {};
  const stored = isObject(config) && !Object.hasOwn(config, "hooks") ? {} : fieldOf(config, "hooks");
  if (!isObject(stored)) throw unusable(path, `${path} must hold an object, with an object under "hooks"`);
  return Object.fromEntries(Object.keys(policy.flags ?? {}).map((name) => [name, fieldOf(stored, name) ?? null]));
}

export function* flags(policy: CheckedPolicy, state: string, set: Readonly<Record<string, unknown>>): Op<FlagsReport> {
  const path = inside(state, "config.json");
  const rules = Object.entries(set).map(([name, value]) => ruleFor(policy, name, value));
  yield* requireSoundState(state);
  if ((yield* statOwn(path))?.kind === "symlink") {
    throw refusal("untrusted", path, "is a symbolic link: put the file itself there, or link the state folder");
  }
  const job = {
    verb: "flags",
    owner: policy.owner,
    runtime: "json",
    format: "json",
    rules,
    warnings: [],
    target: path,
    state,
  } as const;
  const report = rules.length > 0 ? yield* merge({ verb: "flags", jobs: [job], state }) : undefined;
  const refused = report?.actions.find(({ action }) => action === "refused");
  if (report?.error) throw unusable(path, report.error);
  if (refused) throw unusable(path, `${path}: ${refused.detail}`);

  const reading = storedFlags(policy, job);
  const values = yield* report?.changed ? afterCommit(reading) : reading;
  return { flags: values, changed: report?.changed ?? false, pending: report?.pending ?? null };
}
