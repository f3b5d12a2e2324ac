/**
 * What Node offers, besides plain data and what `simulated.ts` has: what is pure, and what is refused and why. Whatever
 * is in none of these lists, such as what a later Node adds, is refused too.
 *
 * A holder is a built-in module, or an object by its path from `globalThis`.
 */

const PATH = `resolve normalize isAbsolute join relative toNamespacedPath dirname basename extname format parse matchesGlob
  win32 posix _makeLong`;
const ASSERT = `fail AssertionError ok equal notEqual deepEqual notDeepEqual deepStrictEqual notDeepStrictEqual strictEqual
  notStrictEqual throws rejects doesNotThrow doesNotReject ifError match doesNotMatch CallTracker strict
  partialDeepStrictEqual Assert`;
const WEB_STREAMS = `ReadableStream ReadableStreamDefaultReader ReadableStreamBYOBReader ReadableStreamBYOBRequest
  ReadableByteStreamController ReadableStreamDefaultController TransformStream TransformStreamDefaultController
  WritableStream WritableStreamDefaultWriter WritableStreamDefaultController ByteLengthQueuingStrategy
  CountQueuingStrategy TextEncoderStream TextDecoderStream CompressionStream DecompressionStream`;
const ENTRIES = `Performance PerformanceEntry PerformanceMark PerformanceMeasure PerformanceObserverEntryList
  PerformanceResourceTiming performance`;
const ARRAYS = `Uint8Array Int8Array Uint16Array Int16Array Uint32Array Int32Array Float16Array Float32Array Float64Array
  Uint8ClampedArray BigUint64Array BigInt64Array`;
/** Until it listens. */
const SERVER = "Server createServer";
const CODECS =
  "Deflate Inflate Gzip Gunzip DeflateRaw InflateRaw Unzip BrotliCompress BrotliDecompress ZstdCompress ZstdDecompress";
const lowered = CODECS.replace(/\b\w/g, (letter) => letter.toLowerCase());
const each = (names: string, pattern: string): string => names.replace(/\w+/g, pattern);

/**
 * They touch no file, clock, thread, socket or chance, or only through something that is simulated. `zlib` is here
 * because the native calls under it are.
 */
export const PURE: Readonly<Record<string, string>> = {
  globalThis: `Object Function Array Number parseFloat parseInt Boolean String Symbol Date Promise RegExp Error AggregateError
    EvalError RangeError ReferenceError SyntaxError TypeError URIError SuppressedError globalThis global JSON Math Intl
    ArrayBuffer SharedArrayBuffer ${ARRAYS} DataView Map BigInt Set WeakMap WeakSet Proxy Reflect FinalizationRegistry
    WeakRef decodeURI decodeURIComponent encodeURI encodeURIComponent escape unescape eval isFinite isNaN Atomics
    WebAssembly Iterator DisposableStack AsyncDisposableStack Temporal Infinity NaN undefined console process Buffer URL
    URLSearchParams URLPattern DOMException QuotaExceededError AbortController AbortSignal Event EventTarget CustomEvent
    MessageEvent CloseEvent ErrorEvent MessagePort TextEncoder TextDecoder ${WEB_STREAMS} structuredClone atob btoa Blob
    File FormData Headers Request Response ${ENTRIES} crypto Crypto CryptoKey SubtleCrypto Navigator navigator Storage gc`,
  "globalThis.Atomics": "load store add sub and or xor exchange compareExchange isLockFree notify pause",
  "globalThis.Intl": `getCanonicalLocales supportedValuesOf DateTimeFormat NumberFormat Collator PluralRules
    RelativeTimeFormat ListFormat Locale DisplayNames Segmenter DurationFormat`,
  "globalThis.Temporal":
    "Now PlainDate PlainTime PlainDateTime ZonedDateTime Duration Instant PlainYearMonth PlainMonthDay",
  "globalThis.Temporal.Now": "timeZoneId",
  "globalThis.WebAssembly": `validate Module Instance Table Memory Global Tag Exception CompileError LinkError RuntimeError
    JSTag Suspending promising SuspendError`,
  "globalThis.crypto": "subtle",
  "globalThis.crypto.subtle": "",
  "globalThis.navigator": "",
  "globalThis.performance": "nodeTiming clearResourceTimings setResourceTimingBufferSize",
  assert: ASSERT,
  "assert/strict": ASSERT,
  async_hooks: "executionAsyncId triggerAsyncId executionAsyncResource AsyncResource",
  buffer: "Buffer SlowBuffer transcode isUtf8 isAscii isLatin1 btoa atob Blob resolveObjectURL File",
  crypto: `checkPrimeSync createCipher createDecipher createCipheriv createDecipheriv createDiffieHellman
    createDiffieHellmanGroup createECDH createHash createHmac createMac createPrivateKey createPublicKey createSecretKey
    createSign createVerify getCiphers getCipherInfo getCurves getDiffieHellman getHashes getMacs getFips hkdfSync
    pbkdf2Sync scryptSync argon2Sync privateDecrypt privateEncrypt publicDecrypt timingSafeEqual hash parsePKCS12
    Certificate Cipher Cipheriv Decipher Decipheriv DiffieHellman DiffieHellmanGroup ECDH Hash Hmac KeyObject Sign Verify
    X509Certificate secureHeapUsed webcrypto subtle getRandomValues`,
  diagnostics_channel: "hasSubscribers unsubscribe Channel",
  dns: "promises getDefaultResultOrder getServers Resolver",
  "dns/promises": "getDefaultResultOrder getServers Resolver",
  events: `addAbortListener once on getEventListeners getMaxListeners EventEmitter EventEmitterAsyncResource setMaxListeners
    init listenerCount`,
  fs: "promises Dir Dirent Stats ReadStream WriteStream FileReadStream FileWriteStream _toUnixTimestamp",
  _http_agent: "Agent globalAgent",
  _http_incoming: "IncomingMessage",
  _http_outgoing: "OutgoingMessage",
  _http_server: "Server ServerResponse storeHTTPOptions",
  http: `${SERVER} Agent globalAgent IncomingMessage OutgoingMessage ServerResponse validateHeaderName validateHeaderValue
    isValidHeaderName isValidHeaderValue CloseEvent MessageEvent websocketMask websocketUnmask`,
  http2: "getDefaultSettings getPackedSettings getUnpackedSettings Http2ServerRequest Http2ServerResponse",
  https: `${SERVER} Agent globalAgent`,
  inspector: "url",
  "inspector/promises": "url",
  module:
    "isBuiltin _nodeModulePaths _resolveLookupPaths findSourceMap SourceMap stripTypeScriptTypes getSourceMapsSupport",
  net: `${SERVER} BlockList SocketAddress isIP isIPv4 isIPv6 _normalizeArgs getDefaultAutoSelectFamily
    getDefaultAutoSelectFamilyAttemptTimeout`,
  os: "arch availableParallelism endianness getPriority hostname networkInterfaces release totalmem version machine",
  path: PATH,
  "path/posix": PATH,
  "path/win32": PATH,
  perf_hooks: `${ENTRIES} createHistogram importHistogram`,
  process: `constrainedMemory getuid geteuid getgid getegid getgroups allowedNodeEnvironmentFlags assert ref unref
    hasUncaughtExceptionCaptureCallback`,
  punycode: "ucs2 decode encode toASCII toUnicode",
  querystring: "unescapeBuffer unescape escape stringify encode parse decode",
  readline: "Interface clearLine clearScreenDown createInterface cursorTo emitKeypressEvents moveCursor promises",
  "readline/promises": "Interface Readline createInterface",
  sea: "isSea getAsset getRawAsset getAssetAsBlob getAssetKeys",
  stream: `isDestroyed isDisturbed isErrored isReadable isWritable Readable Writable Duplex Transform PassThrough duplexPair
    pipeline addAbortSignal finished destroy compose setDefaultHighWaterMark getDefaultHighWaterMark promises Stream
    _isArrayBufferView _isUint8Array _uint8ArrayToBuffer`,
  _stream_duplex: "from fromWeb toWeb",
  _stream_readable: "ReadableState _fromList from fromWeb toWeb wrap",
  _stream_writable: "WritableState fromWeb toWeb",
  "stream/consumers": "arrayBuffer blob buffer bytes text json",
  "stream/promises": "finished pipeline",
  "stream/web": `${WEB_STREAMS} ReadableStreamTee`,
  string_decoder: "StringDecoder",
  timers: "promises",
  "timers/promises": "scheduler",
  tls: `${SERVER} getCiphers convertALPNProtocols checkServerIdentity SecureContext createSecureContext getCACertificates
    getCertificateCompressionAlgorithms`,
  url: `Url parse resolve resolveObject format URL URLSearchParams URLPattern domainToASCII domainToUnicode pathToFileURL
    fileURLToPath fileURLToPathBuffer urlToHttpOptions`,
  util: `_errnoException _exceptionWithHostPort _extend callbackify debug debuglog deprecate format styleText
    formatWithOptions getSystemErrorMap getSystemErrorName getSystemErrorMessage inherits inspect promisify diff types
    ${each("Array Boolean Buffer Null NullOrUndefined Number String Symbol Undefined RegExp Object Date Error", "is$&")}
    isFunction isPrimitive isDeepStrictEqual isPartialDeepStrictEqual stripVTControlCharacters toUSVString aborted
    transferableAbortSignal transferableAbortController parseEnv parseArgs TextDecoder TextEncoder MIMEType MIMEParams
    getCallSite getCallSites convertProcessSignalToExitCode markPromiseAsHandled`,
  "util/types": each(
    `External Date ArgumentsObject BigIntObject BooleanObject NumberObject StringObject SymbolObject NativeError RegExp
    AsyncFunction GeneratorFunction GeneratorObject Promise Map Set MapIterator SetIterator WeakMap WeakSet ArrayBuffer
    DataView SharedArrayBuffer Proxy ModuleNamespaceObject AnyArrayBuffer BoxedPrimitive ArrayBufferView TypedArray
    ${ARRAYS} KeyObject CryptoKey EventTarget`,
    "is$&",
  ),
  v8: `cachedDataVersionTag Serializer Deserializer DefaultSerializer DefaultDeserializer deserialize serialize
    startupSnapshot isStringOneByteRepresentation`,
  vm: "Script createContext createScript runInContext runInNewContext runInThisContext isContext compileFunction",
  worker_threads: "MessagePort markAsUntransferable markAsUncloneable isMarkedAsUntransferable getEnvironmentData",
  zlib: `crc32 crc32c ${CODECS} ${each(CODECS, "create$&")} ${lowered} ${each(lowered, "$&Sync")} getMaxZipContentSize`,
};

/** With them are `Math`, `JSON` and the like. */
export const GLOBAL_CLASSES: ReadonlySet<string> = new Set(
  PURE["globalThis"]?.match(/\b[A-Z]\w+/g)?.filter((name) => name in globalThis),
);

/** Every member that is neither pure nor simulated. */
export const REST = "*";

const LOOKUPS = `lookup lookupService setServers reverse
  ${each("4 6 Any Caa Cname Mx Naptr Ns Ptr Soa Srv Tlsa Txt", "resolve$&")} resolve`;

/** By what the code then does, and by holder. */
export const REFUSED: Readonly<Record<string, Readonly<Record<string, string>>>> = {
  "uses the network": {
    globalThis: "WebSocket EventSource",
    ...{
      net: REST,
      http: REST,
      https: REST,
      http2: REST,
      tls: REST,
      dgram: REST,
      dns: LOOKUPS,
      "dns/promises": LOOKUPS,
    },
    ...{ _http_agent: REST, _http_client: REST, _http_common: REST, _http_incoming: REST, _http_outgoing: REST },
    ...{ _http_server: REST, _tls_common: REST, _tls_wrap: REST, _stream_wrap: REST },
  },
  "starts a child process": { child_process: REST, cluster: REST, process: "execve" },
  "starts a worker": { worker_threads: "Worker setEnvironmentData" },
  "sends messages between threads": {
    globalThis: "MessageChannel BroadcastChannel",
    worker_threads:
      "MessageChannel BroadcastChannel moveMessagePortToContext receiveMessageOnPort postMessageToThread locks",
    "globalThis.navigator": "locks",
    "globalThis.Atomics": "waitAsync",
  },
  "uses Node's native SQLite": { sqlite: REST, globalThis: "localStorage sessionStorage" },
  "runs WebAssembly with access to files": { wasi: REST },
  "calls native code": { ffi: REST, process: "dlopen _linkedBinding", crypto: "setEngine" },
  "uses files behind the back of node:fs": {
    zlib: "ZipEntry ZipFile ZipBuffer createZipArchive createZipArchiveSync zipFiles setMaxZipContentSize",
    fs: "Utf8Stream",
    v8: "writeHeapSnapshot takeCoverage stopCoverage",
    trace_events: REST,
  },
  "uses a terminal": { tty: "ReadStream WriteStream", repl: REST },
  "uses a timer inside Node": {
    timers: "_unrefActive active unenroll enroll",
    util: "debounce throttle",
    perf_hooks: "createSlidingWindowHistogram",
    "globalThis.performance": "markResourceTiming",
  },
  "hooks into Node's loader": {
    module: "register registerHooks runMain _findPath _initPaths _preloadModules _debug findPackageJSON",
  },
  "runs tests": { test: REST, "test/reporters": REST },
  "watches or changes Node itself": {
    ...{ inspector: REST, "inspector/promises": REST, domain: REST, async_hooks: "createHook", vm: "measureMemory" },
    ...{ crypto: "setFips", util: "setTraceSigInt", diagnostics_channel: "boundedChannel BoundedChannel" },
    v8: `getHeapSnapshot setFlagsFromString promiseHooks queryObjects setHeapSnapshotNearHeapLimit GCProfiler startCpuProfile
      setHeapProfileNearHeapLimit startHeapProfile`,
    process: `abort _kill _fatalException _tickCallback _debugProcess _debugEnd _startProfilerIdleNotifier
      _stopProfilerIdleNotifier setUncaughtExceptionCaptureCallback addUncaughtExceptionCaptureCallback finalization`,
  },
  "changes its user": { process: "initgroups setgroups setegid seteuid setgid setuid" },
};
