import fs from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { updateText, updateTextSync } from "../../../impl/files/index.js";
import { scratch } from "../../tests/support/index.js";
import { failsWith, textAt } from "./support.js";

const fileWith = (content) => join(scratch({ notes: content }), "notes");

test.each([updateText, updateTextSync])("%o tells an absent file from an empty one", async (update) => {
  const path = join(scratch(), "new/notes");
  expect(await update(path, (text) => text ?? "")).toEqual({
    value: "",
    changed: true,
    conflicts: [],
    guard: "exchange",
  });
  expect(await update(path, (text) => text ?? "absent")).toMatchObject({ value: "", changed: false });
});

test("a byte-order mark is hidden from the update and kept, and line endings are left alone", () => {
  const path = fileWith("\ufeffé\r\n");
  expect(updateTextSync(path, (text) => `😀${text}`).value).toBe("😀é\r\n");
  expect(textAt(path)).toBe("\ufeff😀é\r\n");
});

test("FILES-6: an editor's save, made in place, is updated in its turn", async () => {
  const path = fileWith("a\n");
  await updateText(path, async (text) => (text === "a\n" && fs.writeFileSync(path, "b\n"), `${text}ours\n`));
  expect(textAt(path)).toBe("b\nours\n");
});

test.each([
  [Buffer.from("café", "latin1"), (text) => `${text}!`, "not UTF-8"],
  [Buffer.from("a"), () => undefined, "must return text, not undefined"],
  [Buffer.from("a"), () => Buffer.from("b"), "must return text"],
  [Buffer.from("😀"), (text) => text.slice(0, 1), "half a character"],
])("FILES-8: what would lose bytes is refused: case %#", (bytes, update, cause) => {
  const path = fileWith(bytes);
  expect(() => updateTextSync(path, update)).toThrow(failsWith("bad-input", cause));
  expect(fs.readFileSync(path)).toEqual(bytes);
});
