// Prints every member of what this Node offers that the checker's inventory does not sort.
import { builtinModules, isBuiltin } from "node:module";
import { GLOBAL_HOLDERS, namesIn } from "../../../dist/fuzz/module/node/holders.js";
import { sortOfMember } from "../../../dist/fuzz/module/node/simulated.js";

// An older Node does not list the modules that need their prefix.
const prefixed = ["node:test", "node:test/reporters", "node:sea", "node:sqlite"].filter(isBuiltin);
const modules = new Set([...builtinModules, ...prefixed].map((name) => name.replace(/^node:/, "")));
const members = [...modules, ...GLOBAL_HOLDERS].flatMap((holder) => namesIn(holder).map((name) => [holder, name]));
const unsorted = members.filter(([holder, name]) => sortOfMember(holder, name) === "unsorted");
console.log(JSON.stringify({ members: members.length, unsorted: unsorted.map((member) => member.join(".")) }));
