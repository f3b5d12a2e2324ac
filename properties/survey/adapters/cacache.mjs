import cacache from "cacache";

export const open = (dir) => dir;

export const operations = {
  put: (dir, word) => cacache.put(dir, word, `the word is ${word}`),
  remove: (dir, word) => cacache.rm.entry(dir, word),
};

export async function read(dir) {
  const texts = [];
  for (const key of Object.keys(await cacache.ls(dir)).sort()) texts.push(String((await cacache.get(dir, key)).data));
  return texts;
}
