/** The gate's behaviour that is particular to Windows. `windows.test.ts` runs this under Windows' Node. */
import assert from "node:assert/strict";
import fs from "node:fs";
import { join } from "node:path";
import process from "node:process";
import * as gate from "holdfast/gate";
import * as hold from "holdfast/hold";

const repo = process.argv[2];
const from = join(repo, "dist");
const subject = (name) => join(repo, "work", name);
const publish = (name, actor = "ann") => gate.publish(subject(name), { actor, repo, from });
const page = (name) => gate.readDeliverySync(repo, name)?.["sub/é.html"].toString();
const write = (text) => fs.writeFileSync(join(from, "sub", "é.html"), text);

fs.mkdirSync(join(from, "sub"), { recursive: true });
write("one");
await gate.claim(subject("Site"), { actor: "ann" });
assert.equal((await publish("Site")).guard, "one-step");
write("two");
const { guard, files } = await publish("Site");
assert.deepEqual([guard, files, page("Site")], ["two-renames", ["sub/é.html"], "two"]);

assert.equal((await gate.claim(subject("site"), { actor: "bob" })).ok, true);
await assert.rejects(publish("site", "bob"), { code: "bad-input", message: /site from Site/ });
assert.deepEqual([page("site"), page("Site")], [undefined, "two"]);

for (const name of ["CON", "nul.txt", "a:b", "dot."]) await assert.rejects(publish(name), { code: "bad-input" });
await assert.rejects(gate.readDelivery(repo, "..\\dist"), { code: "bad-input" });
assert.equal((await gate.claim(subject("con!"), { actor: "ann" })).ok, true);
assert.equal((await gate.status(subject("con!"), { actor: "bob" })).holder.actor, "ann");
assert.equal(fs.readdirSync(join(repo, "work", "assignment")).includes("con.json"), false);

await assert.rejects(
  gate.publish(subject("Site"), { actor: "ann", repo, from: join(repo, "DELIVERY", "site", "sub") }),
  {
    code: "bad-input",
  },
);
await assert.rejects(hold.show(repo, "agent"), { code: "unsupported" });
process.stdout.write("passed");
