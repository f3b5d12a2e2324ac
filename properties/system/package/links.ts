/** Follows the links of Markdown pages as a reader without a network would. */
import { posix } from "node:path";

const withoutListings = (text) => text.replace(/^ *(`{3,})[^]*?^ *\1/gm, "");

/** As git hosts make them. */
function anchorsOf(text) {
  const slugs = [...withoutListings(text).matchAll(/^#+ (.+)/gm)].map(([, title]) =>
    title
      .toLowerCase()
      .replace(/[^\p{L}\p{N} _-]/gu, "")
      .replaceAll(" ", "-"),
  );
  const repeats = (slug, index) => slugs.slice(0, index).filter((one) => one === slug).length;
  return slugs.map((slug, index) => (repeats(slug, index) ? `${slug}-${repeats(slug, index)}` : slug));
}

function leadsSomewhere(files, page, link) {
  const [path, anchor] = decodeURI(link).split("#");
  const target = path === "" ? page : posix.join(posix.dirname(page), path);
  const text = files[target];
  if (text === undefined) return Object.keys(files).some((file) => file.startsWith(posix.join(target, "/")));
  if (anchor === undefined) return true;
  if (target.endsWith(".md")) return anchorsOf(text).includes(anchor);
  return Number(/^L(?:\d+-L)?(\d+)$/.exec(anchor)?.[1]) <= text.split("\n").length;
}

/** Each link or picture that leads to none of `files`, or to a heading or line that is not there. */
export function brokenLinks(files) {
  return Object.entries(files)
    .filter(([page]) => page.endsWith(".md"))
    .flatMap(([page, text]) =>
      [...withoutListings(text).matchAll(/(`+)[^\n]*?\1|\]\((?![a-z]+:)([^)\s]+)\)/g)].flatMap(([, , link]) =>
        link === undefined || leadsSomewhere(files, page, link) ? [] : `${page} links to ${link}`,
      ),
    );
}
