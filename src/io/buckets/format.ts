import type { FileEncoder } from '../../component/serializer.ts';

/** What a bucket's files are made with. Every serializer is one. */
export interface FileFormat {
  startFile(): FormatEncoder;
}

export interface FormatEncoder extends Pick<FileEncoder, 'encode'> {
  finish?(): Uint8Array[] | Promise<Uint8Array[]>;
  /** The few bytes that would make a whole file of what is encoded so far. Recovery adds them in place of `finish`. */
  ending?(): Uint8Array;
}
