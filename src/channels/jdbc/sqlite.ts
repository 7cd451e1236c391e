import { rmSync } from 'node:fs';
import { dirname } from 'node:path';
import sqlite from 'node-sqlite3-wasm';
import { DirectoryLocks } from '../../../native-free/directory-lock.ts';
import { makeDirectorySynced, syncDirectory } from '../../../native-free/durable-files.ts';
import type { Database, SqliteLocation } from './database.ts';

/** Without shared memory, which WebAssembly lacks, SQLite keeps a write-ahead log only under an exclusive lock. */
const PRAGMAS = `
  PRAGMA locking_mode = EXCLUSIVE;
  PRAGMA page_size = 16384;
  PRAGMA journal_mode = WAL;
  PRAGMA synchronous = FULL;
  PRAGMA journal_size_limit = 33554432;
  SELECT count(*) FROM sqlite_master;`;

export async function openSqlite({ file }: SqliteLocation): Promise<Database> {
  const locks = new DirectoryLocks();
  let database: sqlite.Database | undefined;
  const close = async (): Promise<void> => {
    try {
      database?.close();
    } finally {
      locks.release();
    }
  };
  try {
    makeDirectorySynced(`${file}.owner`, 0o700);
    await locks.acquire([`${file}.owner`]);
    // The library's own lock is a directory, which outlives a crash. Ours shows that nobody holds it.
    rmSync(`${file}.lock`, { recursive: true, force: true });
    database = new sqlite.Database(file);
    database.exec(PRAGMAS);
    syncDirectory(dirname(file));
  } catch (error) {
    await close();
    throw error;
  }
  const opened = database;
  return { blobType: 'BLOB', query: async (sql, values = []) => opened.all(sql, [...values]), close };
}
