/** POLICY-15 over generated lives of a machine: two owners, two scopes, the user's installs and those of projects. */
import { test } from "@fast-check/vitest";
import fc from "fast-check";
import { expect } from "vitest";
import { filesIn } from "../../tests/support/index.js";
import { installer, machine } from "./machine.js";
import { block, entry, hooks, own } from "./support.js";

const SETTINGS = '{\n  "mine": "<0>",\n  "mode": 1.0,\n  "deny": ["theirs"]\n}';
const HOME = { "user.json": SETTINGS, ".zshrc": "echo '<0>'" };
const PROJECT = { "a.json": SETTINGS, "AGENTS.md": "# <0>\r\n", "old.toml": 'mine = "<0>" # mine\n' };

/** Each version changes the server and the hook. The second drops a file and makes one, and the third drops that. */
function policyOf({ owner, scope, place }, version) {
  const name = `${owner}-${scope}`;
  const server = entry(["servers", name], { command: name, args: [`v${version}`] });
  const settings = [
    server,
    hooks({ id: name, event: "Stop", command: `${name} v${version}` }),
    { path: ["deny"], policy: "own-subset", items: ["theirs", "shared", `${name}-${version}`] },
    own(["mode"], "shared"),
  ];
  const note = [block("shared", "shared"), block(name, `${name} v${version}`)];
  const more = [{ "old.toml": [server] }, { "new.yaml": [server] }, {}][version - 1];
  const files = place === undefined ? { "~/.zshrc": note } : { "a.json": settings, "AGENTS.md": note, ...more };
  return installer({ ...files, "~/user.json": settings }, { owner, scope: scope === "plain" ? undefined : scope });
}

const who = {
  owner: fc.constantFrom("acme", "beta"),
  scope: fc.constantFrom("plain", "second"),
  version: fc.constantFrom(1, 2, 3),
  isUsers: fc.constantFrom(false, false, false, true),
};
const verb = fc.constantFrom("assert", "assert", "assert", "assert", "remove", "remove", "edit", "copy", "move");
const steps = fc.array(fc.record({ verb, pick: fc.nat(11), ...who }), { minLength: 4, maxLength: 16, size: "max" });

class Life {
  pc = machine({ ...HOME, ...Object.fromEntries(Object.entries(PROJECT).map(([name, text]) => [`p0/${name}`, text])) });
  /** The files as they would be if no installer had run. */
  operators = this.pc.theirs();
  places = ["p0"];
  /** A copy has an install's project files, and nothing in the home folder until it is asserted. */
  installs = [];
  count = 0;

  merge(verb, install, version) {
    const { place } = install;
    const others = () =>
      Object.entries(filesIn(this.pc.folder)).filter(([name]) => /^p\d+\//.test(name) && !name.startsWith(`${place}/`));
    const before = others();
    // The user's install is the same from any folder.
    const report = this.pc[verb](policyOf(install, version), { from: place ?? this.places.at(-1) });
    expect([report.refusals, others()]).toEqual([[], before]);
    this.installs = this.installs.filter((one) => ["owner", "scope", "place"].some((key) => one[key] !== install[key]));
    if (verb === "assert") this.installs.push({ ...install, version, isCopied: false });
  }

  edit(pick) {
    const names = Object.keys(this.operators);
    const name = names[pick % names.length];
    const mark = `<${++this.count}>`;
    const edited = (text) => text.replace(/<\d+>/, mark).replace('{\n  "', `{\n  "key${this.count}": [],\n  "`);
    this.pc.write(name, edited(this.pc.read(name)));
    this.operators[name] = edited(this.operators[name]);
  }

  copy(verb, from) {
    const to = `p${++this.count}`;
    const carried = this.installs.filter(({ place }) => place === from);
    this.pc[verb](from, to);
    this.places.push(to);
    for (const name of Object.keys(PROJECT)) this.operators[`${to}/${name}`] = this.operators[`${from}/${name}`];
    this.installs.push(...carried.map((one) => ({ ...one, place: to, isCopied: true })));
    if (verb === "copy") return;
    this.operators = Object.fromEntries(
      Object.entries(this.operators).filter(([name]) => !name.startsWith(`${from}/`)),
    );
    this.places = this.places.filter((place) => place !== from);
    this.installs = this.installs.filter(({ place }) => place !== from);
    // Until a moved project has run, nothing tells it from a copy whose original is gone.
    for (const one of carried) this.merge("assert", { ...one, place: to }, one.version);
  }

  /** Each install still has all that it asked for. In the user's file, a project's upgrade may have upgraded it. */
  check() {
    for (const { owner, scope, place, version, isCopied } of this.installs) {
      const name = `${owner}-${scope}`;
      for (const file of [...(place ? [`${place}/a.json`] : []), ...(isCopied ? [] : ["user.json"])]) {
        const { servers, hooks, deny, mode } = this.pc.value(file);
        const wanted = file === "user.json" ? expect.any(String) : `v${version}`;
        expect([servers[name], mode]).toEqual([{ command: name, args: [wanted] }, "shared"]);
        expect(hooks.Stop.filter((group) => group.hooks[0].command.startsWith(name))).toHaveLength(1);
        expect(deny).toEqual(expect.arrayContaining(["shared", `${name}-${version}`]));
      }
      const text = this.pc.read(place ? `${place}/AGENTS.md` : ".zshrc");
      for (const part of [`${name} v${version}`, `${owner}:shared`]) expect(text).toContain(part);
      if (place && version < 3)
        expect(this.pc.read(`${place}/${["old.toml", "new.yaml"][version - 1]}`)).toContain(name);
    }
  }
}

test.prop([steps, fc.boolean()], { seed: Number(process.env.SEED ?? 1), numRuns: Number(process.env.RUNS ?? 20) })(
  "no install changes another's files or takes its entries, and removing all gives back the operator's bytes",
  (steps, lastFirst) => {
    const life = new Life();
    for (const { verb, pick, owner, scope, version, isUsers } of steps) {
      const place = life.places[pick % life.places.length];
      if (verb === "edit") life.edit(pick);
      else if (verb === "copy" || verb === "move") life.copy(verb, place);
      else life.merge(verb, { owner, scope, place: isUsers ? undefined : place }, version);
      life.check();
    }
    for (const install of lastFirst ? life.installs.toReversed() : [...life.installs]) {
      life.merge("remove", install, 3);
      life.check();
    }
    expect(life.pc.theirs()).toEqual(life.operators);
    expect(Object.keys(filesIn(life.pc.folder)).filter((name) => /\.ledger$|\.kept\//.test(name))).toEqual([]);
  },
);
