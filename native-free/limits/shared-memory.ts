import { getEnvironmentData, setEnvironmentData } from 'node:worker_threads';

/** The memory of that name. Threads have the same if the thread that started them had asked for it by then. */
export function sharedMemory(name: string, bytes: number): SharedArrayBuffer {
  const key = `millrace ${name}`;
  const memory = (getEnvironmentData(key) as SharedArrayBuffer | undefined) ?? new SharedArrayBuffer(bytes);
  setEnvironmentData(key, memory);
  return memory;
}
