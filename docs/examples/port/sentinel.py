#!/usr/bin/env python3
"""A port of holdfast's sentinel: text that is prepared ahead of time, used once, and never stale.

    python3 sentinel.py begin KEY --dir FOLDER --json

It follows docs/spec/sentinel/formats.md, and the ids in its comments are the invariants of
docs/spec/sentinel.md. It needs Python 3.9 on Linux or macOS. It is for one user in that user's
own folder: it keeps a file's mode, but does not look at owners or ACLs.
"""

import errno
import fcntl
import json
import os
import re
import stat
import sys
import time
from collections import namedtuple
from contextlib import contextmanager, suppress
from copy import copy

NONE = -1  # A token that is stored as null. It is below every other.
PAYLOAD_LIMIT = 16 * 1024 * 1024
RECORD_LIMIT = 64 * 1024
KEY_LIMIT = 4096
TELEMETRY_LEVELS = 64
OPEN_TICKETS = 256
FLOOR = ".holdfast.~.floor-v1"

# A link under one of our names is never followed (SENTINEL-14), and a FIFO cannot hang us.
READ = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK
CREATE = os.O_CREAT | os.O_EXCL

# What a name may keep. By this Python's own Unicode, it could disagree with holdfast (SENTINEL-4).
FIXED_LETTERS = """
30-39 41-5a 61-7a aa b2-b3 b5 b9-ba bc-be c0-d6 d8-f6 f8-294 296-2c1 2c6-2d1 2e0-2e4 2ec 2ee 370-374 376-377 37a-37d
37f 386 388-38a 38c 38e-3a1 3a3-3f5 3f7-481 48a-52f 531-556 559 560-588 5d0-5ea 5ef-5f2 620-64a 660-669 66e-66f
671-6d3 6d5 6e5-6e6 6ee-6fc 6ff 710 712-72f 74d-7a5 7b1 7c0-7ea 7f4-7f5 7fa 800-815 81a 824 828 840-858 860-86a
870-887 889-88e 8a0-8c9 904-939 93d 950 958-961 966-96f 971-980 985-98c 98f-990 993-9a8 9aa-9b0 9b2 9b6-9b9 9bd 9ce
9dc-9dd 9df-9e1 9e6-9f1 9f4-9f9 9fc a05-a0a a0f-a10 a13-a28 a2a-a30 a32-a33 a35-a36 a38-a39 a59-a5c a5e a66-a6f
a72-a74 a85-a8d a8f-a91 a93-aa8 aaa-ab0 ab2-ab3 ab5-ab9 abd ad0 ae0-ae1 ae6-aef af9 b05-b0c b0f-b10 b13-b28 b2a-b30
b32-b33 b35-b39 b3d b5c-b5d b5f-b61 b66-b6f b71-b77 b83 b85-b8a b8e-b90 b92-b95 b99-b9a b9c b9e-b9f ba3-ba4 ba8-baa
bae-bb9 bd0 be6-bf2 c05-c0c c0e-c10 c12-c28 c2a-c39 c3d c58-c5a c5d c60-c61 c66-c6f c78-c7e c80 c85-c8c c8e-c90
c92-ca8 caa-cb3 cb5-cb9 cbd cdd-cde ce0-ce1 ce6-cef cf1-cf2 d04-d0c d0e-d10 d12-d3a d3d d4e d54-d56 d58-d61 d66-d78
d7a-d7f d85-d96 d9a-db1 db3-dbb dbd dc0-dc6 de6-def e01-e30 e32-e33 e40-e46 e50-e59 e81-e82 e84 e86-e8a e8c-ea3 ea5
ea7-eb0 eb2-eb3 ebd ec0-ec4 ec6 ed0-ed9 edc-edf f00 f20-f33 f40-f47 f49-f6c f88-f8c 1000-102a 103f-1049 1050-1055
105a-105d 1061 1065-1066 106e-1070 1075-1081 108e 1090-1099 10a0-10c5 10c7 10cd 10d0-10fa 10fc-1248 124a-124d
1250-1256 1258 125a-125d 1260-1288 128a-128d 1290-12b0 12b2-12b5 12b8-12be 12c0 12c2-12c5 12c8-12d6 12d8-1310
1312-1315 1318-135a 1369-137c 1380-138f 13a0-13f5 13f8-13fd 1401-166c 166f-167f 1681-169a 16a0-16ea 16ee-16f8
1700-1711 171f-1731 1740-1751 1760-176c 176e-1770 1780-17b3 17d7 17dc 17e0-17e9 17f0-17f9 1810-1819 1820-1878
1880-1884 1887-18a8 18aa 18b0-18f5 1900-191e 1946-196d 1970-1974 1980-19ab 19b0-19c9 19d0-19da 1a00-1a16 1a20-1a54
1a80-1a89 1a90-1a99 1aa7 1b05-1b33 1b45-1b4c 1b50-1b59 1b83-1ba0 1bae-1be5 1c00-1c23 1c40-1c49 1c4d-1c7d 1c80-1c88
1c90-1cba 1cbd-1cbf 1ce9-1cec 1cee-1cf3 1cf5-1cf6 1cfa 1d00-1dbf 1e00-1f15 1f18-1f1d 1f20-1f45 1f48-1f4d 1f50-1f57
1f59 1f5b 1f5d 1f5f-1f7d 1f80-1fb4 1fb6-1fbc 1fbe 1fc2-1fc4 1fc6-1fcc 1fd0-1fd3 1fd6-1fdb 1fe0-1fec 1ff2-1ff4
1ff6-1ffc 2070-2071 2074-2079 207f-2089 2090-209c 2102 2107 210a-2113 2115 2119-211d 2124 2126 2128 212a-212d
212f-2139 213c-213f 2145-2149 214e 2150-2189 2460-249b 24ea-24ff 2776-2793 2c00-2ce4 2ceb-2cee 2cf2-2cf3 2cfd
2d00-2d25 2d27 2d2d 2d30-2d67 2d6f 2d80-2d96 2da0-2da6 2da8-2dae 2db0-2db6 2db8-2dbe 2dc0-2dc6 2dc8-2dce 2dd0-2dd6
2dd8-2dde 2e2f 3005-3007 3021-3029 3031-3035 3038-303c 3041-3096 309d-309f 30a1-30fa 30fc-30ff 3105-312f 3131-318e
3192-3195 31a0-31bf 31f0-31ff 3220-3229 3248-324f 3251-325f 3280-3289 32b1-32bf 3400-4dbf 4e00-a48c a4d0-a4fd
a500-a60c a610-a62b a640-a66e a67f-a69d a6a0-a6ef a717-a71f a722-a788 a78b-a7ca a7d0-a7d1 a7d3 a7d5-a7d9 a7f2-a801
a803-a805 a807-a80a a80c-a822 a830-a835 a840-a873 a882-a8b3 a8d0-a8d9 a8f2-a8f7 a8fb a8fd-a8fe a900-a925 a930-a946
a960-a97c a984-a9b2 a9cf-a9d9 a9e0-a9e4 a9e6-a9fe aa00-aa28 aa40-aa42 aa44-aa4b aa50-aa59 aa60-aa76 aa7a aa7e-aaaf
aab1 aab5-aab6 aab9-aabd aac0 aac2 aadb-aadd aae0-aaea aaf2-aaf4 ab01-ab06 ab09-ab0e ab11-ab16 ab20-ab26 ab28-ab2e
ab30-ab5a ab5c-ab69 ab70-abe2 abf0-abf9 ac00-d7a3 d7b0-d7c6 d7cb-d7fb f900-fa6d fa70-fad9 fb00-fb06 fb13-fb17 fb1d
fb1f-fb28 fb2a-fb36 fb38-fb3c fb3e fb40-fb41 fb43-fb44 fb46-fbb1 fbd3-fd3d fd50-fd8f fd92-fdc7 fdf0-fdfb fe70-fe74
fe76-fefc ff10-ff19 ff21-ff3a ff41-ff5a ff66-ffbe ffc2-ffc7 ffca-ffcf ffd2-ffd7 ffda-ffdc 10000-1000b 1000d-10026
10028-1003a 1003c-1003d 1003f-1004d 10050-1005d 10080-100fa 10107-10133 10140-10178 1018a-1018b 10280-1029c
102a0-102d0 102e1-102fb 10300-10323 1032d-1034a 10350-10375 10380-1039d 103a0-103c3 103c8-103cf 103d1-103d5
10400-1049d 104a0-104a9 104b0-104d3 104d8-104fb 10500-10527 10530-10563 10570-1057a 1057c-1058a 1058c-10592
10594-10595 10597-105a1 105a3-105b1 105b3-105b9 105bb-105bc 10600-10736 10740-10755 10760-10767 10780-10785
10787-107b0 107b2-107ba 10800-10805 10808 1080a-10835 10837-10838 1083c 1083f-10855 10858-10876 10879-1089e
108a7-108af 108e0-108f2 108f4-108f5 108fb-1091b 10920-10939 10980-109b7 109bc-109cf 109d2-10a00 10a10-10a13
10a15-10a17 10a19-10a35 10a40-10a48 10a60-10a7e 10a80-10a9f 10ac0-10ac7 10ac9-10ae4 10aeb-10aef 10b00-10b35
10b40-10b55 10b58-10b72 10b78-10b91 10ba9-10baf 10c00-10c48 10c80-10cb2 10cc0-10cf2 10cfa-10d23 10d30-10d39
10e60-10e7e 10e80-10ea9 10eb0-10eb1 10f00-10f27 10f30-10f45 10f51-10f54 10f70-10f81 10fb0-10fcb 10fe0-10ff6
11003-11037 11052-1106f 11071-11072 11075 11083-110af 110d0-110e8 110f0-110f9 11103-11126 11136-1113f 11144 11147
11150-11172 11176 11183-111b2 111c1-111c4 111d0-111da 111dc 111e1-111f4 11200-11211 11213-1122b 11280-11286 11288
1128a-1128d 1128f-1129d 1129f-112a8 112b0-112de 112f0-112f9 11305-1130c 1130f-11310 11313-11328 1132a-11330
11332-11333 11335-11339 1133d 11350 1135d-11361 11400-11434 11447-1144a 11450-11459 1145f-11461 11480-114af
114c4-114c5 114c7 114d0-114d9 11580-115ae 115d8-115db 11600-1162f 11644 11650-11659 11680-116aa 116b8 116c0-116c9
11700-1171a 11730-1173b 11740-11746 11800-1182b 118a0-118f2 118ff-11906 11909 1190c-11913 11915-11916 11918-1192f
1193f 11941 11950-11959 119a0-119a7 119aa-119d0 119e1 119e3 11a00 11a0b-11a32 11a3a 11a50 11a5c-11a89 11a9d
11ab0-11af8 11c00-11c08 11c0a-11c2e 11c40 11c50-11c6c 11c72-11c8f 11d00-11d06 11d08-11d09 11d0b-11d30 11d46
11d50-11d59 11d60-11d65 11d67-11d68 11d6a-11d89 11d98 11da0-11da9 11ee0-11ef2 11fb0 11fc0-11fd4 12000-12399
12400-1246e 12480-12543 12f90-12ff0 13000-1342e 14400-14646 16800-16a38 16a40-16a5e 16a60-16a69 16a70-16abe
16ac0-16ac9 16ad0-16aed 16b00-16b2f 16b40-16b43 16b50-16b59 16b5b-16b61 16b63-16b77 16b7d-16b8f 16e40-16e96
16f00-16f4a 16f50 16f93-16f9f 16fe0-16fe1 16fe3 17000-187f7 18800-18cd5 18d00-18d08 1aff0-1aff3 1aff5-1affb
1affd-1affe 1b000-1b122 1b150-1b152 1b164-1b167 1b170-1b2fb 1bc00-1bc6a 1bc70-1bc7c 1bc80-1bc88 1bc90-1bc99
1d2e0-1d2f3 1d360-1d378 1d400-1d454 1d456-1d49c 1d49e-1d49f 1d4a2 1d4a5-1d4a6 1d4a9-1d4ac 1d4ae-1d4b9 1d4bb
1d4bd-1d4c3 1d4c5-1d505 1d507-1d50a 1d50d-1d514 1d516-1d51c 1d51e-1d539 1d53b-1d53e 1d540-1d544 1d546 1d54a-1d550
1d552-1d6a5 1d6a8-1d6c0 1d6c2-1d6da 1d6dc-1d6fa 1d6fc-1d714 1d716-1d734 1d736-1d74e 1d750-1d76e 1d770-1d788
1d78a-1d7a8 1d7aa-1d7c2 1d7c4-1d7cb 1d7ce-1d7ff 1df00-1df1e 1e100-1e12c 1e137-1e13d 1e140-1e149 1e14e 1e290-1e2ad
1e2c0-1e2eb 1e2f0-1e2f9 1e7e0-1e7e6 1e7e8-1e7eb 1e7ed-1e7ee 1e7f0-1e7fe 1e800-1e8c4 1e8c7-1e8cf 1e900-1e943 1e94b
1e950-1e959 1ec71-1ecab 1ecad-1ecaf 1ecb1-1ecb4 1ed01-1ed2d 1ed2f-1ed3d 1ee00-1ee03 1ee05-1ee1f 1ee21-1ee22 1ee24
1ee27 1ee29-1ee32 1ee34-1ee37 1ee39 1ee3b 1ee42 1ee47 1ee49 1ee4b 1ee4d-1ee4f 1ee51-1ee52 1ee54 1ee57 1ee59 1ee5b
1ee5d 1ee5f 1ee61-1ee62 1ee64 1ee67-1ee6a 1ee6c-1ee72 1ee74-1ee77 1ee79-1ee7c 1ee7e 1ee80-1ee89 1ee8b-1ee9b
1eea1-1eea3 1eea5-1eea9 1eeab-1eebb 1f100-1f10c 1fbf0-1fbf9 20000-2a6df 2a700-2b738 2b740-2b81d 2b820-2cea1
2ceb0-2ebe0 2f800-2fa1d 30000-3134a
"""


class Failure(Exception):
    """An error with one of the codes that all protocols share."""

    def __init__(self, code, sentence):
        super().__init__(sentence)
        self.code = code


class Damaged(Exception):
    """A stored file cannot be believed. That is no error: each reader says what it leads to."""


class Newer(Damaged):
    """A later release wrote the ledger, so it must not be repaired."""


def wall_clock():
    """Unix time in whole milliseconds."""
    return time.time_ns() // 1_000_000


# JSON


def reject_constant(spelling):
    raise ValueError(f"{spelling} is not JSON")


def finite(spelling):
    # Python would read 1e999 as infinity, and then print that as something that is not JSON.
    return max(-sys.float_info.max, min(float(spelling), sys.float_info.max))


def parse_object(text, spelt=False):
    """The JSON object in `text`, or None. With `spelt`, each number is the string that spelt it."""
    whole, fraction = (str, str) if spelt else (int, finite)
    try:
        value = json.loads(text, parse_int=whole, parse_float=fraction, parse_constant=reject_constant)
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, dict) else None


def encode(value):
    """The bytes that JSON.stringify gives a string, down to the escape for half a surrogate pair."""
    return json.dumps(value, ensure_ascii=False, separators=(",", ":")).encode("utf-8", "backslashreplace")


def is_number(value):
    return type(value) in (int, float)  # Not isinstance, which takes True for 1.


def is_one(value):
    return is_number(value) and value == 1


def is_token(value, digits=40):
    return isinstance(value, str) and len(value) <= digits and value.isascii() and value.isdigit()


def fits_levels(value, levels):
    if not isinstance(value, (dict, list)):
        return True
    members = value.values() if isinstance(value, dict) else value
    return levels > 0 and all(fits_levels(member, levels - 1) for member in members)


def is_telemetry(value):
    return isinstance(value, dict) and fits_levels(value, TELEMETRY_LEVELS)


# Names


def byte_length(text):
    return len(text.encode("utf-8", "surrogatepass"))


def is_key(value):
    return isinstance(value, str) and byte_length(value) <= KEY_LIMIT


def is_fixed_letter(c):
    if c.isascii():
        return c.isalnum()
    ranges = (word.split("-") for word in FIXED_LETTERS.split())
    return any(int(ends[0], 16) <= ord(c) <= int(ends[-1], 16) for ends in ranges)


def has_newer_letter(key):
    import unicodedata

    return any(unicodedata.category(c).startswith(("L", "N", "Cn")) and not is_fixed_letter(c) for c in key)


def original_name(key):
    kept = "".join(c if c in "_.-" or is_fixed_letter(c) else "_" for c in key)
    return (kept or "unknown")[:200].replace("..", "_")


def names_of(key):
    """The key's own name, and the one that it shares in switchroom's files, or None."""
    import unicodedata  # Imported late, like hashlib, since a hook pays for every import.

    if not is_key(key):
        raise Failure("bad-input", f"A key has at most {KEY_LIMIT} bytes.")
    original = original_name(key)
    # Before Python 3.11, Unicode is too old to fold every fixed letter. holdfast could then use other
    # files for this key, and serve what we had invalidated (SENTINEL-4).
    if key == original and any(unicodedata.category(c) == "Cn" for c in key):
        raise Failure("unsupported", f"The key {key!a} has a letter that this Python's Unicode lacks.")
    folded = unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", key).upper().lower())
    if key == original == folded and byte_length(key) <= 200:
        return key, None

    # Any other key could meet another's files, as where letter case is ignored (SENTINEL-13).
    import hashlib

    units = "".join("__" if ord(c) > 0xFFFF else c for c in key)[:32]  # Counted as in UTF-16.
    hint = re.sub("[^A-Za-z0-9_]", "_", units).lower()
    shared = original if byte_length(payload_file(original)) <= 255 else None
    return f"{hint}~{hashlib.sha256(encode(key)).hexdigest()}", shared


def payload_file(name):
    return f"{name}.buffer.json"


def sentinel_file(name):
    return f"{name}.buffer.done"


def own_file(name, suffix):
    return f".holdfast.{name}.{suffix}"


# Syncs and locks


@contextmanager
def closing(fd):
    try:
        yield fd
    finally:
        os.close(fd)


def sync(fd):
    # On macOS, fsync leaves the data in the drive's cache, which a power cut empties (SENTINEL-8).
    if hasattr(fcntl, "F_FULLFSYNC"):
        try:
            fcntl.fcntl(fd, fcntl.F_FULLFSYNC)
            return
        except OSError as error:
            if error.errno not in (errno.ENOTSUP, errno.ENOTTY, errno.EINVAL):
                raise
    os.fsync(fd)


def sync_folder(path):
    with closing(os.open(path, os.O_RDONLY | os.O_DIRECTORY)) as fd:
        try:
            sync(fd)
        except OSError as error:
            if error.errno != errno.EINVAL:  # Some filesystems have no sync for a folder.
                raise


def make_folder(path):
    parent = os.path.dirname(path)
    try:
        os.stat(path)
    except FileNotFoundError:
        make_folder(parent)
        with suppress(FileExistsError):
            os.mkdir(path, 0o700)
    # Or a power cut could take the folder with all that is in it (SENTINEL-8). It is needed even
    # if the folder was there, since its maker may have been killed just here.
    with suppress(PermissionError):
        sync_folder(parent)


def wait_for_lock(fd, path, deadline):
    # It must be flock: the locks of fcntl and lockf do not keep holdfast out.
    while True:
        try:
            fcntl.flock(fd, fcntl.LOCK_EX | fcntl.LOCK_NB)
            return
        except BlockingIOError:
            if time.monotonic() >= deadline:
                raise Failure("busy", f"Another process holds the lock on {path}.") from None
            time.sleep(0.01)


class Folder:
    """The folder of the buffers, for the length of one operation."""

    def __init__(self, path, timeout_ms=10_000, clock=wall_clock):
        self.root = os.path.abspath(path)
        self.timeout = timeout_ms / 1000
        self.clock = clock
        self.committed = False  # Past the commit point, a failure cannot say that nothing changed.

    def path(self, file):
        return os.path.join(self.root, file)

    def mode(self, file):
        """The type and mode of whatever has this name, or None. Only ENOENT means absence."""
        try:
            return os.lstat(self.path(file)).st_mode
        except FileNotFoundError:
            return None

    def has(self, file):
        return self.mode(file) is not None

    def is_link(self, file):
        return stat.S_ISLNK(self.mode(file) or 0)

    def list(self):
        try:
            return sorted(os.listdir(self.root))
        except FileNotFoundError:
            return []

    def remove(self, file):
        with suppress(FileNotFoundError):
            os.unlink(self.path(file))

    def sync(self):
        sync_folder(self.root)

    def read(self, file, limit=RECORD_LIMIT, spelt=False):
        """The JSON object in a stored file, or None if it is absent. Raises Damaged."""
        try:
            fd = os.open(self.path(file), READ)
        except FileNotFoundError:
            return None
        except OSError as error:
            if error.errno in (errno.ELOOP, errno.ENXIO, errno.EOPNOTSUPP):  # A link or a socket.
                raise Damaged(f"{file} is not a regular file.") from None
            raise
        with closing(fd):
            if not stat.S_ISREG(os.fstat(fd).st_mode):
                raise Damaged(f"{file} is not a regular file.")
            with open(fd, "rb", closefd=False) as stream:
                data = stream.read(limit + 1)
        if len(data) > limit:
            raise Damaged(f"{file} has more than {limit} bytes.")
        try:
            fields = parse_object(data.decode("utf-8-sig"), spelt)
        except UnicodeDecodeError:
            raise Damaged(f"{file} is not UTF-8.") from None
        if fields is None:
            raise Damaged(f"{file} is not a JSON object.")
        return fields

    @contextmanager
    def staged(self, staged, file, data, mask=0o777):
        """Prepares `file`'s next content under the name `staged`, which a failure removes."""
        old = self.mode(file) or 0
        if stat.S_ISDIR(old):
            raise Failure("not-a-file", f"{self.path(file)} is a folder. Remove it.")
        # A killed holder may have left this name. It is not truncated, since after a power cut
        # it can be a second name of the live file (SENTINEL-6).
        self.remove(staged)
        try:
            with closing(os.open(self.path(staged), os.O_WRONLY | CREATE, 0o600)) as fd:
                os.fchmod(fd, old & mask if stat.S_ISREG(old) else 0o600)  # SENTINEL-15
                write_all(fd, data)
                # Or a power cut could keep the rename, and leave a torn file (SENTINEL-6, SENTINEL-9).
                sync(fd)
            yield
        except BaseException:
            with suppress(OSError):
                self.remove(staged)
            raise

    def rename(self, staged, file):
        os.rename(self.path(staged), self.path(file))

    def commit(self, staged, file, data):
        """Replaces a file, which is the operation's commit point."""
        # Or a power cut could keep this rename and lose an earlier one, perhaps a killed holder's,
        # and so leave a sentinel beside an older payload (SENTINEL-9).
        self.sync()
        with self.staged(staged, file, data):
            self.rename(staged, file)
            self.committed = True
        # Or a power cut could undo what we acknowledge (SENTINEL-8), or keep only what we do next.
        self.sync()

    def open_lock(self, file):
        path = self.path(file)
        while True:
            try:
                return os.open(path, READ)
            except FileNotFoundError:
                # The folder first, so that a lock file proves it durable to the next holder.
                make_folder(self.root)
                with suppress(FileExistsError):
                    return os.open(path, os.O_RDONLY | CREATE, 0o600)
            except OSError as error:
                if error.errno == errno.ELOOP:
                    raise Failure("untrusted", f"{path} is a symbolic link. Remove it.") from None
                raise

    @contextmanager
    def locked(self, file):
        """Holds a lock file. The kernel frees it if we are killed, so it is never stale."""
        deadline = time.monotonic() + self.timeout
        while True:
            with closing(self.open_lock(file)) as fd:
                wait_for_lock(fd, self.path(file), deadline)
                status = os.fstat(fd)
                if not stat.S_ISREG(status.st_mode):
                    raise Failure("not-a-file", f"{self.path(file)} is not a regular file. Remove it.")
                # If a prune removed the file while we waited, a rival can lock its successor, and
                # both of us could give out one ticket (SENTINEL-2).
                if status.st_nlink > 0:
                    yield
                    return


def write_all(fd, data):
    rest = memoryview(data)
    while rest:
        rest = rest[os.write(fd, rest):]


# The stored files. Each reader gives None for an absent file, and raises Damaged.

Seal = namedtuple("Seal", "name token ours")
Seals = namedtuple("Seals", "newest original damage")


def demand(fits, file):
    if not fits:
        raise Damaged(f"{file} does not fit its schema.")


def if_sound(reader, *arguments):
    """What a reader gives, where a damaged file is as good as none."""
    try:
        return reader(*arguments)
    except Damaged:
        return None


def read_payload(folder, name):
    fields = folder.read(payload_file(name), PAYLOAD_LIMIT)
    if fields is None:
        return None
    demand(
        (fields.get("schema") is None or is_one(fields["schema"]))
        and isinstance(fields.get("context"), str)
        and (fields.get("query") is None or isinstance(fields["query"], str))
        and (fields.get("telemetry") is None or is_telemetry(fields["telemetry"]))
        and ("token" not in fields or is_token(fields["token"])),
        payload_file(name),
    )
    return {**fields, "token": int(fields.get("token", NONE))}


def read_seal(folder, name):
    fields = folder.read(sentinel_file(name), spelt=True)
    if fields is None:
        return None
    ours = "holdfast" in fields
    demand(
        fields.get("schema") in ("1", None) and is_token(fields.get("token"), 40 if ours else 30),
        sentinel_file(name),
    )
    return Seal(name, int(fields["token"]), ours)


def read_floor(folder):
    """The highest number of any pruned key. It is NONE if the file is absent or damaged."""
    floor = (if_sound(folder.read, FLOOR) or {}).get("floor")
    return int(floor) if is_token(floor) else NONE


class Ledger:
    """What outlives a key's buffers: its tickets, its last invalidation, and what was taken."""

    TOKENS = ("last", "written", "fence", "revoked", "cursor")

    def __init__(self, floor=NONE):
        # A pruned key starts at the floor, so its old tickets stay refused (SENTINEL-2, SENTINEL-4).
        self.last = self.fence = floor
        self.written = self.revoked = self.cursor = NONE
        self.open = []
        self.leases = {}

    def __eq__(self, other):
        return isinstance(other, Ledger) and vars(self) == vars(other)

    def tickets(self):
        return self.open + ([] if self.written == NONE else [self.written])

    def usable(self, seals):
        spent = max(self.cursor, seals.newest.token if seals.newest else NONE)
        return [ticket for ticket in self.tickets() if ticket > spent]

    def refusal(self, ticket):
        if ticket > self.last:
            return "unknown-ticket"
        return "invalidated" if ticket <= self.fence else "superseded"

    def running(self, tickets, now):
        """The leases of these tickets that have not ended, whichever way the clock was moved."""
        leases = (self.leases.get(str(ticket)) for ticket in tickets)
        return [lease for lease in leases if lease and abs(now - lease[0]) < lease[1]]

    def withdraw(self, seals):
        self.open, self.written, self.fence = [], NONE, self.last
        if seals.original:  # Switchroom's tokens may fall, so the fence cannot judge them.
            self.revoked = seals.original.token

    def encode(self):
        fields = {"version": 1, "open": [str(ticket) for ticket in self.open]}
        for field in self.TOKENS:
            token = getattr(self, field)
            fields[field] = None if token == NONE else str(token)
        kept = map(str, self.tickets())
        fields["leases"] = {ticket: self.leases[ticket] for ticket in kept if ticket in self.leases}
        return encode(fields)


def is_lease(value):
    return (
        isinstance(value, list)
        and len(value) >= 2
        and all(map(is_number, value[:2]))
        and (len(value) == 2 or isinstance(value[2], str))
    )


def read_ledger(folder, name):
    file = own_file(name, "ledger")
    fields = folder.read(file)
    if fields is None:
        return None
    if is_number(fields.get("version")) and fields["version"] > 1:
        raise Newer(f"{file} was written by a later release.")
    demand(is_one(fields.get("version")), file)
    demand(isinstance(fields.get("open"), list) and all(map(is_token, fields["open"])), file)
    ledger = Ledger()
    ledger.open = [int(ticket) for ticket in fields["open"]]
    for field in Ledger.TOKENS:
        demand(field in fields and (fields[field] is None or is_token(fields[field])), file)
        setattr(ledger, field, int(fields[field] or NONE))
    if isinstance(fields.get("leases"), dict):
        ledger.leases = {ticket: lease for ticket, lease in fields["leases"].items() if is_lease(lease)}
    return ledger


# Producers. Only Linux can name one, and elsewhere a waiter goes by the lease alone.


def pid_space():
    """The boot and namespace within which a pid means one process, or None."""
    try:
        with open("/proc/sys/kernel/random/boot_id", encoding="ascii") as boot:
            return boot.read().strip() + ":" + re.sub("[^0-9]", "", os.readlink("/proc/self/ns/pid"))
    except OSError:
        return None


def process_status(pid):
    """A process's state and its time of start, both empty if it is gone."""
    try:
        with open(f"/proc/{pid}/stat", "rb") as status:
            fields = status.read().rpartition(b")")[2].decode().split()  # Its name may hold spaces.
    except (FileNotFoundError, ProcessLookupError):
        return "", ""
    return fields[0], fields[19]


def has_died(producer):
    parts = re.fullmatch("([^ ]+) ([0-9]{1,10}) ([0-9]*)", producer)
    if not parts or parts[1] != pid_space():
        return False
    state, start = process_status(parts[2])
    return state in ("", "Z") or start != parts[3]  # Another start means that the pid was reused.


# The operations. Each returns the answer that its verb prints.


def miss(reason, in_progress, detail=None):
    answer = {"context": None, "token": None, "reason": reason, "inProgress": in_progress}
    return {**answer, "detail": detail} if detail else answer


def published(ticket, refusal):
    if refusal:
        return {"published": False, "token": None, "reason": refusal}
    return {"published": True, "token": str(ticket)}


class Buffer:
    """The buffer of one key."""

    def __init__(self, folder, key):
        self.folder = folder
        self.key = key
        self.name, shared = names_of(key)
        self.shared = [shared] if shared else []
        self.successor = None  # Under the former name: the name and shared names that it hides.
        self.locate()

    def locate(self):
        """Finds the files of a key with a newer letter, which others have named by their own Unicode."""
        if not has_newer_letter(self.key):
            return
        import unicodedata

        listed = self.folder.list()
        files = {*listed, *(unicodedata.normalize("NFC", file) for file in listed)}
        names = [file.removesuffix(".buffer.json") for file in files if file.endswith(".buffer.json")]
        wanted = original_name(self.key)
        self.name, self.successor = names_of(self.key)[0], None
        self.shared = sorted(name for name in names if "~" not in name and original_name(name) == wanted)
        if own_file(self.key, "ledger") in files:
            self.successor = self.name, [name for name in self.shared if name != self.key]
            self.name, self.shared = self.key, []

    def leave_former_name(self):
        (self.name, self.shared), self.successor = self.successor, None

    def own(self, suffix):
        return own_file(self.name, suffix)

    def owns_payload(self, name):
        # Other keys may have the same shared name, so the payload must name ours (SENTINEL-13).
        payload = if_sound(read_payload, self.folder, name)
        return bool(payload) and payload["token"] == NONE and payload.get("session_id") == self.key

    def shared_seal(self):
        seals = (if_sound(read_seal, self.folder, name) for name in self.shared)
        theirs = [seal for seal in seals if seal and not seal.ours and self.owns_payload(seal.name)]
        return max(theirs, key=lambda seal: seal.token, default=None)

    def seals(self):
        own = damage = None
        try:
            own = read_seal(self.folder, self.name)
        except Damaged as error:
            damage = str(error)
        shared = self.shared_seal()
        newest = shared if shared and (not own or shared.token > own.token) else own
        return Seals(newest, shared or (own if own and not own.ours else None), damage)

    def judge(self, ledger, seals, after=None):
        """A hit or a miss, by a ledger and the seals that were read after it."""

        def missed(reason, detail=None):
            leases = ledger.running(ledger.usable(seals), self.folder.clock())
            return miss(reason, any(len(lease) == 2 or not has_died(lease[2]) for lease in leases), detail)

        seal = seals.newest
        if not seal:
            return missed("damaged", seals.damage) if seals.damage else missed("absent")
        # A killed invalidation leaves the files, so only the ledger can tell (SENTINEL-4).
        if (seal.token <= ledger.fence) if seal.ours else (seal.token == ledger.revoked):
            return missed("invalidated")
        if seal.token <= (ledger.cursor if after is None else after):
            return missed("not-newer")
        try:
            payload = read_payload(self.folder, seal.name)
        except Damaged as error:
            return missed("damaged", str(error))
        if payload is None:
            return missed("damaged", f"{payload_file(seal.name)} is missing.")
        # A write leaves the old sentinel beside its new payload (SENTINEL-1).
        if payload["token"] != (seal.token if seal.ours else NONE):
            return missed("unsealed")
        if payload.get("session_id") not in (None, self.key):
            return missed("other-key")
        return {
            "context": payload["context"],
            "query": payload.get("query") or "",
            "telemetry": payload.get("telemetry") or {},
            "token": str(seal.token),
        }

    def look(self, after=None):
        """Judges the buffer without the lock, and creates nothing."""
        self.locate()
        try:
            ledger = read_ledger(self.folder, self.name) or Ledger()
            while True:
                answer = self.judge(ledger, self.seals(), after)
                if answer["token"] is not None:
                    return answer
                # A producer may have begun meanwhile, and a waiter must hear of it (SENTINEL-7).
                judged, ledger = ledger, read_ledger(self.folder, self.name) or Ledger()
                if ledger == judged:
                    return answer
        except Damaged as error:
            return miss("damaged", False, str(error))

    @contextmanager
    def locked(self):
        if self.successor:
            with self.folder.locked(self.own("lock")):
                if self.folder.has(self.own("ledger")):
                    yield
                    return
                # It was pruned. A new ledger here would hide what a rival has put under the hashed name.
                self.folder.remove(self.own("lock"))
            self.leave_former_name()
        with self.folder.locked(self.own("lock")):
            yield

    @contextmanager
    def held(self):
        """Locks the key, and gives its ledger and seals."""
        # Or two commands could each store a change to the same ledger. One buffer would be taken
        # twice (SENTINEL-5), or an invalidation would be lost (SENTINEL-4).
        with self.locked():
            damaged = False
            try:
                ledger = read_ledger(self.folder, self.name) or Ledger(read_floor(self.folder))
            except Newer as error:
                raise Failure("unsupported", str(error)) from None
            except Damaged:
                ledger, damaged = Ledger(), True
            seals = self.seals()
            if seals.newest:
                ledger.last = max(ledger.last, seals.newest.token)
            if damaged:  # It may have recorded a take or an invalidation (SENTINEL-10).
                ledger.withdraw(seals)
            yield ledger, seals

    def commit(self, ledger):
        self.folder.commit(self.own("new-ledger"), self.own("ledger"), ledger.encode())

    def with_ticket(self, ticket, step):
        """Holds the key and runs `step(ledger)` if the ticket is usable. Gives a refusal, or None."""
        if not self.folder.has(self.own("ledger")):  # A lock file made now would never be pruned.
            return Ledger(read_floor(self.folder)).refusal(ticket)
        with self.held() as (ledger, seals):
            return step(ledger) if ticket in ledger.usable(seals) else ledger.refusal(ticket)

    def begin(self, lease=30_000, pid=None):
        space = pid and pid_space()
        producer = [f"{space} {pid} {process_status(pid)[1]}"] if space else []
        with self.held() as (ledger, _):
            now = self.folder.clock()
            ticket = ledger.last = max(now * 1_000_000, ledger.last + 1)  # SENTINEL-2
            ledger.open = (ledger.open + [ticket])[-OPEN_TICKETS:]
            ledger.leases[str(ticket)] = [now, lease, *producer]
            self.commit(ledger)
        return {"ticket": str(ticket)}

    def payload(self, ticket, text, query="", telemetry=None):
        data = encode({
            "schema": 1,
            "session_id": self.key,
            "context": text,
            "query": query,
            "telemetry": telemetry or {},
            "written_at": time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(self.folder.clock() // 1000)),
            "token": str(ticket),
        })
        if len(data) > PAYLOAD_LIMIT:
            raise Failure("too-large", f"A payload has at most {PAYLOAD_LIMIT} bytes as stored.")
        return data

    def store_payload(self, ledger, ticket, data):
        """Spends the ticket and replaces the payload. Gives a refusal, or None."""
        if ticket == ledger.written:
            return ledger.refusal(ticket)
        root = self.folder.root
        if root.endswith("/.hindsight/prefetch-buffer"):  # Any other folder keeps its mode (SENTINEL-15).
            mode = os.lstat(root).st_mode
            if stat.S_ISDIR(mode) and not mode & stat.S_ISVTX:
                os.chmod(root, 0o700)
        staged, file = self.own("new-payload"), payload_file(self.name)
        # Staged first, so that a full disk spends no ticket, and for its owner alone (SENTINEL-11).
        with self.folder.staged(staged, file, data, mask=0o700):
            # The older tickets are closed before the payload lands, so that none of them can
            # overwrite it after a crash (SENTINEL-3).
            ledger.written = ticket
            ledger.open = [other for other in ledger.open if other > ticket]
            self.commit(ledger)
            self.folder.rename(staged, file)
        return None

    def store_sentinel(self, ticket):
        data = encode({"schema": 1, "token": ticket, "holdfast": 1})
        self.folder.commit(self.own("new-sentinel"), sentinel_file(self.name), data)

    def write(self, ticket, **prepared):
        data = self.payload(ticket, **prepared)

        def step(ledger):
            refusal = self.store_payload(ledger, ticket, data)
            if not refusal:
                # Or a power cut could take back a payload that we acknowledged (SENTINEL-8).
                self.folder.sync()
            return refusal

        refusal = self.with_ticket(ticket, step)
        return {"written": False, "reason": refusal} if refusal else {"written": True}

    def seal(self, ticket):
        def step(_):
            # The ledger cannot tell: a write may have been killed before its rename (SENTINEL-9).
            payload = if_sound(read_payload, self.folder, self.name)
            if not payload or payload["token"] != ticket:
                return "not-written"
            return self.store_sentinel(ticket)

        return published(ticket, self.with_ticket(ticket, step))

    def publish(self, ticket, **prepared):
        data = self.payload(ticket, **prepared)

        def step(ledger):
            return self.store_payload(ledger, ticket, data) or self.store_sentinel(ticket)

        return published(ticket, self.with_ticket(ticket, step))

    def abandon(self, ticket):
        def step(ledger):
            ledger.open = [other for other in ledger.open if other != ticket]
            if ledger.written == ticket:
                ledger.written = NONE
            self.commit(ledger)

        return {"abandoned": self.with_ticket(ticket, step) is None}

    def peek(self, wait=0, after=None):
        return waiting(wait, lambda: self.look(after))

    def take(self, wait=0):
        return waiting(wait, self.take_once)

    def take_once(self):
        answer = self.look()
        if answer["token"] is None:
            return answer
        with self.held() as (ledger, seals):
            # Since the look, a rival may have taken it (SENTINEL-5) or invalidated it (SENTINEL-4).
            answer = self.judge(ledger, seals)
            if answer["token"] is not None:
                ledger.cursor = int(answer["token"])
                self.commit(ledger)
        return answer

    def give_back(self, token):
        """Undoes a take whose text could not be printed, unless the key has moved on."""
        with self.held() as (ledger, seals):
            if ledger.cursor == token and self.judge(ledger, seals, token - 1)["token"] == str(token):
                ledger.cursor = token - 1
                self.commit(ledger)

    def exists(self):
        return {"exists": self.folder.has(sentinel_file(self.name)) or self.shared_seal() is not None}

    def invalidate(self):
        if self.successor:  # What the former name hides would be served after a prune (SENTINEL-4).
            hidden = copy(self)
            hidden.leave_former_name()
            if hidden.shared or self.folder.has(hidden.own("ledger")):
                hidden.invalidate()
        with self.held() as (ledger, seals):
            # The fence is durable before any file goes, or a crash could leave a miss beside an
            # open ticket that still publishes (SENTINEL-4).
            ledger.withdraw(seals)
            self.commit(ledger)
            names = [self.name, *filter(self.owns_payload, self.shared)]
            files = [file(name) for name in names for file in (sentinel_file, payload_file)]
            for file in files:
                self.folder.remove(file)
            # Killed writers, ours and switchroom's, leave copies of the text (SENTINEL-11).
            staged = [self.own("new-payload"), self.own("new-sentinel")]
            for file in self.folder.list():
                temporary = re.fullmatch(r"(.*)\.tmp\.[0-9]+", file)
                if file in staged or (temporary and temporary[1] in files):
                    self.folder.remove(file)
            # Or a power cut could bring the text back (SENTINEL-11).
            self.folder.sync()
        return {"invalidated": True}


def waiting(wait_ms, attempt):
    """Repeats a miss while a producer is in progress, and once more at the cap (SENTINEL-7)."""
    deadline = time.monotonic() + wait_ms / 1000
    while True:
        left = deadline - time.monotonic()
        answer = attempt()
        if left <= 0 or not answer.get("inProgress"):
            return answer
        time.sleep(min(left, 0.05))


def idle_ledger(folder, name):
    """The ledger of a name that has no buffer and no running lease, or None."""
    ledger = if_sound(read_ledger, folder, name)
    if not ledger or folder.has(sentinel_file(name)) or folder.has(payload_file(name)):
        return None
    untaken = [ticket for ticket in ledger.tickets() if ticket > ledger.cursor]
    return None if ledger.running(untaken, folder.clock()) else ledger


def names_with_shared_payload(folder, files):
    """Only their ledgers record that switchroom's buffer was taken or invalidated."""
    for file in files:
        if file.endswith(".buffer.json") and "~" not in file:
            payload = if_sound(read_payload, folder, file.removesuffix(".buffer.json"))
            if payload and is_key(payload.get("session_id")):
                yield names_of(payload["session_id"])[0]


def raise_floor(folder, highest):
    lock = f"{FLOOR}.lock"
    if folder.is_link(lock):  # A link must not stop every prune (SENTINEL-14).
        with closing(os.open(folder.root, os.O_RDONLY | os.O_DIRECTORY)) as fd:
            # Or we could remove the real lock that a rival has just put in its place (SENTINEL-2).
            wait_for_lock(fd, folder.root, time.monotonic() + folder.timeout)
            if folder.is_link(lock):
                folder.remove(lock)
    # Or a slower prune could put a lower floor over ours (SENTINEL-2).
    with folder.locked(lock):
        if highest > read_floor(folder):
            with folder.staged(f"{FLOOR}.new", FLOOR, encode({"floor": str(highest)})):
                folder.rename(f"{FLOOR}.new", FLOOR)
        # Or a power cut could keep a ledger's removal and lose the floor (SENTINEL-2). A floor
        # that was high enough may be that of a prune which was killed just here.
        folder.sync()


def prune(folder):
    files = folder.list()
    matches = (re.fullmatch(r"\.holdfast\.(.+)\.ledger", file) for file in files)
    ledgers = {match[1]: idle_ledger(folder, match[1]) for match in matches if match}
    idle = {name: ledger for name, ledger in ledgers.items() if ledger}
    if any("~" in name for name in idle):
        for name in names_with_shared_payload(folder, files):
            idle.pop(name, None)
    if not idle:
        return {"pruned": 0}

    raise_floor(folder, max(ledger.last for ledger in idle.values()))
    pruned = 0
    for name, ledger in idle.items():
        lock = own_file(name, "lock")
        if folder.is_link(lock):  # It spares this key, and no other (SENTINEL-14).
            continue
        # Or a begin could come between our second look and the removal (SENTINEL-12).
        with folder.locked(lock):
            if idle_ledger(folder, name) == ledger:  # A changed one may be above the floor.
                for suffix in ("new-payload", "new-sentinel", "new-ledger", "ledger"):
                    folder.remove(own_file(name, suffix))
                folder.committed = True
                folder.remove(lock)  # Last, since from here on a rival can hold the key.
                pruned += 1
    # Or a power cut could bring back the keys that we counted (SENTINEL-8).
    folder.sync()
    return {"pruned": pruned}


# The command line

# The most operands that each verb takes, and its options beside --dir, --timeout-ms and --json.
VERBS = {
    "begin": (1, ["lease", "pid"]),
    "publish": (2, ["ticket", "query", "telemetry"]),
    "write": (2, ["ticket", "query", "telemetry"]),
    "seal": (1, ["ticket"]),
    "abandon": (1, ["ticket"]),
    "peek": (1, ["wait", "after"]),
    "take": (1, ["wait"]),
    "exists": (1, []),
    "invalidate": (1, []),
    "prune": (0, []),
}

# That of JavaScript's trim, which is not Python's.
WHITE_SPACE = "\t\n\v\f\r \xa0\u1680\u2028\u2029\u202f\u205f\u3000\ufeff" + "".join(map(chr, range(0x2000, 0x200B)))


def parse_option(name, text):
    if name in ("ticket", "after"):
        if not is_token(text.strip(WHITE_SPACE)):
            raise Failure("bad-input", f"--{name} must be 1 to 40 digits.")
        return int(text.strip(WHITE_SPACE))
    if name in ("lease", "wait", "timeout-ms", "pid"):
        least = 1 if name == "pid" else 0
        if not is_token(text, 16) or int(text) < least:
            raise Failure("usage", f"--{name} must be a whole number from {least}, of at most 16 digits.")
        return int(text)
    if name == "telemetry":
        telemetry = parse_object(text)
        if not is_telemetry(telemetry):
            raise Failure("bad-input", f"--telemetry must be a JSON object of at most {TELEMETRY_LEVELS} levels.")
        return telemetry
    if name == "dir" and not text:
        raise Failure("bad-input", "--dir is empty.")
    return text


def parse_command(argv):
    if not argv or argv[0] not in VERBS:
        raise Failure("usage", f"Give a verb first: {', '.join(VERBS)}.")
    verb, words = argv[0], iter(argv[1:])
    most, own_options = VERBS[verb]
    known = [*own_options, "dir", "timeout-ms"]
    operands, options = [], {}
    for word in words:
        if word == "--":
            operands.extend(words)
        elif word == "-" or not word.startswith("-"):
            operands.append(word)
        elif word != "--json":
            name, equals, value = word.removeprefix("--").partition("=")
            if name not in known:
                raise Failure("usage", f"{verb} has no option {word}. It has --{', --'.join(known)} and --json.")
            options[name] = value if equals else next(words, None)
            if options[name] is None:
                raise Failure("usage", f"--{name} needs a value.")
    if not min(most, 1) <= len(operands) <= most:
        raise Failure("usage", f"{verb} takes {('no operand', 'a key', 'a key, and perhaps a text')[most]}.")
    if "ticket" in known and "ticket" not in options:
        raise Failure("usage", f"{verb} needs --ticket.")
    options = {name: parse_option(name, text) for name, text in options.items()}
    if most == 2:
        options["text"] = operands.pop() if len(operands) == 2 else read_input()
    return verb, operands, options


def read_input():
    if sys.stdin is None:
        raise Failure("usage", "Give the text as an operand or on standard input.")
    data = sys.stdin.buffer.read(PAYLOAD_LIMIT + 1)
    if len(data) > PAYLOAD_LIMIT:
        raise Failure("too-large", f"A payload has at most {PAYLOAD_LIMIT} bytes as stored.")
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise Failure("bad-input", "Standard input is not UTF-8.") from None


def default_folder():
    return os.environ.get("HINDSIGHT_PREFETCH_BUFFER_DIR") or os.path.expanduser("~/.hindsight/prefetch-buffer")


def failed(error, committed):
    """The answer and exit status for a Failure or an OSError."""
    code = error.code if isinstance(error, Failure) else "io"
    answer = {"code": code, "applied": "no", "error": str(error)}
    if committed:
        answer.update(code="unconfirmed", applied="maybe")
    if code == "usage":
        del answer["applied"]
    if isinstance(error, OSError):
        details = {"errno": errno.errorcode.get(error.errno), "path": error.filename}
        answer.update({name: value for name, value in details.items() if isinstance(value, str)})
    return answer, 2 if code in ("usage", "bad-input") else 1


def show(answer, as_json):
    """Prints an answer, and says whether all of it went out."""
    if "error" in answer and not as_json:
        print(f"sentinel: {answer['error']}", file=sys.stderr)
        return True
    if sys.stdout is None:
        return False
    try:
        # A bare ticket lets a script say ticket=$(sentinel.py begin KEY).
        print(json.dumps(answer) if as_json else answer.get("ticket") or json.dumps(answer, indent=2), flush=True)
        return True
    except OSError as error:
        sys.stdout = None  # Or Python would try to write the rest as it exits.
        print(f"sentinel: Cannot write the answer: {error.strerror}.", file=sys.stderr)
        return False


def main(argv, clock=wall_clock):
    """Runs one command, and returns its exit status."""
    as_json = "--json" in (argv[: argv.index("--")] if "--" in argv else argv)
    folder = None
    try:
        if sys.getfilesystemencoding() != "utf-8":  # A key would get other files than holdfast's.
            raise Failure("unsupported", "File names must be UTF-8. Set PYTHONUTF8=1.")
        verb, operands, options = parse_command(argv)
        folder = Folder(options.pop("dir", default_folder()), options.pop("timeout-ms", 10_000), clock)
        buffer = Buffer(folder, *operands) if operands else None
        answer = getattr(buffer, verb)(**options) if buffer else prune(folder)
    except (Failure, OSError) as error:
        answer, status = failed(error, folder is not None and folder.committed)
        show(answer, as_json)
        return status
    if show(answer, as_json):
        return 1 if answer.get("written") is False or answer.get("published") is False else 0
    if verb == "take" and answer["token"] is not None:
        try:
            buffer.give_back(int(answer["token"]))
        except (Failure, OSError) as error:
            print(f"sentinel: The buffer may be lost: {error}", file=sys.stderr)
    return 1


if __name__ == "__main__":
    try:
        # Bytes that are not UTF-8 become U+FFFD, as in holdfast, so that both mean the same key.
        sys.exit(main([os.fsencode(word).decode("utf-8", "replace") for word in sys.argv[1:]]))
    except KeyboardInterrupt:
        sys.exit(130)
