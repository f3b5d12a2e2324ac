// Replaces the file `settings` with the library that is named.
const libraries = {
  "write-file-atomic": async () => (await import("write-file-atomic")).default,
  holdfast: async () => (await import("holdfast/files")).writeAtomic,
};

const write = await libraries[process.argv[2]]();
await write("settings", "the new settings\n");
