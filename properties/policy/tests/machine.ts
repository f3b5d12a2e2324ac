/** A scratch home folder, and the public verbs run from any folder in it. */
import * as fs from "node:fs";
import { dirname, join } from "node:path";
import * as verbs from "../../../impl/policy/index.js";
import { home } from "./example-home.js";

/** An installer, from the surfaces of each file. A file may also have a whole target. */
export const installer = (files, more = {}) => ({
  owner: "tool",
  targets: Object.entries(files).map(([file, one]) => ({ file, ...(Array.isArray(one) ? { surfaces: one } : one) })),
  ...more,
});

/** The codes of a report's warnings, but for those that depend on the machine. */
export const codes = ({ notices }) =>
  notices.map(({ code }) => code).filter((code) => code !== "no-exchange" && code !== "missing-script");

export function machine(files = {}) {
  const { folder, theirs, edit } = home(files);
  const at = (name) => join(folder, name);
  const read = (name) => (fs.existsSync(at(name)) ? fs.readFileSync(at(name), "utf8") : null);
  function write(name, content) {
    fs.mkdirSync(dirname(at(name)), { recursive: true });
    fs.writeFileSync(at(name), typeof content === "string" ? content : JSON.stringify(content, null, 2));
  }
  const aimed =
    (verb) =>
    (policy, { from = ".", ...options } = {}) => {
      const before = process.cwd();
      fs.mkdirSync(at(from), { recursive: true });
      process.chdir(at(from));
      try {
        return verbs[`${verb}Sync`](policy, { durability: "process", ...options });
      } finally {
        process.chdir(before);
      }
    };
  return {
    ...{ folder, at, read, write, theirs, replace: edit },
    ...Object.fromEntries(["status", "plan", "assert", "restore", "remove"].map((verb) => [verb, aimed(verb)])),
    value: (name) => JSON.parse(read(name)),
    edit(name, change) {
      const value = JSON.parse(read(name));
      change(value);
      write(name, value);
    },
    copy: (from, to) => fs.cpSync(at(from), at(to), { recursive: true }),
    move: (from, to) => fs.renameSync(at(from), at(to)),
  };
}
