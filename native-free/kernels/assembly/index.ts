// The kernels, in AssemblyScript. tools/compile-kernels.ts makes one WebAssembly module of them.
export { allocate, outputBytes, outputStart, startOutput } from './arena';
export * from './checksums';
export * from './column-pages';
export { readDate, readTimestamp } from './column-times';
export * from './columns';
export { compress } from './compress';
export * from './container-log';
export * from './decompress';
export * from './distinct';
export * from './framing';
export * from './json';
export { escapeJson, writeElements, writeStringMembers } from './json-strings';
export * from './lines';
export { newAnswer, startArena } from './notes';
export { fillOtlpColumn, finishOtlpColumns } from './otlp-columns';
export * from './otlp-decode';
export * from './otlp-encode';
export * from './search';
export { readSyslogHeader, startSyslogHeaders } from './syslog-header';
export * from './syslog-messages';

/** The kernels' own tables lie below this address. */
export function firstFreeAddress(): usize {
  return __heap_base;
}
