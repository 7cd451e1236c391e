// Java's own keystore formats, JKS and JCEKS: a list of entries, and a SHA-1 digest keyed with the password.
import { createHash } from 'node:crypto';
import forge from 'node-forge';
import { ByteReader } from '../../../native-free/bytes/index.ts';
import { decryptJceks, readSealedKey, type Unseal } from './jceks.ts';
import { type StoreContent, WRONG_PASSWORD } from './store-content.ts';

const PRIVATE_KEY_ENTRY = 1;
const TRUSTED_CERTIFICATE_ENTRY = 2;
const SECRET_KEY_ENTRY = 3;
const MAGIC_BYTES = 4;
const DIGEST_BYTES = 20;
const SUN_KEY_PROTECTOR = '1.3.6.1.4.1.42.2.17.1.1';
const OTHER_KEY_PASSWORD = 'its key has another password; set key-password';

export interface JksContent extends StoreContent {
  /** By alias. Only a JCEKS store has any. */
  readonly secrets: Map<string, Unseal>;
}

const sha1 = (...parts: Buffer[]): Buffer => createHash('sha1').update(Buffer.concat(parts)).digest();
const utf16 = (password: string): Buffer => Buffer.from(password, 'utf16le').swap16();

/** A key is a salt, PKCS #8 bytes XORed with a chain of digests, and a check sum. */
function recoverKey(encryptedKeyInfo: Buffer, password: string): Buffer {
  const [algorithm, data] = forge.asn1.fromDer(encryptedKeyInfo.toString('latin1')).value as forge.asn1.Asn1[];
  const [oid, parameters] = algorithm.value as forge.asn1.Asn1[];
  const bytes = Buffer.from(data.value as string, 'latin1');
  if (forge.asn1.derToOid(oid.value as string) !== SUN_KEY_PROTECTOR) {
    const plain = decryptJceks(bytes, parameters, password);
    if (!plain) throw new Error(OTHER_KEY_PASSWORD);
    return plain;
  }
  const key = bytes.subarray(DIGEST_BYTES, -DIGEST_BYTES);
  let digest: Buffer = bytes.subarray(0, DIGEST_BYTES);
  for (let at = 0; at < key.length; at++) {
    if (at % DIGEST_BYTES === 0) digest = sha1(utf16(password), digest);
    key[at] ^= digest[at % DIGEST_BYTES];
  }
  if (!sha1(utf16(password), key).equals(bytes.subarray(-DIGEST_BYTES))) {
    throw new Error(OTHER_KEY_PASSWORD);
  }
  return key;
}

/** As in Java, certificates can be read without the password. */
export function readJks(bytes: Buffer, password: string | undefined): JksContent {
  const signed = bytes.subarray(0, -DIGEST_BYTES);
  const digest = bytes.subarray(-DIGEST_BYTES);
  if (password !== undefined && !sha1(utf16(password), Buffer.from('Mighty Aphrodite'), signed).equals(digest)) {
    throw new Error(WRONG_PASSWORD);
  }

  const input = new ByteReader(signed, MAGIC_BYTES);
  const int = (): number => input.int32() >>> 0;
  const text = (): string => input.text(input.take(2).readUInt16BE());
  const version = int();
  const certificate = (): Buffer => {
    if (version > 1) text();
    return input.take(int());
  };

  const content: JksContent = { certificates: [], keys: [], secrets: new Map() };
  for (let entries = int(); entries > 0; entries--) {
    const tag = int();
    const alias = text();
    // When it was made.
    input.skip(8);
    if (tag === TRUSTED_CERTIFICATE_ENTRY) content.certificates.push(certificate());
    else if (tag === PRIVATE_KEY_ENTRY) {
      const encrypted = input.take(int());
      content.keys.push((passphrase = '') => ({
        key: recoverKey(encrypted, passphrase),
        format: 'der',
        type: 'pkcs8',
      }));
      for (let chain = int(); chain > 0; chain--) content.certificates.push(certificate());
    } else if (tag === SECRET_KEY_ENTRY) content.secrets.set(alias, readSealedKey(input));
    else throw new Error(`it has an entry of the unknown kind ${tag}`);
  }
  return content;
}
