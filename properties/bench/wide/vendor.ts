import { existsSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { add } from "../../../impl/vendor/add.js";
import { PACKAGE_ROOT } from "../../../impl/vendor/upstream.js";
import { growing, numbered, put, type Case, type Scene, type Site, type Trial } from "./scene.js";

const EDITED = "impl/mailbox/post.ts";
const copyAt = ({ folder }: Site): string => join(folder, "copy");
const onCopy = (site: Site): Trial => ({ words: ["mailbox", "--into", copyAt(site)] });

function edited(site: Site): Trial {
  if (!existsSync(copyAt(site))) add(copyAt(site), "mailbox");
  const lines = numbered(site.size, (index) => `export const added${index} = ${index};\n`);
  put(copyAt(site), EDITED, readFileSync(join(PACKAGE_ROOT, EDITED), "utf8") + lines.join(""));
  return onCopy(site);
}

const adding: Case = {
  command: "vendor add",
  prepare: (site) => (rmSync(copyAt(site), { recursive: true, force: true }), onCopy(site)),
};

export const scenes: Scene[] = [
  {
    protocol: "vendor",
    unit: "other files",
    size: 30,
    fill: ({ folder, size }) => numbered(size, (index) => put(folder, `other-${index}.ts`, "")),
    cases: [adding],
  },
  {
    protocol: "vendor",
    unit: "added lines",
    size: 10,
    cases: growing(...["diff", "update"].map((name) => ({ command: `vendor ${name}`, prepare: edited }))),
  },
];
