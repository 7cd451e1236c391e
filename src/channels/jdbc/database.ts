export type SqlValue = string | number | Uint8Array;
export type Row = Readonly<Record<string, unknown>>;

/** One connection, which holds the channel's lock for as long as it is open. */
export interface Database {
  /** The column type for bytes. */
  readonly blobType: string;
  /** Run once the tables exist. */
  readonly tuning?: string;
  /** Values fill `$1`, `$2` and so on, which must first appear in that order. */
  query(sql: string, values?: readonly SqlValue[]): Promise<readonly Row[]>;
  close(): Promise<void>;
}

export interface SqliteLocation {
  readonly kind: 'sqlite';
  readonly file: string;
}

export interface PostgresLocation {
  readonly kind: 'postgres';
  readonly host: string;
  readonly port: number;
  readonly database: string | undefined;
  readonly user: string | undefined;
  readonly password: string | undefined;
  readonly schema: string | undefined;
  readonly sslMode: 'disable' | 'prefer' | 'require' | 'verify-ca' | 'verify-full';
  readonly rootCertificate: string | undefined;
}

export type Location = SqliteLocation | PostgresLocation;

export async function openDatabase(location: Location, channel: string): Promise<Database> {
  if (location.kind === 'sqlite') return (await import('./sqlite.ts')).openSqlite(location);
  return (await import('./postgres.ts')).openPostgres(location, channel);
}
