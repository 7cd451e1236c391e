import { createRequire } from 'node:module';
import type * as msgpackr from 'msgpackr';

let loaded: msgpackr.Packr | undefined;

/** Loaded on first use, since a flow without headers never needs it. This entry never loads the native addon. */
function packr(): msgpackr.Packr {
  if (!loaded) {
    const { Packr }: typeof msgpackr = createRequire(import.meta.url)('msgpackr/index-no-eval');
    loaded = new Packr({ useRecords: false, copyBuffers: true });
  }
  return loaded;
}

/** What can travel as a cursor or a receipt. */
export type Packable =
  | null
  | boolean
  | number
  | string
  | Uint8Array
  | readonly Packable[]
  | { readonly [key: string]: Packable | undefined };

export function pack(value: Packable): Buffer {
  return packr().pack(value);
}

export function unpack<T>(bytes: Uint8Array): T {
  return packr().unpack(bytes);
}
