/** The environment in which we run git, so that it looks at the repository that we name and at nothing else. */

/** A caller that is itself a git hook, or that keeps its refs elsewhere, has these set for another repository. */
const UNSET = [
  "GIT_DIR",
  "GIT_WORK_TREE",
  "GIT_INDEX_FILE",
  "GIT_OBJECT_DIRECTORY",
  "GIT_PREFIX",
  "GIT_COMMON_DIR",
  "GIT_ALTERNATE_OBJECT_DIRECTORIES",
  "GIT_QUARANTINE_PATH",
  "GIT_REFERENCE_BACKEND",
  "GIT_GRAFT_FILE",
  "GIT_SHALLOW_FILE",
  "LANGUAGE",
];

export const GIT_ENVIRONMENT: Readonly<Record<string, string | null>> = {
  ...Object.fromEntries(UNSET.map((name) => [name, null])),
  // We read some of git's messages.
  LC_ALL: "C",
  // A partial clone would otherwise fetch an object that it lacks, by running whatever its remote names.
  GIT_NO_LAZY_FETCH: "1",
  // For a git that is too old to know the variable above. No transport has this name, so none is allowed.
  GIT_ALLOW_PROTOCOL: "none",
};
