import { execFileSync } from "node:child_process";
import fs from "node:fs";
import { dirname, join } from "node:path";
import { describe, expect, test } from "vitest";
import { writeAtomic } from "../../../impl/durable/write-atomic.js";
import { Failure } from "../../../spec/syscalls.js";
import { pretend, tamper } from "../../tamper.js";
import { onPath, scratch } from "../../tests/support/index.js";
import { drive, entry, failure, host, interrupted, once, own, policyOf, project, THEIRS } from "./support.js";

const POLICY = policyOf(own(["a"], 1));
const USER = 1500;
const record = ({ folder }, suffix) => join(folder, `.holdfast.settings.json.${suffix}`);
const modeOf = (path) => fs.statSync(path).mode & 0o777;
const contents = (folder) => fs.readdirSync(folder).map((name) => [name, fs.readFileSync(join(folder, name), "utf8")]);

describe.runIf(process.platform !== "win32")("POLICY-12: links", () => {
  test.each(["ledger", "journal", "install", "lock"])("every verb refuses one in place of the %s", (suffix) => {
    const site = host({}, { elsewhere: "" });
    fs.symlinkSync("elsewhere", record(site, suffix));
    for (const verb of [site.status, site.plan, site.assert, site.remove]) {
      expect(verb(POLICY)).toMatchObject({ refused: "untrusted", error: expect.stringContaining(`.${suffix} is a`) });
    }
    expect(site.value()).toEqual({});
  });

  test.each(["audit", "audit/harness-mutations.jsonl", "ownership.json", ".holdfast.ownership.json.lock"])(
    "nothing is written or purged through one at %s",
    (name) => {
      const [site, outside] = [host({}), scratch({ "harness-mutations.jsonl": "theirs" })];
      fs.mkdirSync(dirname(join(site.state, name)), { recursive: true });
      fs.symlinkSync(name === "audit" ? outside : join(outside, "harness-mutations.jsonl"), join(site.state, name));
      expect(site.assert(POLICY)).toMatchObject({ changed: true, pending: expect.stringContaining("symbolic link") });
      site.remove(POLICY, { purge: true });
      host({}).remove(POLICY, { purge: true, state: site.state });
      expect(contents(outside)).toEqual([["harness-mutations.jsonl", "theirs"]]);
    },
  );

  test("the state folder may be one's own link, and the flags may not", () => {
    const [site, outside] = [host({}, { other: "{}" }), scratch({})];
    fs.symlinkSync(outside, site.state);
    expect(site.assert(POLICY).pending).toBe(null);
    fs.symlinkSync(join(site.folder, "other"), join(outside, "config.json"));
    expect(() => site.flags(POLICY, { target: undefined })).toThrow(failure("untrusted"));
  });
});

describe.runIf(process.getuid?.() === 0)("POLICY-12: another user", () => {
  test.each(["settings.json", "ledger", "install", "lock"])("their %s in a sticky folder is refused", (name) => {
    const site = host({});
    const path = name === "settings.json" ? site.target : record(site, name);
    fs.chmodSync(site.folder, 0o1777);
    fs.writeFileSync(path, "{}");
    fs.chownSync(path, USER, USER);
    for (const verb of [site.plan, site.assert]) {
      expect(verb(POLICY)).toMatchObject({ refused: "untrusted", error: expect.stringContaining(`user ${USER}`) });
    }
  });

  test.each([
    [0, ["s", "x"]],
    [USER, ["s"]],
  ])("their ledger has root drop only a target of theirs (owner %i)", (uid, left) => {
    const site = project({ "home/a.json": THEIRS, "etc/b.json": THEIRS });
    for (const name of ["home", "home/a.json"]) fs.chownSync(site.at(name), USER, USER);
    for (const name of ["etc", "etc/b.json"]) fs.chownSync(site.at(name), uid, uid);
    site.assert(["home/a.json", "etc/b.json"]);
    const { targets } = site.assert(["home/a.json"]);
    expect([site.value("etc/b.json").deny, targets[1].skipped === null]).toEqual([left, uid === USER]);
  });

  test("their links do not lead root to its own file or folder", () => {
    const [site, outside] = [host(), scratch({ "root.json": "{}" })];
    fs.chownSync(site.folder, USER, USER);
    fs.symlinkSync(join(outside, "root.json"), site.target);
    fs.symlinkSync(outside, site.state);
    for (const link of [site.target, site.state]) fs.lchownSync(link, USER, USER);
    expect(site.assert(POLICY).refused).toBe("untrusted");
    fs.unlinkSync(site.target);
    expect(site.assert(POLICY).pending).toContain("may not write");
    expect(contents(outside)).toEqual([["root.json", "{}"]]);
  });

  test("their note does not have root change the file that it lists", () => {
    const [site, roots] = [host({}), host({})];
    const job = { verb: "assert", owner: "acme", format: "json", rules: [], warnings: [], target: roots.target };
    const note = { version: 1, id: "0", files: [site.target, roots.target], job: { ...job, state: roots.state } };
    fs.writeFileSync(record(site, "install"), JSON.stringify(note));
    for (const path of [site.folder, site.target, record(site, "install")]) fs.chownSync(path, USER, USER);
    expect(site.assert(POLICY).ok).toBe(true);
    expect(contents(roots.folder)).toEqual([["settings.json", "{}"]]);
  });

  test("POLICY-13: the records follow the file to a new owner", () => {
    const site = host({ a: 0 });
    site.assert(POLICY);
    fs.chownSync(site.target, USER, USER);
    fs.chmodSync(site.target, 0o640);
    site.assert(POLICY);
    expect(fs.statSync(record(site, "ledger"))).toMatchObject({ uid: USER, gid: USER, mode: 0o100640 });
  });

  test("one who may only read the file gets its status", () => {
    const site = host({});
    fs.chmodSync(site.folder, 0o755);
    fs.chmodSync(site.target, 0o644);
    site.assert(POLICY);
    const asReader = ({ name, path }) =>
      name === "access" || (name === "open" && path.includes(".kept/")) ? pretend(new Failure("EACCES")) : undefined;
    expect(drive(tamper(site.merging(POLICY), asReader))).toMatchObject({ ok: true, changed: false });
  });

  test("POLICY-14: their writeAtomic after root's killed merge stays", () => {
    const site = host({});
    for (const path of [site.folder, site.target]) fs.chownSync(path, USER, USER);
    const isCommit = ({ to }) => to === site.target;
    interrupted(POLICY, { target: site.target, state: site.state }, (call) => isCommit(call) && "kill");
    process.seteuid(USER);
    try {
      drive(writeAtomic(site.target, Buffer.from('{"written": 1}')));
    } finally {
      process.seteuid(0);
    }
    site.assert(POLICY);
    expect(site.value()).toEqual({ written: 1, a: 1 });
  });
});

test.runIf(process.platform !== "win32")("POLICY-13: a copy follows a file that is narrowed during its change", () => {
  const [site, policy] = [host({}), policyOf(entry(["server"], { k: 1 }))];
  site.assert(policy);
  site.edit(({ server }) => (server.token = "secret"));
  fs.chmodSync(site.target, 0o644);
  const narrowing = once(
    ({ to }) => to?.endsWith(".journal"),
    () => fs.chmodSync(site.target, 0o600),
  );
  const { actions } = interrupted(policy, { verb: "remove", target: site.target, state: site.state }, narrowing);
  expect([site.target, actions.find(({ copy }) => copy).copy].map(modeOf)).toEqual([0o600, 0o600]);
});

test.runIf(onPath("setfacl"))("POLICY-13: a user who is taken off the file's ACL is taken off its ledger's", () => {
  const site = host({ a: 0 });
  const aclOf = (path) => execFileSync("getfacl", ["-cnp", path], { encoding: "utf8" });
  execFileSync("setfacl", ["-m", "u:1500:r,u:1501:r", site.target]);
  site.assert(POLICY);
  execFileSync("setfacl", ["-x", "u:1501", site.target]);
  site.assert(POLICY);
  expect(aclOf(site.target)).toContain("1500");
  expect(aclOf(record(site, "ledger"))).toBe(aclOf(site.target));
});

test("a note with no usable job is named", () => {
  const site = host({});
  fs.writeFileSync(record(site, "install"), JSON.stringify({ version: 1, id: "0", files: [site.target], job: {} }));
  expect(() => site.assert(POLICY)).toThrow(failure("unsupported", /\.install .* damaged/));
});

describe.each(["EACCES", "EPERM"])("access that is denied with %s is a refusal", (errno) => {
  test.each(["/settings.json", ".json.ledger", "settings.json.lock"])("for %s", (suffix) => {
    const site = host({});
    site.assert(POLICY);
    const isDenied = ({ name, path }) => name === "open" && path.replaceAll("\\", "/").endsWith(suffix);
    const denied = tamper(site.merging(POLICY), (call) => (isDenied(call) ? pretend(new Failure(errno)) : undefined));
    expect(drive(denied).refused).toBe("unreadable");
  });
});
