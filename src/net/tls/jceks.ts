// How a JCEKS store protects its keys: with Sun's PBEWithMD5AndTripleDES.
import { createDecipheriv, hash } from 'node:crypto';
import forge from 'node-forge';
import { ByteReader } from '../../../native-free/bytes/index.ts';
import { attempt } from '../../../native-free/checks/attempt.ts';
import { readJavaObject } from '../../formats/java-objects.ts';

/** Java's own limit. */
const MAX_ITERATIONS = 5_000_000;
const MD5_BYTES = 16;

export type Unseal = (password: string) => Buffer;

function stretch(halfSalt: Buffer, password: Buffer, iterations: number): Buffer {
  const input = Buffer.concat([hash('md5', Buffer.concat([halfSalt, password]), 'buffer'), password]);
  for (let round = 1; round < iterations; round++) input.write(hash('md5', input), 'hex');
  return input.subarray(0, MD5_BYTES);
}

/** Undefined if the password is wrong. */
export function decryptJceks(bytes: Buffer, parameters: forge.asn1.Asn1, password: string): Buffer | undefined {
  const [salt, count] = (parameters.value as forge.asn1.Asn1[]).map(({ value }) =>
    Buffer.from(value as string, 'latin1'),
  );
  const iterations = Number.parseInt(count.toString('hex'), 16);
  if (iterations > MAX_ITERATIONS) throw new Error(`it asks for more than ${MAX_ITERATIONS} rounds of hashing`);
  const halves = [salt.subarray(0, 4), salt.subarray(4)];
  const secret = Buffer.concat(halves.map((half) => stretch(half, Buffer.from(password, 'latin1'), iterations)));
  const cipher = createDecipheriv('des-ede3-cbc', secret.subarray(0, 24), secret.subarray(24));
  return attempt(() => Buffer.concat([cipher.update(bytes), cipher.final()]));
}

function bytesOf(object: ReadonlyMap<string, unknown>, ...fields: string[]): Buffer {
  const bytes = fields.map((field) => object.get(field)).find(Buffer.isBuffer);
  if (!bytes) throw new Error('it holds a secret of an unknown form');
  return bytes;
}

/** Reads a secret key's entry, which is a serialized object that holds another in encrypted form. */
export function readSealedKey(input: ByteReader): Unseal {
  const sealed = readJavaObject(input);
  return (password) => {
    const parameters = forge.asn1.fromDer(bytesOf(sealed, 'encodedParams').toString('latin1'));
    const plain = decryptJceks(bytesOf(sealed, 'encryptedContent'), parameters, password);
    if (!plain) throw new Error('the secret has another password');
    // Hadoop writes a SecretKeySpec, and keytool -importpass a KeyRep.
    return bytesOf(readJavaObject(new ByteReader(plain)), 'key', 'encoded');
  };
}
