/** Surroundings that a run's own folder cannot have, made by changing the calls of an operation. */
import { Failure, type Call, type Op, type Program, type Stat } from "../../spec/syscalls.js";
import { instead, pretend, type Tampering } from "../tamper.js";
import { AGENT, REF, REPO } from "./repository.js";

const running = (call: Call<"run">, changes: Partial<Program>): Op<unknown> =>
  instead({ ...call, program: { ...call.program, ...changes } });

/** Only a process's first call asks git for its version, so that must not be a step of a run. */
export const withKnownGit: Tampering = (call) =>
  call.name === "run" && call.program.args.some((arg) => /^(--)?version$/.test(arg))
    ? pretend({ status: 0, stdout: Buffer.from("git version 2.99"), stderr: new Uint8Array() })
    : undefined;

const isStat = (call: Call): call is Call<"stat" | "lstat"> => call.name === "stat" || call.name === "lstat";

function* ownedByAnother(call: Call): Op<unknown> {
  const stat = (yield call) as Stat;
  return { ...stat, uid: stat.uid + 1 };
}

/** The repository is another user's: `stat` says so, and git is told so by the variable that its own tests use. */
export const asStranger: Tampering = (call) => {
  if (isStat(call) && call.path.endsWith(REPO)) return ownedByAnother(call);
  const env = { GIT_TEST_ASSUME_DIFFERENT_OWNER: "1", GIT_CONFIG_GLOBAL: "/dev/null", GIT_CONFIG_NOSYSTEM: "1" };
  return call.name === "run" ? running(call, { env: { ...call.program.env, ...env } }) : undefined;
};

export const TWIN = AGENT.toUpperCase();
const TWIN_REF = REF.replace(/\w+$/, TWIN);

/** The filesystem ignores letter case, as far as `HEAD` and the twin of our agent's ref go. */
export const ignoringCase: Tampering = (call) => {
  if (isStat(call)) return instead({ ...call, path: call.path.replace(/head$/i, "HEAD").replace(TWIN_REF, REF) });
  if (call.name !== "run" || !call.program.args.includes("update-ref")) return undefined;
  const commands = Buffer.from(call.program.stdin ?? []).toString();
  return running(call, { stdin: Buffer.from(commands.replace(TWIN_REF, REF)) });
};

function* enlarged(call: Call<"stat">): Op<unknown> {
  const reply = yield call;
  return reply instanceof Failure ? reply : { ...(reply as Stat), size: 1024 * 1024 };
}

export const amongMany: Tampering = (call) =>
  call.name === "stat" && call.path.endsWith("/held") ? enlarged(call) : undefined;
