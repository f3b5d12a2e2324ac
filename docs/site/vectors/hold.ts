import { spawn } from "node:child_process";
import { once } from "node:events";
import { appendFileSync } from "node:fs";
import { join } from "node:path";
import * as hold from "../../../impl/hold/index.js";
import { placeOf } from "../../../impl/hold/layout.js";
import type { Program } from "../../../spec/syscalls.js";
import { filesIn, inFolder, ROOT, type Changes, type Files } from "./folder.js";
import { commitIn, emptyRepository, objectIn, type GitObject } from "./git-objects.js";
import { variations, without, type Script, type Step } from "./script.js";

interface Given {
  readonly repo: string;
  readonly agent: string;
  readonly namespace?: string;
  readonly call: string;
  readonly tool: string;
  readonly reason: string;
  readonly calls: readonly string[];
  readonly answered?: readonly string[];
  readonly ungranted?: readonly string[];
  readonly verdicts?: Readonly<Record<string, hold.Verdict>>;
}

const REPO = "r.git";
const [REF, FORMER] = [`${REPO}/refs/litany/held/ann`, `${REPO}/refs/lernie/held/ann`];
const JOURNAL = `${REPO}/.holdfast.hold.lock`;

function windowOf(open: typeof hold.beginSync, given: Given): object {
  const { repo, agent, calls, answered = [], ungranted = [], verdicts = {} } = given;
  const committed: [string, string][] = [];
  const result = open(repo, agent, {
    step: () => ({ calls: calls.map((id) => ({ id, name: "bash" })), answered }),
    granted: ({ id }) => !ungranted.includes(id),
    control: ({ id }) => verdicts[id] ?? { verdict: "pass" },
    run: () => null,
    commit: ({ id }, { kind }) => committed.push([id, kind]),
  });
  return { ...result, committed };
}

/** Kills a real git once it has acknowledged `word`, and puts what it said where ours would have said it. */
function killedAfter(word: string, { args, stdin = new Uint8Array(), env }: Program, files: Files): Promise<Files> {
  const lines = Buffer.from(stdin).toString().split("\n");
  const variables = Object.entries({ ...process.env, ...env }).filter(([, value]) => value !== null);
  return inFolder(files, async (root) => {
    const git = spawn("git", args, { cwd: join(root, REPO), env: Object.fromEntries(variables) as NodeJS.ProcessEnv });
    let said = "";
    git.stdout.on("data", (chunk) => (said += chunk).endsWith(`${word}: ok\n`) && git.kill("SIGKILL"));
    git.stdin.write(`${lines.slice(0, lines.indexOf(word) + 1).join("\n")}\n`);
    await once(git, "close");
    appendFileSync(join(root, JOURNAL), said);
    return filesIn(root);
  });
}

const set = (call: string, more: object = {}): Step => ["set", { call, tool: "bash", reason: "needs review", ...more }];
const clear = (call: string): Step => ["clear", { call }];
const SHOW: Step = ["show"];
const LIST: Step = ["list"];
const resume = (more: object = {}): Step => ["resume", { calls: ["t1", "t2"], ...more }];
const ruling = (call: string, verdict: string): object => ({ verdicts: { [call]: { verdict, reason: "why" } } });
const ALL = [SHOW, LIST, set("t2"), clear("t1"), clear("t2")];

const blob = (text: string): GitObject => objectIn(REPO, "blob", text);
const markOf = (call: string): GitObject =>
  blob(JSON.stringify({ tool_use_id: call, tool: "bash", reason: "needs review" }));
const pointing = (ref: string, { id, file }: GitObject): Changes => ({ ...file, [ref]: `${id}\n` });
const packed = ({ id, file }: GitObject): Changes => ({
  ...file,
  [`${REPO}/packed-refs`]: `${id} refs/litany/held/ann\n`,
});

export const script: Script = {
  isCommand: true,
  common: { repo: `${ROOT}/${REPO}`, agent: "ann" },
  operations: {
    set: ({ repo, agent, call, tool, reason, namespace }: Given) =>
      hold.setSync(repo, agent, { tool_use_id: call, tool, reason }, { namespace }),
    show: ({ repo, agent, namespace }: Given) => hold.showSync(repo, agent, { namespace }),
    clear: ({ repo, agent, call, namespace }: Given) => hold.clearSync(repo, agent, call, { namespace }),
    list: ({ repo, namespace }: Given) => hold.listSync(repo, { namespace }),
    begin: (given: Given) => windowOf(hold.beginSync, given),
    resume: (given: Given) => windowOf(hold.resumeSync, given),
  },
  isRefusal: (_, { cleared, state }) => cleared === false && state === "held",
  essence: (answer) => without(answer, "problem", ...(answer["outcome"] === "control-failed" ? ["reason"] : [])),
  json: [],
  ignored: ["/logs/"],
  killing: async (program, files) =>
    program.args.includes("update-ref")
      ? [await killedAfter("start", program, files), await killedAfter("prepare", program, files)]
      : [],
  ids: [
    ...["ann", "Ann", "a.b-c_d", "@", "é", "日本😀", "x".repeat(250), "x".repeat(251), "é".repeat(126)],
    ...["", ".a", "a.", "a..b", "a.lock", "a/b", "a b", "a@{1}", "a~", "a^", "a:", "a?", "a*", "a[", "a\\", "a\u007f"],
  ],
  namesOf(agent) {
    const { ref, former } = placeOf("/", agent);
    return { ref, former };
  },
  scenes: [
    { name: "no repository", probes: [SHOW, set("t1")] },
    {
      name: "no mark",
      edits: emptyRepository(REPO, true),
      probes: [
        ...[SHOW, LIST, clear("t1"), set(""), set("t1", { agent: "é", reason: 'say "né"\n😀' })],
        ...["refs/mine/held/", "refs/heads/held"].map((namespace) => set("t1", { namespace })),
        resume(),
        resume({ answered: ["t1", "t2"] }),
        ...["hold", "refuse", "maybe"].map((verdict): Step => [
          "begin",
          { calls: ["t1", "t2", "t3"], ...ruling("t2", verdict) },
        ]),
      ],
    },
    {
      name: "held",
      from: "no mark",
      steps: [set("t1")],
      probes: [
        ...[...ALL, set("t1"), resume(), resume(ruling("t1", "hold")), resume({ ungranted: ["t1"] })],
        ...[resume({ calls: ["t0", "t1"] }), resume({ answered: ["t1"] })],
      ],
    },
    ...variations("no mark", [SHOW, set("t2"), clear("t1")], {
      "a packed mark": packed(markOf("t1")),
      "a mark under the former name": pointing(FORMER, markOf("t1")),
      "a mark that hides a former one": { ...pointing(REF, markOf("t1")), ...pointing(FORMER, markOf("t0")) },
      "an empty ref over a packed mark": { ...packed(markOf("t0")), [REF]: "" },
      "a torn blob": { ...pointing(REF, markOf("t2")), [markOf("t2").path]: "x" },
    }),
    ...variations("no mark", [SHOW], {
      "a missing blob": { [REF]: `${markOf("t2").id}\n` },
      "a commit for a mark": pointing(REF, commitIn(REPO, "no mark")),
      "a mark without a reason": pointing(REF, blob('{"tool_use_id":"t1","tool":"bash"}')),
      "a mark with a field of its own": pointing(
        REF,
        blob('{"v": 2, "reason": "", "tool": "", "tool_use_id": "t1"}\n'),
      ),
      "a tag of the mark's name": pointing(`${REPO}/refs/tags/refs/litany/held/ann`, markOf("t1")),
    }),
    { name: "a blob that is not JSON", from: "no mark", edits: pointing(REF, blob("{")), probes: [SHOW, resume()] },
    ...variations("a mark that hides a former one", [LIST], {
      "several agents": {
        ...pointing(`${REPO}/refs/lernie/held/é`, markOf("t0")),
        ...pointing(`${REPO}/refs/litany/held/deep/er`, markOf("t0")),
        [`${REPO}/refs/litany/held/bob`]: "",
      },
    }),
    ...variations("held", [SHOW, clear("t1")], {
      "a newer journal": { [JOURNAL]: '{"version":2}\n' },
      "a lock of our git's, which a power cut has filled with zeros": {
        [JOURNAL]: `${JSON.stringify({ version: 1, ref: "refs/litany/held/ann", to: markOf("t2").id })}\nstart: ok\n`,
        [`${REF}.lock`]: "\0".repeat(markOf("t2").id.length + 1),
      },
      "a lock of another git's": { [`${REF}.lock`]: "" },
    }),
  ],
  kills: [
    { from: "held", step: set("t2"), probes: [SHOW, clear("t1")] },
    { from: "a packed mark", step: clear("t1"), probes: [clear("t1")] },
  ],
};
