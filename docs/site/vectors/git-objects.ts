/** Small repositories, written without git so that its version and its templates play no part. */
import { hash } from "node:crypto";
import { FOLDER, type Changes } from "./folder.js";

export const emptyRepository = (at: string, isBare: boolean): Changes => ({
  [`${at}/HEAD`]: "ref: refs/heads/main\n",
  [`${at}/config`]: `[core]\n\trepositoryformatversion = 0\n\tbare = ${isBare}\n`,
  [`${at}/objects`]: FOLDER,
  [`${at}/refs`]: FOLDER,
});

export interface GitObject {
  readonly id: string;
  readonly path: string;
  readonly file: Changes;
}

export function objectIn(at: string, type: "blob" | "commit", text: string): GitObject {
  const deflated = `${type} ${Buffer.byteLength(text)}\0${text}`;
  const id = hash("sha1", deflated);
  const path = `${at}/objects/${id.slice(0, 2)}/${id.slice(2)}`;
  return { id, path, file: { [path]: { deflated } } };
}

/** Git knows this tree without a file. */
const EMPTY_TREE = "4b825dc642cb6eb9a060e54bf8d69288fbee4904";

export function commitIn(at: string, message: string, parent?: GitObject): GitObject {
  const people = ["author", "committer"].map((role) => `${role} A <a@example.com> 0 +0000\n`).join("");
  return objectIn(at, "commit", `tree ${EMPTY_TREE}\n${parent ? `parent ${parent.id}\n` : ""}${people}\n${message}\n`);
}
