// Large memory, of which only the pages that are touched cost anything. V8 maps a WebAssembly memory by itself and keeps
// it from child processes. Ordinary buffers join into one mapping, and Linux starts no child of a process with a mapping
// that is larger than the machine's memory.

const PAGE_BYTES = 64 << 10;

export function mapMemory(bytes: number, shared = false): WebAssembly.Memory {
  const pages = Math.ceil(bytes / PAGE_BYTES);
  try {
    return new WebAssembly.Memory({ initial: pages, maximum: pages, shared });
  } catch (cause) {
    const advice = 'Raise ulimit -v, or start Node with --disable-wasm-trap-handler.';
    throw new Error(`There is no address space for a WebAssembly memory. ${advice}`, { cause });
  }
}

/** It has at least that many bytes. */
export function mapSharedMemory(bytes: number): SharedArrayBuffer {
  return mapMemory(bytes, true).buffer as ArrayBufferLike as SharedArrayBuffer;
}
