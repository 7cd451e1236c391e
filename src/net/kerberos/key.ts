// The AES encryption types: RFC 3962 with the derivation of RFC 3961, and RFC 8009.
import { createCipheriv, createDecipheriv, createHmac, randomBytes, timingSafeEqual } from 'node:crypto';
import { totalBytes } from '../../../native-free/bytes/index.ts';

interface EncryptionType {
  readonly name: string;
  readonly keyBytes: number;
  readonly hash: 'sha1' | 'sha256' | 'sha384';
  readonly macBytes: number;
  readonly checksumType: number;
}

/** By their numbers, the preferred one first. */
export const AES_TYPES: ReadonlyMap<number, EncryptionType> = new Map([
  [18, { name: 'aes256-cts-hmac-sha1-96', keyBytes: 32, hash: 'sha1', macBytes: 12, checksumType: 16 }],
  [17, { name: 'aes128-cts-hmac-sha1-96', keyBytes: 16, hash: 'sha1', macBytes: 12, checksumType: 15 }],
  [20, { name: 'aes256-cts-hmac-sha384-192', keyBytes: 32, hash: 'sha384', macBytes: 24, checksumType: 20 }],
  [19, { name: 'aes128-cts-hmac-sha256-128', keyBytes: 16, hash: 'sha256', macBytes: 16, checksumType: 19 }],
]);

const OTHER_TYPES: Record<number, string> = {
  1: 'des-cbc-crc',
  3: 'des-cbc-md5',
  16: 'des3-cbc-sha1',
  23: 'arcfour-hmac',
  25: 'camellia128-cts-cmac',
  26: 'camellia256-cts-cmac',
};

export const typeName = (type: number): string => AES_TYPES.get(type)?.name ?? OTHER_TYPES[type] ?? `type ${type}`;
export const ONLY_AES = 'Millrace uses only AES, and refuses weak ciphers';

const BLOCK = 16;
const ZERO_IV = Buffer.alloc(BLOCK);
const PURPOSES = { checksum: 0x99, encryption: 0xaa, integrity: 0x55 };

/** Stretches a constant to one block: copies, each turned 13 bits further, are added with end-around carry. */
function foldToBlock(constant: Buffer): Buffer {
  const width = BigInt(constant.length * 8);
  const value = BigInt(`0x${constant.toString('hex')}`);
  let copies = 0n;
  for (let copy = 0n; copy === 0n || (copy * width) % 128n !== 0n; copy++) {
    const turn = (13n * copy) % width;
    copies = (copies << width) | BigInt.asUintN(Number(width), (value >> turn) | (value << (width - turn)));
  }
  while (copies >> 128n) copies = (copies >> 128n) + BigInt.asUintN(128, copies);
  return Buffer.from(copies.toString(16).padStart(2 * BLOCK, '0'), 'hex');
}

const cbc = (create: typeof createCipheriv | typeof createDecipheriv, key: Buffer, blocks: Buffer): Buffer =>
  create(`aes-${key.length * 8}-cbc`, key, ZERO_IV)
    .setAutoPadding(false)
    .update(blocks);

const wholeBlocks = (bytes: number): number => Math.ceil(bytes / BLOCK) * BLOCK;

/** CBC with ciphertext stealing: the last two blocks change places, and the padding is cut off. */
export function encryptCts(key: Buffer, parts: readonly Uint8Array[]): Buffer {
  const length = totalBytes(parts);
  const blocks = cbc(createCipheriv, key, Buffer.concat(parts, wholeBlocks(length)));
  if (length <= BLOCK) return blocks;
  const lastTwo = blocks.subarray(-2 * BLOCK);
  Buffer.concat([lastTwo.subarray(BLOCK), lastTwo.subarray(0, BLOCK)]).copy(lastTwo);
  return blocks.subarray(0, length);
}

export function decryptCts(key: Buffer, sealed: Buffer): Buffer {
  if (sealed.length === BLOCK) return cbc(createDecipheriv, key, sealed);
  const tailAt = wholeBlocks(sealed.length) - BLOCK;
  const last = sealed.subarray(tailAt - BLOCK, tailAt);
  const stolen = cbc(createDecipheriv, key, last).subarray(sealed.length - tailAt);
  const blocks = Buffer.concat([sealed.subarray(0, tailAt - BLOCK), sealed.subarray(tailAt), stolen, last]);
  return cbc(createDecipheriv, key, blocks).subarray(0, sealed.length);
}

export const isSameSecret = (a: Buffer, b: Buffer): boolean => a.length === b.length && timingSafeEqual(a, b);

/** Its bytes are private, so that printing a key, or what holds one, shows nothing. */
export class Key {
  readonly kind: EncryptionType;
  readonly #bytes: Buffer;
  readonly #derived = new Map<number, Buffer>();

  constructor(
    readonly type: number,
    bytes: Buffer,
  ) {
    const kind = AES_TYPES.get(type);
    if (!kind) throw new Error(`a Kerberos key is of ${typeName(type)}. ${ONLY_AES}`);
    if (bytes.length !== kind.keyBytes) throw new Error(`a Kerberos key of ${kind.name} has ${bytes.length} bytes`);
    this.kind = kind;
    this.#bytes = bytes;
  }

  /** `usage` says what the message is for, so that one made for one purpose is no use for another. */
  encrypt(usage: number, plain: readonly Uint8Array[], confounder = randomBytes(BLOCK)): Buffer {
    const parts = [confounder, ...plain];
    const sealed = encryptCts(this.#derive(usage, 'encryption'), parts);
    return Buffer.concat([sealed, this.#integrity(usage, parts, sealed)]);
  }

  /** Undefined if the message was made with another key, or has been changed. */
  decrypt(usage: number, message: Buffer): Buffer | undefined {
    const sealed = message.subarray(0, -this.kind.macBytes);
    if (sealed.length < BLOCK) return undefined;
    const plain = decryptCts(this.#derive(usage, 'encryption'), sealed);
    const isWhole = isSameSecret(this.#integrity(usage, [plain], sealed), message.subarray(sealed.length));
    return isWhole ? plain.subarray(BLOCK) : undefined;
  }

  checksum(usage: number, parts: readonly Uint8Array[]): Buffer {
    return this.#mac(this.#derive(usage, 'checksum'), parts);
  }

  #integrity(usage: number, plain: readonly Uint8Array[], sealed: Buffer): Buffer {
    return this.#mac(this.#derive(usage, 'integrity'), this.kind.hash === 'sha1' ? plain : [ZERO_IV, sealed]);
  }

  #mac(key: Buffer, parts: readonly Uint8Array[]): Buffer {
    const hmac = createHmac(this.kind.hash, key);
    for (const part of parts) hmac.update(part);
    return hmac.digest().subarray(0, this.kind.macBytes);
  }

  #derive(usage: number, purpose: keyof typeof PURPOSES): Buffer {
    const id = usage * 256 + PURPOSES[purpose];
    const known = this.#derived.get(id);
    if (known) return known;
    const { hash, keyBytes, macBytes } = this.kind;
    const label = Buffer.alloc(5);
    label.writeUIntBE(id, 0, 5);
    let derived: Buffer;
    // Chaining a block of zeros encrypts the block before it once more, which is what RFC 3961 asks for.
    if (hash === 'sha1') derived = cbc(createCipheriv, this.#bytes, Buffer.concat([foldToBlock(label)], keyBytes));
    else {
      const length = purpose === 'encryption' ? keyBytes : macBytes;
      const input = Buffer.of(0, 0, 0, 1, ...label, 0, 0, 0, length >> 5, (length * 8) & 0xff);
      derived = createHmac(hash, this.#bytes).update(input).digest().subarray(0, length);
    }
    this.#derived.set(id, derived);
    return derived;
  }
}
