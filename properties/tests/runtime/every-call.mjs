/** Makes each call on files once, and returns the replies that are the same in any folder. */
export function* everyCall(sys, folder) {
  const [a, b, c] = ["a", "b", "c"].map((name) => `${folder}/${name}`);
  const fd = yield* sys.create(a, "append", 0o600);
  const replies = [yield* sys.write(fd, Buffer.from("hello"))];
  yield* sys.ftruncate(fd, 4);
  yield* sys.fchmod(fd, 0o640);
  const { uid, gid, size, mode } = yield* sys.fstat(fd);
  yield* sys.fchown(fd, uid, gid);
  yield* sys.fsync(fd);
  replies.push(size, mode, yield* sys.flock(fd, "wait"), String(yield* sys.read(fd, 9, 1)));
  yield* sys.close(fd);
  yield* sys.link(a, b);
  yield* sys.unlink(b);
  yield* sys.symlink("a", b);
  replies.push(yield* sys.readlink(b), (yield* sys.stat(b)).kind, (yield* sys.lstat(b)).kind);
  replies.push(yield* sys.renameNoReplace(a, b, "EEXIST"), yield* sys.exchange(a, c, "ENOENT"));
  yield* sys.exchange(a, b);
  yield* sys.rename(b, c);
  yield* sys.mkdir(b, 0o700);
  yield* sys.rmdir(b);
  replies.push(yield* sys.lstat(b, "ENOENT"), yield* sys.readdir(folder));
  return replies;
}
