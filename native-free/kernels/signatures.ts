/** A place in a workspace. */
export type Address = number;

/** What assembly/index.ts exports. Each is explained where it is written. */
export interface Kernels {
  firstFreeAddress(): Address;

  findLineEnds(data: Address, start: number, end: number, ends: Address): number;
  findWide(start: Address, end: Address, wanted: number, width: number): Address;
  hasReturns(data: Address, ends: Address, count: number): number;
  removeReturns(data: Address, offsets: Address, count: number, out: Address): void;
  gatherLines(data: Address, offsets: Address, indices: Address, count: number, out: Address, base: number): void;

  flagLinesWith(data: Address, offsets: Address, count: number, one: Address, other: Address, flags: Address): void;

  fillColumns(data: Address, offsets: Address, count: number, root: Address, room: Address, roomBytes: number): number;
  numberValues(values: Address, starts: Address, count: number, limit: number, ...tableAndOutput: number[]): number;
  readDate(start: Address, out: Address): Address;
  readTimestamp(start: Address, out: Address, digits: number, hasZone: boolean): Address;
  packBits(start: Address, end: Address, size: number, width: number, out: Address): Address;
  packRuns(start: Address, end: Address, size: number, width: number, out: Address): Address;
  findExtremes(start: Address, end: Address, physical: number, bytes: number, found: Address): number;

  crc32c(start: Address, end: Address, earlier: number): number;
  fold(start: Address, end: Address, ...distances: number[]): void;
  foldOnce(start: Address, distance: number): void;

  frameLines(data: Address, offsets: Address, count: number, ...framingAndOutput: number[]): void;
  unframeLines(start: Address, end: Address, limit: number, ...framingAndOutput: number[]): number;

  compress(format: number, start: Address, end: Address, out: Address): Address;
  decompressLz4(start: Address, end: Address, first: Address, out: Address, limit: Address): Address;
  decompressSnappy(start: Address, end: Address, out: Address, limit: Address): Address;

  findInJson(start: Address, end: Address, root: Address, closers: Address, finds: Address, limit: Address): Address;
  writeStringMembers(data: Address, keys: Address, spans: Address, count: number, out: Address): Address;
  writeElements(data: Address, offsets: Address, values: Address, count: number, out: Address): Address;
  escapeJson(start: Address, end: Address, out: Address): Address;

  startArena(start: Address, end: Address): void;
  allocate(bytes: number): Address;
  newAnswer(word: number, bytes: number): Address;
  startOutput(expectedBytes: number): void;
  outputStart(): Address;
  outputBytes(): number;

  scanOtlpGroup(start: Address, end: Address): Address;
  startOtlpDecoding(count: number, attributeLimit: number, nowMs: number): Address;
  fillOtlpColumn(column: number, row: number, count: number, start: Address, bytes: number): void;
  readOtlpRecords(start: Address, end: Address): void;
  finishOtlpColumns(count: number): Address;
  startOtlpEncoding(headers: Address, data: Address, offsets: Address, binary: Address, nowMs: number): void;
  writeOtlpRecords(from: number, to: number, times: Address, timeStep: number, hasColumns: boolean): void;

  readContainerLines(data: Address, bounds: Address, count: number, texts: Address, ...arrays: Address[]): void;

  startSyslogHeaders(): Address;
  readSyslogHeader(start: Address, end: Address): number;
  startSyslogMessages(columns: Address, bodies: Address, keep: number, isStrict: boolean, nilMs: number): void;
  addSyslogMessage(start: Address, end: Address, piece: number): void;
  addPlainSyslogMessages(start: Address, end: Address, maxBytes: number): Address;
  flushSyslogMessages(): void;
}

/** What the kernels ask while they read a syslog header. No callback may start a job. */
export interface HeaderCallbacks {
  /** The start of that minute, or NaN. The year is -1 if there is none. */
  minuteMs(isUtc: number, year: number, month: number, day: number, hour: number, minute: number): number;
  /** A bit for each length at which a word with these ends may be something else than a host. It is remembered. */
  doubtfulLengths(firstByte: number, lastByte: number): number;
  /** Fills in the header's words from the time on, if it can. */
  readUnusualHeader(start: Address, end: Address): boolean;
}

/** The same for whole messages. */
export interface MessageCallbacks {
  /** A plain host has only the characters of a host name. */
  codeOfHost(start: Address, end: Address, isPlain: number): number;
  /** For one that is invalid, or the head of a longer one. */
  flagMessage(row: number, isValid: number, piece: number): void;
  takeRows(count: number, largestPriority: number, largestVersion: number): void;
}

export interface JsonCallbacks {
  /** The row of the child that this string names, or 0. */
  childForEscapedName(holderRow: number, start: Address, end: Address): number;
}

export interface ContainerCallbacks {
  /** For a line in no usual form. Fills in its time, stream and end, writes its text to `out`, and returns where that ends. */
  readUnusualPiece(line: number, start: Address, end: Address, out: Address): Address;
}

export interface ArenaCallbacks {
  outOfRoom(): never;
  /** Returns what `answerWith` does. The same question about the same bytes must get the same answer throughout a job. */
  answer(question: number, detail: number, start: Address, end: Address): Address;
}

export interface OtlpCallbacks {
  refuseProtobuf(reason: number, at: Address): never;
  /** For an attribute that got no column. */
  spillAttribute(row: number, key: Address, keyEnd: Address, text: Address, textEnd: Address): void;
}

export interface ColumnCallbacks {
  /** A number with an exponent or many digits; NaN if a double would change it. */
  unusualDouble(start: Address, end: Address): number;
}

export type Callbacks = ArenaCallbacks &
  ContainerCallbacks &
  OtlpCallbacks &
  ColumnCallbacks &
  HeaderCallbacks &
  MessageCallbacks &
  JsonCallbacks;
