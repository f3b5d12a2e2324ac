// What the processes of public.mjs do.
import { join } from "node:path";
import { text } from "node:stream/consumers";
import * as files from "holdfast/files";
import * as gate from "holdfast/gate";
import * as mailbox from "holdfast/mailbox";
import * as policy from "holdfast/policy";
import * as sentinel from "holdfast/sentinel";

export const policyOf = (owner) => ({ owner, surfaces: [{ path: [owner], policy: "own", value: 1 }] });

export async function publishAs(actor, folder, id) {
  const subject = join(folder, "root", "job");
  const bundle = JSON.stringify({ claims: [{ id, claimType: "check", status: "verified" }] });
  await files.writeAtomic(join(subject, "trust.bundle"), bundle);
  await files.writeAtomic(join(folder, "repo", "README"), "");
  return gate.publish(subject, { actor, env: {}, repo: join(folder, "repo") });
}

export async function holdLock(file) {
  await files.withLock(file, () => (console.log("held"), text(process.stdin)));
}

/** Changes something through each protocol, for ever, and prints what each call acknowledged. */
export async function everything(folder, name) {
  console.log("ready");
  await text(process.stdin);
  for (let turn = 0; ; turn++) {
    const id = `${name}-${turn}`;
    await files.updateJson(join(folder, "f.json"), (all = []) => [...all, id]);
    console.log("files", id);
    mailbox.postSync(folder, "job", JSON.stringify({ [id]: 1 }), { ifPending: "merge" });
    console.log("mailbox", id);
    const { ticket } = await sentinel.begin(folder, "key");
    await sentinel.publish(folder, "key", ticket, id);
    const { context } = sentinel.takeSync(folder, "key");
    if (context !== null) console.log("sentinel", context);
    await policy.assert(policyOf(id), { target: join(folder, "settings.json"), state: join(folder, "state", id) });
    console.log("policy", id);
    await publishAs("ann", folder, id);
    console.log("gate", id);
  }
}
